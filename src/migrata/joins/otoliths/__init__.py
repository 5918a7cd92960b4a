"""The oxygen isotopes that simulated fish lay down, and where real fish with such profiles have been."""
