"""The trained models that ship with edgeglyph, one folder each."""
