"""Readings as text, JSON and pictures."""
