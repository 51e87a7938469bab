"""Handwritten Kannada letters and numerals, one by one."""
