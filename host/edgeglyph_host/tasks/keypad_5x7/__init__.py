"""The keypad's finer set: digits and capitals on 5x7 keys."""
