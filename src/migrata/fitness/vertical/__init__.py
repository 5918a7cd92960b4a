"""The best depth through the day, in a given habitat."""
