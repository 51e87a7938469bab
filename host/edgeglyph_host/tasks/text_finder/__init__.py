"""Finds words in photos."""
