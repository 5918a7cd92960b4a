"""Evolve behaviour: ask a search for genomes, swim them, and tell it how they did."""
