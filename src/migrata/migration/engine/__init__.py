"""The compiled step, and the plain arrays that it runs on. `step.py` is the place to start reading."""
