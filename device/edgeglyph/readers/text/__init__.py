"""Words in photos."""
