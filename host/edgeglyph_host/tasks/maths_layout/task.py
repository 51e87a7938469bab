"""Training the layout network on boxes, and on what the symbol network makes of each shape."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import WEIGHTS_FILE, Card, choose_cards
from edgeglyph.readers.maths.cells import SYMBOL_PX
from edgeglyph.readers.maths.expression import TOKENS
from edgeglyph.readers.maths.layout import best_layout
from edgeglyph.readers.maths.pairs import FIRST, MAX_SYMBOLS, layout_view, log_chances, measures
from edgeglyph_host.synthetic.maths.pen import pen_points
from edgeglyph_host.synthetic.maths.written import Shape, Written
from edgeglyph_host.tasks.maths_layout.network import LayoutNetwork
from edgeglyph_host.tasks.maths_symbols.network import SymbolNetwork
from edgeglyph_host.tasks.maths_symbols.task import strip_logits
from edgeglyph_host.tasks.maths_symbols.views import written_strip
from edgeglyph_host.training.maths import MathsTask
from edgeglyph_host.training.runs import read_weights
from edgeglyph_host.training.task import Batch, Materials, Schedule, load_weights

_NOVELTY = 0.7
_LOOKS = 2
_GROUP_ENDS = (0.4, 0.7, 0.88, 0.97, 1)
"""A batch is sorted by length and cut at these shares, so that little is padded."""
_CALIBRATION_SYMBOLS = 13
_IGNORED = -100


class MathsLayoutTask(MathsTask):
    from_scratch = Schedule(steps=12_000, batch_size=64, learning_rate=2e-3)
    fine_tuning = Schedule(steps=600, batch_size=64, learning_rate=3e-4)
    takes = frozenset({"model"})

    def __init__(self, materials: Materials) -> None:
        self.network = self._network = LayoutNetwork()
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)
        teacher, card = SymbolNetwork(), choose_cards(["maths_symbols"], materials.models)["maths_symbols"]
        load_weights(teacher, read_weights(card.folder / WEIGHTS_FILE), str(card.folder))
        super().__init__(materials)
        self._looks: dict[Shape, list[Floats]] = defaultdict(list)
        self._look_at(teacher, self.training * _LOOKS, wobble=1.2)
        self._look_at(teacher, self.validation, wobble=0)
        self._hard: dict[str, list[Floats]] = defaultdict(list)
        for token, shapes in self.recombiner.shapes.items():
            looks = np.array([look for shape in shapes for look in self._looks[shape]])
            self._hard[token] = list(looks[log_chances(looks)[:, TOKENS.index(token)] < -0.3])

    @staticmethod
    def blank_network(card: Card) -> LayoutNetwork:
        return LayoutNetwork()

    def batch(self, rng: random.Random, size: int) -> Batch:
        drawn = sorted((self.recombiner.draw(rng, _NOVELTY) for _ in range(size)), key=lambda each: len(each.tokens))
        ends = sorted({round(share * size) for share in _GROUP_ENDS} - {0})
        groups = (self._group(rng, drawn[start:end]) for start, end in zip([0, *ends], ends, strict=False))
        return {f"{name}{index}": value for index, group in enumerate(groups) for name, value in group.items()}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        sums, total = defaultdict(list), 0
        for index in range(sum(name.startswith("pairs") for name in batch)):
            pairs, symbols, labels, parents, children = (
                batch[f"{name}{index}"] for name in ("pairs", "symbols", "labels", "parents", "children")
            )
            links, tokens = self._network.scores(pairs / 127.5 - 1, symbols[:, :, None] / 127.5 - 1)
            padding, own = labels == _IGNORED, torch.eye(labels.shape[1], dtype=torch.bool, device=labels.device)
            links, first = links[..., :FIRST].float(), links[:, own, FIRST].float()
            as_parents = links.masked_fill((padding[:, :, None] | own)[..., None], -1e4).permute(0, 1, 3, 2)
            as_children = links.masked_fill(padding[:, None, :, None], -1e4).transpose(1, 2)
            for name, logits, targets in (
                ("token", tokens[:, :, 0].float().transpose(1, 2), labels),
                ("parent", torch.cat([first[:, None], as_parents.flatten(1, 2)], dim=1), parents),
                ("child", as_children, children),
            ):
                sums[name].append(functional.cross_entropy(logits, targets, reduction="sum"))
            # Logits that nothing holds back would leave int8 too coarse for those that matter.
            sums["range"].append(1e-3 * (links.abs() - 10).relu().square().sum() / len(own))
            total += int((~padding).sum())
        return {name: torch.stack(terms).sum() / total for name, terms in sums.items()}

    def validate(self) -> dict[str, float]:
        rng, right = random.Random("validation"), []
        for written in self.validation:
            seen = measures(_boxes(rng, written, wobble=0), np.array([self._looks[s][0] for s in written.shapes]))
            pairs, symbols = (torch.from_numpy(part).to(self._network.links.weight.device) / 127.5 - 1 for part in seen)
            with torch.no_grad():
                links, tokens = self._network.scores(pairs[None], symbols[None, :, None])
            layout = best_layout(links[0].cpu().numpy(), tokens[0, :, 0].cpu().numpy())
            has_shape = (layout.parents, layout.relations) == (written.parents, written.relations)
            right.append((has_shape, has_shape and layout.tokens == written.tokens))
        names = "layouts_right_percent", "expressions_right_percent"
        return dict(zip(names, np.round(100 * np.mean(right, axis=0), 1).tolist(), strict=True)) if right else {}

    def card_fields(self) -> dict[str, Any]:
        shape = {"width": _CALIBRATION_SYMBOLS, "height": _CALIBRATION_SYMBOLS}
        sizes = {"input": shape, "any_size": True, "largest_side": MAX_SYMBOLS}
        return {"alphabet": TOKENS, **sizes, "output_range": [-24, 24]}

    def calibration(self) -> Pixels:
        """Shorter expressions repeat their symbols, which changes no maximum."""
        rng, views = random.Random("calibration"), []
        for _ in range(200):
            written = self.recombiner.draw(rng, _NOVELTY)
            chosen = np.arange(_CALIBRATION_SYMBOLS) % len(written.tokens)
            views.append(layout_view(_boxes(rng, written, 1), self._logits(rng, written))[chosen][:, chosen])
        return np.stack(views)

    def _look_at(self, teacher: SymbolNetwork, expressions: Sequence[Written], wobble: float) -> None:
        rng = random.Random("looks")
        for first in tqdm(range(0, len(expressions), 32), "reading symbols", unit_scale=32, disable=None, leave=False):
            part = expressions[first : first + 32]
            logits = strip_logits(teacher, written_strip(rng, part, (), wobble))[:, : len(TOKENS)].numpy()
            for shape, look in zip((shape for written in part for shape in written.shapes), logits, strict=True):
                self._looks[shape].append(look)

    def _logits(self, rng: random.Random, written: Written) -> Floats:
        """The symbol network knows these shapes, so its doubts and errors are made commoner, as for a new hand."""
        looks = [
            rng.choice(self._hard[token] if self._hard[token] and rng.random() < 0.04 else self._looks[shape])
            for token, shape in zip(written.tokens, written.shapes, strict=True)
        ]
        noise = np.random.default_rng(rng.getrandbits(32)).standard_normal((len(looks), len(TOKENS)))
        return np.asarray(np.array(looks) + 0.4 * noise)

    def _group(self, rng: random.Random, group: Sequence[Written]) -> Batch:
        """Padded with copies of the first symbol."""
        side = len(group[-1].tokens)
        labels, parents = np.full((2, len(group), side), _IGNORED)
        children = np.full((len(group), side, FIRST), _IGNORED)
        all_pairs, all_symbols = [], []
        for row, written in enumerate(group):
            count = len(written.tokens)
            pairs, symbols = measures(_boxes(rng, written, 1), self._logits(rng, written))
            chosen = np.where(np.arange(side) < count, np.arange(side), 0)
            all_pairs.append(pairs[chosen][:, chosen])
            all_symbols.append(symbols[chosen])
            labels[row, :count] = [TOKENS.index(token) for token in written.tokens]
            parents[row, :count] = (1 + FIRST * np.array(written.parents) + written.relations).clip(0)
            children[row, :count] = np.arange(count)[:, None]
            children[row, written.parents[1:], written.relations[1:]] = np.arange(1, count)
        arrays = {"pairs": np.stack(all_pairs), "symbols": np.stack(all_symbols), "labels": labels}
        return {name: torch.from_numpy(a) for name, a in (arrays | {"parents": parents, "children": children}).items()}


def _boxes(rng: random.Random, written: Written, wobble: float) -> Floats:
    """As the reader would measure them: about the ink, to whole pixels."""
    symbols = pen_points(rng, written, wobble)
    points, starts = SYMBOL_PX * np.concatenate(symbols), np.cumsum([0, *map(len, symbols[:-1])])
    half_pen = rng.uniform(0.3, 1.3) if wobble else 0.7
    low, high = np.minimum.reduceat(points, starts) - half_pen, np.maximum.reduceat(points, starts) + half_pen
    return np.hstack([np.floor(low), np.ceil(high)])


TASK = MathsLayoutTask
