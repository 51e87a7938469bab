"""Handwriting on paper or on a board: its ink, its rows, and where one character ends."""
