"""Reads words in photos, and lines of print."""
