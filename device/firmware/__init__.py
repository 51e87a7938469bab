"""MicroPython for a Raspberry Pi Pico. `host export --target mcu` adds protocol.py, settings.py and tables.py.

The keypad's loop allocates nothing, so the collector never pauses it. That rules out slices, formatted strings and
integers above 30 bits. Viper functions never rely on overflow, so they give the same results on 32 and 64 bits.
"""
