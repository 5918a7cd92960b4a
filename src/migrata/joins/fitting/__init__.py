"""Fit a behaviour of the migration model to observed tracks or tag recoveries."""
