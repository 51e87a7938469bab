"""Scores of the shipped int8 path."""
