"""Training the judge: the ANFIS's memberships and verdicts, its threshold, and the confidence's calibration."""

import random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeglyph.arrays import Floats
from edgeglyph.cards import Card, choose_cards
from edgeglyph.readers.plates.judge import RULES, Measures, rule_strengths
from edgeglyph.readers.plates.pipeline import NETWORKS, Pipeline
from edgeglyph_host.errors import DataError
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.tasks.plate_judge.cases import NO_PLATE, NOTHING, RIGHT, WRONG, Cases, collect_cases
from edgeglyph_host.training.task import Batch, Materials, Schedule, Task, load_weights

# Where "low" turns into "high" before training, and how gradually.
_CENTRES = Measures(detection=0.5, likeness=0.5, certainty=0.5, size=5.3, sharpness=0.2, format=0.5)
_WIDTHS = Measures(detection=0.1, likeness=1.5, certainty=1.2, size=0.3, sharpness=0.04, format=0.05)
_FALSE_ALARM_SHARE = 0.004
# Above this range, right reads of hard plates start to be lost.
_THRESHOLD_RANGE = (0.2, 0.45)
# What misjudging each outcome costs. A nearly right read is neither wanted nor invented; its confidence speaks for it.
_COSTS = {RIGHT: 1.0, WRONG: 0.3, NO_PLATE: 3.0}
_CERTAINTY = Measures._fields.index("certainty")


class Anfis(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shifts = nn.Parameter(torch.zeros(len(_CENTRES)))
        self.stretches = nn.Parameter(torch.zeros(len(_CENTRES)))
        # A verdict is the sum of its terms' effects plus a small part of its own, so rules that few cases reach
        # follow their neighbours.
        self.effects = nn.Parameter(torch.zeros(len(_CENTRES)))
        self.own_parts = nn.Parameter(torch.zeros(len(RULES)))
        self.bias = nn.Parameter(torch.zeros(1))
        self.calibration = nn.Parameter(torch.tensor([1.0, 0.0]))

    def centres(self) -> Tensor:
        return self.shifts.new_tensor(_CENTRES) + self.shifts * self.shifts.new_tensor(_WIDTHS)

    def widths(self) -> Tensor:
        return self.stretches.new_tensor(_WIDTHS) * self.stretches.exp()

    def verdicts(self) -> Tensor:
        return self.bias + (self.bias.new_tensor(RULES) - 0.5) @ (2 * self.effects.exp()) + self.own_parts

    def forward(self, measures: Tensor) -> Tensor:
        highs = ((measures - self.centres()) / self.widths()).sigmoid()
        logits: Tensor = rule_strengths(highs, highs.new_tensor(RULES)) @ self.verdicts()
        return logits

    def penalty(self) -> Tensor:
        """Keeps the terms true to their words, and a better measure from ever counting against a plate."""
        cube = self.verdicts().reshape((2,) * len(_CENTRES))
        backwards = torch.stack([(-cube.diff(dim=axis)).relu().sum() for axis in range(cube.ndim)]).sum()
        drift = self.shifts.square().sum() + self.stretches.square().sum()
        return 1e-3 * drift + 1e-4 * self.own_parts.square().sum() + 1e-2 * backwards


class PlateJudgeTask(Task):
    from_scratch = fine_tuning = Schedule(steps=1500, batch_size=1024, learning_rate=0.03)
    half_precision = False
    takes = frozenset({"model"})

    def __init__(self, materials: Materials) -> None:
        self.network = self._anfis = Anfis()
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)
        examples = [example for dataset in materials.datasets for example in dataset.examples]
        if all(example.plates for example in examples):
            raise DataError("plate_judge needs photos without plates among its --data, to learn what to reject")
        pipeline = Pipeline(choose_cards(NETWORKS, materials.models))
        self._cases = collect_cases(pipeline, examples, PlateDrawer(materials.fonts, in_colour=True))
        self._training = np.flatnonzero(~self._cases.validation & (self._cases.outcomes != NOTHING)).tolist()

    @staticmethod
    def blank_network(card: Card) -> Anfis:
        return Anfis()

    def batch(self, rng: random.Random, size: int) -> Batch:
        chosen = rng.choices(self._training, k=size)
        batch = {name: torch.from_numpy(values[chosen]) for name, values in self._cases._asdict().items()}
        return batch | {"measures": batch["measures"].float()}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        outcomes, right = batch["outcomes"], (batch["outcomes"] == RIGHT).float()
        logits = self._anfis(batch["measures"])
        judged = batch["whole_photo"] * logits.new_tensor([_COSTS.get(each, 0) for each in range(NOTHING)])[outcomes]
        reported = (outcomes != NO_PLATE) * (logits.detach() > -1).float()
        slope, offset = self._anfis.calibration
        confidences = slope * batch["measures"][:, _CERTAINTY] + offset
        return {
            "verdict": binary_cross_entropy_with_logits(logits, right, judged) + self._anfis.penalty(),
            "confidence": binary_cross_entropy_with_logits(confidences, right, reported),
        }

    def validate(self) -> dict[str, float]:
        """The ANFIS beside plain thresholds, each set to raise the same share of false alarms."""
        cases = _select(self._cases, self._cases.validation & self._cases.whole_photo)
        measures = Measures(*cases.measures.T)
        detection, weakest = np.asarray(measures.detection), 1 / (1 + np.exp(-np.asarray(measures.certainty)))
        methods = {"anfis": self._scores(cases), "detection": detection, "weakest_character": weakest}
        right = cases.outcomes == RIGHT
        scores = {
            "right_reads": float(right.sum()),
            "pictures_without_plates": float((cases.outcomes == NOTHING).sum()),
        }
        for name, values in (methods | {"detection_times_weakest": detection * weakest}).items():
            kept = values[right] > _threshold(cases, values)
            scores[f"right_reads_kept_by_{name}_percent"] = round(100 * int(kept.sum()) / max(1, len(kept)), 1)
        return scores

    def card_fields(self) -> dict[str, Any]:
        anfis = self._anfis
        parameters = {
            "centres": anfis.centres(),
            "widths": anfis.widths(),
            "calibration": anfis.calibration,
            "verdicts": anfis.verdicts(),
        }
        threshold = float(np.clip(_threshold(self._cases, self._scores(self._cases)), *_THRESHOLD_RANGE))
        rounded = {name: [round(value, 4) for value in values.tolist()] for name, values in parameters.items()}
        return {"threshold": round(threshold, 4), "measures": list(Measures._fields), **rounded}

    def _scores(self, cases: Cases) -> Floats:
        with torch.no_grad():
            scores: Floats = self._anfis(self._anfis.bias.new_tensor(cases.measures)).sigmoid().cpu().numpy()
        return scores


def _select(cases: Cases, chosen: Floats) -> Cases:
    return Cases(*(values[chosen] for values in cases))


def _threshold(cases: Cases, scores: Floats) -> float:
    """The score that only the allowed share of the pictures without plates gets past."""
    invented = cases.outcomes == NO_PLATE
    worst_by_picture = dict(sorted(zip(cases.pictures[invented].tolist(), scores[invented].tolist(), strict=True)))
    allowed = int(_FALSE_ALARM_SHARE * (cases.outcomes == NOTHING).sum())
    ranked = sorted(worst_by_picture.values(), reverse=True)
    return float(ranked[allowed]) if allowed < len(ranked) else 0.0


TASK = PlateJudgeTask
