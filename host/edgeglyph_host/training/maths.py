"""What the two maths tasks share: their data, and its split."""

import sys

from tqdm import tqdm

from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import held_out
from edgeglyph_host.labels.maths import load_maths
from edgeglyph_host.synthetic.maths.recombine import Recombiner
from edgeglyph_host.synthetic.maths.written import Written, from_label
from edgeglyph_host.training.task import Credit, Materials, Task


class MathsTask(Task):
    reads_plate_labels = False

    def __init__(self, materials: Materials) -> None:
        self.training: list[Written] = []
        self.validation: list[Written] = []
        self._credits = []
        for found in (found for path in materials.data for found in load_maths(path, "training")):
            before = len(self.training) + len(self.validation)
            for labelled in tqdm(found.expressions, "matching symbols to tokens", disable=None, leave=False):
                if written := from_label(labelled):
                    aside = held_out(labelled.writer or labelled.latex, len(found.expressions))
                    (self.validation if aside else self.training).append(written)
            usable = len(self.training) + len(self.validation) - before
            print(
                f"{found.name}: {usable} of {len(found.expressions)} have symbols that fit the LaTeX", file=sys.stderr
            )
            self._credits.append(Credit(found.name, found.sources, usable))
        if not self.training:
            raise DataError("give --data with pen strokes whose symbols are labelled; pictures can only be scored")
        self.recombiner = Recombiner(self.training)

    def credits(self) -> list[Credit]:
        return self._credits
