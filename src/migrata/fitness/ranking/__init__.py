"""Fitness from who beats whom."""
