"""`host flash`: finding a board, writing to it, and checking the result."""
