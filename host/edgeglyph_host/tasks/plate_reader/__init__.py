"""Reads the characters of one plate."""
