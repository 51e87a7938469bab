"""Tidy sample pictures, for demonstrations, benchmarks and tests."""

import random

from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.scenes import Scene, draw_scene


def sample_scene(
    seed: int, size: tuple[int, int], plate_px: float, text: str | None = None, fonts: FontLibrary | None = None
) -> Scene:
    """A car with a European plate. Without `fonts` it looks the same on every machine."""
    rng = random.Random(seed)
    drawer = PlateDrawer(fonts or FontLibrary(use_system=False), in_colour=True)
    return draw_scene(rng, drawer.european(rng, text), size, plate_px, tilt=0.3)
