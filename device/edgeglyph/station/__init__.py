"""The standalone reader."""
