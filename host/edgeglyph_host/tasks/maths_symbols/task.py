"""Training the symbol network."""

import random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card
from edgeglyph.readers.maths.cells import CLASSES, ink_view, neighbours
from edgeglyph.readers.maths.expression import TOKENS
from edgeglyph_host.labels.glyphs import load_glyphs
from edgeglyph_host.synthetic.clutter import stray_marks
from edgeglyph_host.tasks.maths_symbols.network import SymbolNetwork
from edgeglyph_host.tasks.maths_symbols.views import Strip, written_strip
from edgeglyph_host.training.maths import MathsTask
from edgeglyph_host.training.task import Batch, Credit, Materials, Schedule, load_weights

_NOVELTY = 0.7
_CALIBRATION_SIZE = (512, 128)


class MathsSymbolsTask(MathsTask):
    from_scratch = Schedule(steps=20_000, batch_size=24, learning_rate=3e-3)
    fine_tuning = Schedule(steps=600, batch_size=24, learning_rate=4e-4)
    takes = frozenset({"scenes"})

    def __init__(self, materials: Materials) -> None:
        self.network = self._network = SymbolNetwork()
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)
        super().__init__(materials)
        sets = load_glyphs(materials.scenes, (), "training")
        self._strays = stray_marks([scene for found in sets for scene in found.scenes])
        self._credits += [Credit(found.name, found.sources, len(found.scenes)) for found in sets]

    @staticmethod
    def blank_network(card: Card) -> SymbolNetwork:
        return SymbolNetwork()

    def batch(self, rng: random.Random, size: int) -> Batch:
        strip = self._strip(rng, size)
        return {name: torch.from_numpy(value) for name, value in vars(strip).items()} | {
            "neighbours": torch.from_numpy(neighbours(strip.rows, strip.columns))
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        output = self._network.at_cells(batch["view"], batch["rows"], batch["columns"])
        logits, links = output.split([CLASSES, output.shape[1] - CLASSES], dim=1)
        owners, labels = batch["owners"], batch["labels"]
        owned, owner = owners >= 0, owners.clamp(min=0)
        sizes = torch.bincount(owner[owned], minlength=len(labels))
        # A dot has one cell and a root dozens, but each is one symbol to get right.
        weights = owned * sizes[owner].clamp(min=1) ** -0.5
        by_cell = functional.cross_entropy(logits, labels[owner], reduction="none", label_smoothing=0.01)
        means = symbol_logits(logits, owners, len(labels))
        cells, offsets = torch.nonzero((batch["neighbours"] >= 0) & owned[:, None], as_tuple=True)
        others = owners[batch["neighbours"][cells, offsets]]
        same = (others == owners[cells]).float() * 0.998 + 0.001
        by_link = functional.binary_cross_entropy_with_logits(links[cells, offsets], same, reduction="none")
        link_weights = weights[cells] * (others >= 0)
        return {
            "cell": 0.5 * (by_cell * weights).sum() / weights.sum(),
            "symbol": 0.5 * functional.cross_entropy(means[sizes > 0], labels[sizes > 0]),
            "link": 4 * (by_link * link_weights).sum() / link_weights.sum(),
        }

    def validate(self) -> dict[str, float]:
        if not self.validation:
            return {}
        strip = written_strip(random.Random("validation"), self.validation[:600], (), wobble=0)
        right = strip_logits(self._network, strip).argmax(1).numpy() == strip.labels
        return {"symbols_right_percent": round(100 * float(right.mean()), 2)}

    def card_fields(self) -> dict[str, Any]:
        width, height = _CALIBRATION_SIZE
        shape = {"width": width, "height": height, "colour": "grey"}
        return {"alphabet": TOKENS, "input": shape, "any_size": True, "output_range": [-12, 20]}

    def calibration(self) -> Pixels:
        rng, (width, height) = random.Random("calibration"), _CALIBRATION_SIZE
        inks = (np.pad(self._strip(rng, 3).view, (0, width))[8 : height - 8, 8 : width - 8] for _ in range(64))
        return np.stack(list(map(ink_view, inks)))[..., None]

    def _strip(self, rng: random.Random, size: int) -> Strip:
        expressions = [self.recombiner.draw(rng, _NOVELTY) for _ in range(size)]
        strays = rng.choices(self._strays, k=size // 4) if self._strays else []
        return written_strip(rng, expressions, strays, wobble=1)


def symbol_logits(logits: Tensor, owners: Tensor, count: int) -> Tensor:
    """The mean over each symbol's cells."""
    sums = logits.new_zeros(count + 1, logits.shape[1]).index_add(0, owners + 1, logits)
    return (sums / torch.bincount(owners + 1, minlength=count + 1).clamp(min=1)[:, None])[1:]


def strip_logits(network: SymbolNetwork, strip: Strip) -> Tensor:
    """(symbols, CLASSES), without training."""
    was_training, device = network.training, network.head.weight.device
    view, rows, columns, owners = (
        torch.from_numpy(a).to(device) for a in (strip.view, strip.rows, strip.columns, strip.owners)
    )
    with torch.no_grad():
        logits = network.eval().at_cells(view, rows, columns)[:, :CLASSES]
    network.train(was_training)
    return symbol_logits(logits, owners, len(strip.labels)).cpu()


TASK = MathsSymbolsTask
