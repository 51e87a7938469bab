"""Handwritten mathematics: symbols are found first, and then how they stand to each other."""
