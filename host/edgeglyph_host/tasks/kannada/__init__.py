"""Kannada letters and numerals, by a capsule network or a plain CNN."""
