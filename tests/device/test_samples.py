from pathlib import Path

from edgeglyph import PlateReader


def test_sample_is_read():
    assert [plate.text for plate in PlateReader().read(Path(__file__).parents[2] / "docs/sample.jpg")] == ["AB123CD"]
