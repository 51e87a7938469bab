"""Accepts or rejects a read, and says how sure it is."""
