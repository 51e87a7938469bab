"""Reading one plate at full resolution, with more looks for as long as it is unclear."""

from dataclasses import dataclass, replace

import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.engines.network import Network
from edgeglyph.readers.motion import find_smear, unsmear
from edgeglyph.readers.patches import Patch
from edgeglyph.readers.plates import outputs
from edgeglyph.readers.plates.decoding import Decoded, Decoder, Guesses
from edgeglyph.readers.quads import UNIT_SQUARE, extent, grow, transform

_SURE = 0.997
_HOPELESS_LOGIT = -3.0
_FIRST_LOOK_WEIGHT = 0.5
_SMEAR_EVIDENCE = 0.35
_SMEAR_DAMPINGS = (0.001, 0.006)


@dataclass(frozen=True)
class Look:
    view: Pixels
    guesses: Guesses
    text_view: Quad
    """Where the network would rather look."""
    plate_logit: float


@dataclass(frozen=True)
class Recognition:
    decoded: Decoded
    last_look: Look
    plate_logit: float


class Recogniser:
    def __init__(self, network: Network, decoder: Decoder) -> None:
        self._network = network
        self._decoder = decoder
        self._view_size = network.input.shape[1], network.input.shape[0]

    def recognise(self, picture: Pixels, box: Quad) -> Recognition:
        patch = Patch.around(picture, box, self._view_size)
        view = outputs.first_view(box)
        first = self._look(patch, view)
        decoded = self._decoder.decode([(first.guesses, 1)])
        clear = decoded.weakest > _SURE and _lies_inside(first.text_view, view)
        if clear or (first.plate_logit < _HOPELESS_LOGIT and decoded.weakest < 0.5):
            return Recognition(decoded, first, first.plate_logit)

        looks = [self._look(patch, first.text_view)]
        decoded = self._decode(first, looks)
        if decoded.weakest <= _SURE:
            if restored := self._restored_looks(patch, box, looks[0].text_view):
                clearer = self._decoder.decode([(look.guesses, 1) for look in restored])
                if clearer.weakest > decoded.weakest:
                    return Recognition(clearer, restored[-1], first.plate_logit)
            looks.append(self._look(patch, grow(looks[0].text_view, 0.02, 0.05)))
            decoded = self._decode(first, looks)
        return Recognition(decoded, looks[-1], first.plate_logit)

    def _look(self, patch: Patch, quad: Quad) -> Look:
        view = patch.view(quad)
        output = self._network.run(view)
        return Look(
            view,
            self._decoder.guesses(outputs.character_logits(output)),
            outputs.follow_offsets(outputs.corner_offsets(output), quad),
            float(outputs.plate_logit(output)),
        )

    def _decode(self, first: Look, closer: list[Look]) -> Decoded:
        return self._decoder.decode([(first.guesses, _FIRST_LOOK_WEIGHT), *((look.guesses, 1) for look in closer)])

    def _restored_looks(self, patch: Patch, box: Quad, view: Quad) -> list[Look]:
        """Looks at the plate with its motion blur undone, if it has any."""
        plate_px = extent(box)[0] * patch.scale[0]
        smear = find_smear(patch.grey, max(2.5, 0.025 * plate_px), 0.14 * plate_px)
        looks: list[Look] = []
        if smear.evidence > _SMEAR_EVIDENCE:
            for damping in _SMEAR_DAMPINGS:
                looks.append(self._look(replace(patch, grey=unsmear(patch.grey, smear.length_px, damping)), view))
                view = looks[-1].text_view
        return looks


def _lies_inside(text_view: Quad, view: Quad) -> bool:
    """Whether a look had all of the text in view. One that had not may be sure of half a plate."""
    return bool(np.abs(transform(text_view, view, UNIT_SQUARE) - 0.5).max() < 0.55)
