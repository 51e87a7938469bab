"""The keypad task with other glyphs. It has a name of its own so that both models can be shipped and exported."""

from pathlib import Path

from edgeglyph_host.tasks.keypad.task import KeypadTask


class FineKeypadTask(KeypadTask):
    glyph_file = Path(__file__).with_name("glyphs.txt")


TASK = FineKeypadTask
