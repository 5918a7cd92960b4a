"""An isoscape from samples at points."""
