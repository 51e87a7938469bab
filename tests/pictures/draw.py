"""Draws the test pictures and docs/sample.jpg again: python tests/pictures/draw.py FONT

The committed ones use OSP-DIN (SIL Open Font License).
"""

import json
import random
import sys
from pathlib import Path

from PIL import Image

from edgeglyph.readers.quads import bounds
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.samples import sample_scene
from edgeglyph_host.synthetic.scenes import draw_scene

HERE = Path(__file__).parent
fonts = FontLibrary([Path(sys.argv[1])])
drawer = PlateDrawer(fonts, in_colour=True)
scenes = {
    "../../docs/sample.jpg": sample_scene(11, (1280, 720), 210, "AB 123 CD", fonts),
    "british.jpg": sample_scene(4, (640, 360), 150, "LO51 OMR", fonts),
    "two-rows.jpg": draw_scene(random.Random(3), drawer.two_rows(random.Random(14)), (640, 360), 90, tilt=0.3),
    "american.jpg": draw_scene(random.Random(6), drawer.american(random.Random(2)), (640, 360), 120, tilt=0.3),
}
with (HERE / "labels.jsonl").open("w") as labels:
    for name, scene in scenes.items():
        Image.fromarray(scene.pixels).save(HERE / name, quality=88)
        plate = {"box": [round(side) for side in bounds(scene.outline)], "text": scene.text}
        print(json.dumps({"file": name, "plates": [plate]}), file=labels)
