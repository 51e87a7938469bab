"""Training the text reader: CTC on real words, synthetic signs and synthetic print."""

import itertools
import random
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import wordfreq
from torch import Tensor
from torch.nn import functional

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card
from edgeglyph.readers.frames import stretched
from edgeglyph.readers.text.lexicon import WORDS_FILE, pack_words
from edgeglyph.readers.text.recogniser import STEP_PX, VIEW_HEIGHT_PX, word_view_width
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.evaluation.words import plain_word
from edgeglyph_host.labels.words import load_words
from edgeglyph_host.synthetic import phrases
from edgeglyph_host.synthetic.print import Typesetter
from edgeglyph_host.synthetic.sheet import texture
from edgeglyph_host.synthetic.signs import SignWriter
from edgeglyph_host.tasks.text_reader.network import PLAIN_ALPHABET, TextReaderNetwork, without_accents
from edgeglyph_host.tasks.text_reader.views import Crop, collect_words, loosely_framed, training_view
from edgeglyph_host.training.task import Batch, Credit, Materials, Schedule, Task, predict, run_network

_REAL_SHARE, _EMPTY_SHARE = 0.62, 0.02
_LINES_A_WORD = 0.25
_LINE_PX = 224
_WIDTH_GROUPS = 4
_EXPORTED_WIDTH_PX = 160
_LOSS_KNEE = 6
"""Past this loss a label is more likely wrong, or its view unreadable, than instructive."""
_EXACT, _BARE, _BARE_CAPITALS = range(3)
_RARE_USES = 10
_LISTED_WORDS = {"en": 85_000, "de": 14_000, "fr": 12_000, "es": 10_000, "it": 8000, "pt": 8000}
_LISTED_WORDS_OF_OTHERS = 4000
_WORDFREQ = {"dataset": "wordfreq's word lists", "made_by": "Robyn Speer", "licence": "CC BY-SA 4.0"}


