"""Handwritten, printed and seven-segment digits, for the smallest FPGA."""
