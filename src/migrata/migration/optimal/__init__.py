"""The fastest way to the ground through the changing currents and around land (Zermelo 1931)."""
