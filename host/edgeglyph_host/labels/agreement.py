"""Model-made labels for the words in photos, kept where two readers agree."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
from tqdm import tqdm

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.readers.text.finder import scale_for
from edgeglyph.readers.text.parts import open_parts
from edgeglyph.readers.text.recogniser import VIEW_HEIGHT_PX, word_view_width
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph.sources.files import expand_inputs
from edgeglyph_host.bench.peers import Contender
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import load_dataset, read_sources
from edgeglyph_host.labels.examples import Example, word_text
from edgeglyph_host.labels.words import ribbon_of

_PEER_HEIGHT_PX = 48
_LOWEST_WORD_PX = 11
_STEEPEST_DEGREES = 55
_LONGEST_ASPECT = 7
_LARGEST_ZOOM = 0.8
_KNOWN_CONFIDENCE = 0.9
_COMMON_ZIPF, _LONG_WORD, _WHOLE_WORD = 2.5, 4, 3


class Labeller:
    def __init__(self, peer: Contender, models: Iterable[ModelSource], engine: str, threads: int) -> None:
        self._peer = peer
        self._finder, self._recogniser = open_parts(models, engine, threads)

    def outlines(self, picture: Pixels) -> list[Ribbon]:
        return [seen.ribbon for seen in self._finder.find(picture, min(_LARGEST_ZOOM, scale_for(picture)))]

    def text(self, picture: Pixels, ribbon: Ribbon) -> str | None:
        """The peer's text, if ours is at least a candidate for it, or if it is a long and common word.

        Where our reader is sure of such a word, the peer is not asked.
        """
        if (
            ribbon.height_px < _LOWEST_WORD_PX
            or abs(ribbon.degrees) > _STEEPEST_DEGREES
            or ribbon.aspect > _LONGEST_ASPECT
        ):
            return None
        ribbon = ribbon.grown(0.12, 0.1)
        view = ribbon.view(picture, word_view_width(ribbon.aspect), VIEW_HEIGHT_PX)
        ours = self._recogniser.candidates(self._recogniser.chances(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)))
        best, confidence, _ = self._recogniser.choose([ours])
        if len(best) < 3:
            return None
        if confidence > _KNOWN_CONFIDENCE:
            return best if self._is_common(best) else None
        text = word_text(
            " ".join(self._peer(ribbon.view(picture, round(_PEER_HEIGHT_PX * ribbon.aspect), _PEER_HEIGHT_PX)))
        )
        if not text or len(text) < 2 or not set(text) <= set(self._recogniser.alphabet):
            return None
        first, *others = text.split()
        if others and min(len(first), len(others[-1])) < _WHOLE_WORD:  # A neighbour that the outline cuts.
            return None
        return text if self._is_common(text) or text.lower() in map(str.lower, ours) else None

    def _is_common(self, text: str) -> bool:
        return len(text) >= _LONG_WORD and self._recogniser.lexicon.zipf(text) >= _COMMON_ZIPF


def label_folder(labeller: Labeller, photos: Path, out: Path) -> tuple[int, int]:
    """Returns how many words were labelled, and how many were seen."""
    has_outlines = (photos / "labels.jsonl").exists()
    found = [Example(Path(name)) for name in expand_inputs([str(photos)]) if Path(name).is_file()]
    examples = load_dataset(photos, "training", word_text).examples if has_outlines else found
    if not examples:
        raise DataError(f"{photos}: no pictures here")
    if (out / "labels.jsonl").exists():
        raise DataError(f"{out} holds labels already; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    (out / "sources.json").write_text(json.dumps(read_sources(photos), indent=1))
    agreed = seen = 0
    with (out / "labels.jsonl").open("x", buffering=1) as labels:
        for example in tqdm(examples, "labelling", unit="photo", mininterval=2):
            try:
                picture = example.picture()
            except DataError as error:
                tqdm.write(f"skipped {error}", sys.stderr)
                continue
            ribbons = list(map(ribbon_of, example.words)) if has_outlines else labeller.outlines(picture)
            words = [
                {"polygon": each.polygon.round(1).tolist(), "text": labeller.text(picture, each)} for each in ribbons
            ]
            count = sum(word["text"] is not None for word in words)
            agreed, seen = agreed + count, seen + len(words)
            if count:
                record = {"file": os.path.relpath(example.path, out), "words": words, "model_labelled": True}
                print(json.dumps(record), file=labels)
    return agreed, seen
