"""Set where fish end up beside where a survey found them."""