class TextReaderTask(Task):
    from_scratch = Schedule(steps=150_000, batch_size=256, learning_rate=2e-3)
    fine_tuning = Schedule(steps=300, batch_size=32, learning_rate=3e-4)
    reads_plate_labels = False

    def __init__(self, materials: Materials) -> None:
        self._datasets = load_words(materials.data, "training")
        self._real = collect_words(self._datasets)
        start = materials.start
        known = start.card.get("alphabet", PLAIN_ALPHABET) if start else phrases.ALPHABET
        self._alphabet = "".join(dict.fromkeys(known + phrases.ALPHABET))
        texts = [crop.text for crop in self._real.training]
        for new in sorted(set("".join(texts)) - set(self._alphabet)):
            uses = sum(new in text for text in texts)
            # In a large set, a character that hardly occurs is a slip of the labeller's.
            if uses >= min(_RARE_USES, len(texts) / 1000):
                print(f"adding {new} ({unicodedata.name(new, '?')}) to the alphabet: {uses} labels", file=sys.stderr)
                self._alphabet += new
        weights = (
            weight * (set(text) <= set(self._alphabet)) for weight, text in zip(self._real.weights, texts, strict=True)
        )
        self._cumulative_weights = list(itertools.accumulate(weights))
        self.network = network = TextReaderNetwork(len(self._alphabet))
        if start:
            network.adopt(start, known, self._alphabet)
        self._writer, self._typesetter = SignWriter(materials.fonts, self._real.photos), Typesetter(materials.fonts)
        self._folds = _folds(self._alphabet)

    @staticmethod
    def blank_network(card: Card) -> TextReaderNetwork:
        return TextReaderNetwork(len(card.require("alphabet", str)))

    def batch(self, rng: random.Random, size: int) -> Batch:
        """In groups, each of one width."""
        framed = [(crop, loosely_framed(rng, crop)) for crop in (self._choose_crop(rng) for _ in range(size))]
        framed.sort(key=lambda pair: _width_for(*pair))
        lines = [self._typesetter.line(rng, _LINE_PX) for _ in range(max(1, round(size * _LINES_A_WORD)))]
        batch = self._group(0, [(stretched(view), text, _EXACT) for view, text in lines])
        for number, indices in enumerate(np.array_split(np.arange(size), min(size, _WIDTH_GROUPS)), 1):
            pairs = framed[indices[0] : indices[-1] + 1]
            width = _width_for(*pairs[len(pairs) * 2 // 3], rng.uniform(0.85, 1.15))
            views = [(training_view(rng, crop, ribbon, width), crop.text, _strictness(crop)) for crop, ribbon in pairs]
            batch |= self._group(number, views)
        return batch

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        terms = []
        for number in range(len(batch) // 3):
            views, labels, strictness = (batch[f"{name}{number}"] for name in ("views", "labels", "strictness"))
            chances = run_network(self.network, views)[:, 0].softmax(2)
            with torch.autocast(chances.device.type, enabled=False):
                folded = (chances + 1e-12) @ self._folds.to(chances.device)[strictness]
            steps, lengths = (folded + 1e-20).log().transpose(0, 1), labels.count_nonzero(dim=1)
            loss = functional.ctc_loss(
                steps, labels, torch.full_like(lengths, len(steps)), lengths, reduction="none", zero_infinity=True
            )
            terms.append(_LOSS_KNEE * torch.log1p(loss.clamp(min=0) / _LOSS_KNEE))
        words = torch.cat(terms[1:])
        return {"words": words.mean(), "print": 1.5 * terms[0].sum() / len(words)}

    def validate(self) -> dict[str, float]:
        rng = random.Random("validation")
        lines = [self._typesetter.line(rng, _LINE_PX) for _ in range(120)]
        scores = {"synthetic_lines_right_percent": _percent([self._read(view) == text for view, text in lines])}
        if crops := self._real.validation[:: 1 + len(self._real.validation) // 1000]:
            views = (
                crop.ribbon.view(crop.pixels, word_view_width(crop.ribbon.aspect), VIEW_HEIGHT_PX) for crop in crops
            )
            right = [
                plain_word(self._read(view)) == plain_word(crop.text) for view, crop in zip(views, crops, strict=True)
            ]
            scores["real_words_right_percent"] = _percent(right)
        return scores

    def finish(self) -> None:
        """Only differences between logits matter, so the int8 range is not spent on what they share."""
        with torch.no_grad():
            for values in self.network.get_submodule("characters").parameters():
                values.sub_(values.mean(dim=0))

    def card_fields(self) -> dict[str, Any]:
        view = {"width": _EXPORTED_WIDTH_PX, "height": VIEW_HEIGHT_PX, "colour": "grey"}
        return {"alphabet": self._alphabet, "input": view}

    def files(self) -> dict[str, bytes]:
        zipfs: dict[str, float] = {}
        for language, share in phrases.LANGUAGE_SHARES.items():
            words = wordfreq.top_n_list(language, _LISTED_WORDS.get(language, _LISTED_WORDS_OF_OTHERS))
            rarer = np.log10(max(phrases.LANGUAGE_SHARES.values()) / share) / 2
            for word in filter(str.isalpha, words):
                zipfs[word] = max(zipfs.get(word, 0), wordfreq.zipf_frequency(word, language) - rarer)
        return {WORDS_FILE: pack_words(zipfs)}

    def calibration(self) -> Pixels:
        rng = random.Random("calibration")
        crops = (self._choose_crop(rng) for _ in range(110))
        words = [training_view(rng, crop, loosely_framed(rng, crop), _EXPORTED_WIDTH_PX) for crop in crops]
        lines = [stretched(self._typesetter.line(rng, _EXPORTED_WIDTH_PX)[0]) for _ in range(50)]
        views = words + lines
        rng.shuffle(views)
        return np.stack(views)[..., None]

    def credits(self) -> list[Credit]:
        return [*map(Credit.of, self._datasets), Credit("wordfreq", {"wordfreq": _WORDFREQ}, 0)]

    def _choose_crop(self, rng: random.Random) -> Crop:
        roll = rng.random()
        # A few dozen words of the user's own would soon be all that the network remembers.
        if self._real.training and roll < (_REAL_SHARE if len(self._real.training) > 5000 else 0.3):
            return rng.choices(self._real.training, cum_weights=self._cumulative_weights)[0]
        if roll > 1 - _EMPTY_SHARE:
            width = rng.randint(30, 200)
            return Crop(texture(rng, self._real.photos, width, 40), Ribbon.of_box(0, 0, width, 40), "", real=False)
        return Crop(*self._writer.word(rng), real=False)

    def _group(self, number: int, examples: Sequence[tuple[Pixels, str, int]]) -> Batch:
        views, texts, strictness = zip(*examples, strict=True)
        labels = np.zeros((len(texts), max(1, *map(len, texts))), np.int64)
        for row, text in zip(labels, texts, strict=True):
            row[: len(text)] = [1 + self._alphabet.index(letter) for letter in text]
        arrays = {"views": np.stack(views)[..., None], "labels": labels, "strictness": np.array(strictness)}
        return {f"{name}{number}": torch.from_numpy(array) for name, array in arrays.items()}

    def _read(self, view: Pixels) -> str:
        best = predict(self.network, stretched(view)[None, ..., None])[0, 0].argmax(1).tolist()
        return "".join(self._alphabet[index - 1] for index, _ in itertools.groupby(best) if index)


def _width_for(crop: Crop, ribbon: Ribbon, stretch: float = 1) -> int:
    return min(400, max(word_view_width(ribbon.aspect, stretch), 2 * STEP_PX * len(crop.text)))


def _strictness(crop: Crop) -> int:
    """People who label photos often leave out marks and accents, and type capitals for small letters."""
    if not (crop.real and crop.text.isascii() and crop.text.isalnum()):
        return _EXACT
    return _BARE_CAPITALS if crop.text == crop.text.upper() else _BARE


def _folds(alphabet: str) -> Tensor:
    """For each strictness, the matrix that adds each class to the one that a label would have in its place."""
    folds = torch.eye(1 + len(alphabet)).repeat(3, 1, 1)
    for index, letter in enumerate(alphabet, 1):
        bare = without_accents(letter)
        for strictness, typed in (_BARE, bare), (_BARE_CAPITALS, bare.upper() if bare.isascii() else bare):
            folds[strictness, index] = torch.eye(1 + len(alphabet))[1 + alphabet.find(typed) if bare.isalnum() else 0]
    return folds


def _percent(right: Sequence[bool]) -> float:
    return round(100 * sum(right) / len(right), 1)


TASK = TextReaderTask
