"""What lies where on a Pico."""

BOARD = "pico"
PACKAGE = "edgeglyph_firmware"
MAIN_FILE = "main.py"
MAIN_SOURCE = f"from {PACKAGE}.app import run\n\nrun()\n"
