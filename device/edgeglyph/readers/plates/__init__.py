"""The licence plate reader."""
