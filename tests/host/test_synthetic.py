import random

import numpy as np
import pytest

from edgeglyph.readers.patches import Patch
from edgeglyph.readers.plates import outputs
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.plates.finder import peaks
from edgeglyph.readers.quads import box_quad
from edgeglyph_host.errors import DataError
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.tasks.plate_finder.tiles import cut_tile, target_maps
from edgeglyph_host.tasks.plate_reader.views import Crop, training_view


@pytest.fixture(scope="module")
def drawer():
    return PlateDrawer(FontLibrary(use_system=False))


def test_a_seed_fixes_the_plate(drawer):
    first, again, other = (drawer.draw(random.Random(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels)
    assert first.text == again.text != other.text


def test_plates_show_their_labels(drawer, reader):
    plates = [drawer.draw(random.Random(seed)) for seed in range(100)]
    reads = [reader.examine(plate.pixels, cropped=True)[0].text for plate in plates]
    assert sum(merge_twins(read) == merge_twins(plate.text) for read, plate in zip(reads, plates, strict=True)) >= 90


def test_new_characters_are_drawn_or_refused():
    texts = [PlateDrawer(FontLibrary(), extra_shares={"Č": 0.4}).draw(random.Random(seed)).text for seed in range(8)]
    assert any("Č" in text for text in texts)
    with pytest.raises(DataError, match="no font has Č"):
        PlateDrawer(FontLibrary(use_system=False), extra_shares={"Č": 0.4})


def test_a_folder_without_fonts_is_refused(tmp_path):
    (tmp_path / "broken.ttf").write_bytes(b"no font")
    with pytest.raises(DataError, match="no font here"):
        FontLibrary([tmp_path])


def test_framing_targets_lead_to_the_text():
    """The best view of this card is a white field, so following the offsets must frame mostly white."""
    card = np.zeros((100, 200), np.uint8)
    card[35:70, 50:150] = 255
    crop = Crop(card, None, box_quad(0, 0, 200, 100), box_quad(50, 35, 150, 70), real=True)
    whole = box_quad(0, 0, 128, 48)
    shares = []
    for seed in range(40):
        view, offsets = training_view(random.Random(seed), crop, [card * 0])
        framed = Patch.around(view, whole, (128, 48)).grey.astype(np.uint8)
        left, top, right, bottom = np.round(outputs.follow_offsets(offsets, whole)[[0, 2]].ravel()).astype(int).clip(0)
        shares.append((framed[top:bottom, left:right] > 128).mean())
    assert np.median(shares) > 0.85


@pytest.mark.parametrize("seed", range(20))
def test_finder_targets_decode_to_the_plate_in_the_tile(seed):
    picture = np.zeros((300, 400, 3), np.uint8)
    picture[140:170, 150:250] = 255
    tile, plates = cut_tile(random.Random(seed), picture, [box_quad(150, 140, 250, 170)], (512, 512), scale=0.6)
    maps = target_maps(plates, (512, 512))
    maps[..., 0] = np.where(maps[..., 0] == 1, 9, -9)
    rows, columns = np.nonzero(tile[..., 0] > 160)
    box, _ = next(peaks(maps[..., :5]))
    assert box == pytest.approx((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1), abs=1.6)
