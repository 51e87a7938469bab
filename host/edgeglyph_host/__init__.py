"""The workstation side of edgeglyph: training, scoring and export."""
