"""Reading one plate at full resolution, with more looks for as long as it is unclear."""

from dataclasses import dataclass, replace

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.engines.network import Network
from edgeglyph.readers.motion import find_smear, unsmear
from edgeglyph.readers.patches import Patch
from edgeglyph.readers.plates import outputs
from edgeglyph.readers.plates.decoding import Decoder, View, Vote
from edgeglyph.readers.quads import UNIT_SQUARE, bounds, box_quad, extent, grow, transform

# A weakest character this sure ends the reading.
_SURE = 0.985
_HOPELESS_CHANCE = 0.15
_CUT_SHARE = 0.06
_REFRAMINGS = 2
_HOPELESS_LOGIT = -2.0
_FIRST_LOOK_WEIGHT = 0.5
_SMEAR_EVIDENCE = 0.4
_SMEAR_DAMPINGS = (0.002, 0.0007, 0.008)


@dataclass(frozen=True)
class Look:
    pixels: Pixels
    view: View
    text_view: Quad
    """Where the network would rather look."""
    plate_logit: float


@dataclass(frozen=True)
class Recognition:
    vote: Vote
    box: Quad
    """The box that was given, or a better one."""
    first_look: Look
    last_look: Look


class Recogniser:
    def __init__(self, network: Network, decoder: Decoder) -> None:
        self._network = network
        self._decoder = decoder
        self._view_size = network.input.shape[1], network.input.shape[0]

    def recognise(self, picture: Pixels, box: Quad, *, doubtful: bool = False) -> Recognition:
        """A `doubtful` box gets no second look if the first makes no sense of it."""
        for retries_left in range(_REFRAMINGS, -1, -1):
            patch, quad = Patch.around(picture, box, self._view_size), outputs.first_view(box)
            first = self._look(patch, quad)
            overhang = _overhang(first.text_view, quad)
            if overhang < _CUT_SHARE or first.plate_logit < _HOPELESS_LOGIT or not retries_left:
                break
            # This look missed a part of the text, and could be sure of half a plate.
            box = box_quad(*bounds(grow(first.text_view, 0.02, 0.15)))
        result = self._pooled([first], box)
        sure = result.vote.weakest > _SURE and overhang < _CUT_SHARE / 2
        hopeless = first.plate_logit < _HOPELESS_LOGIT or (doubtful and result.vote.weakest < _HOPELESS_CHANCE)
        if sure or hopeless:
            return result

        result = self._pooled([first, self._look(patch, first.text_view)], box)
        restored = None if result.vote.weakest > _SURE else self._without_smear(patch, box)
        return restored if restored and restored.vote.weakest > result.vote.weakest else result

    def _look(self, patch: Patch, quad: Quad) -> Look:
        pixels = patch.view(quad)
        output = self._network.run(pixels)
        return Look(
            pixels,
            self._decoder.view(outputs.character_logits(output)),
            outputs.follow_offsets(outputs.corner_offsets(output), quad),
            float(outputs.plate_logit(output)),
        )

    def _pooled(self, looks: list[Look], box: Quad) -> Recognition:
        vote = self._decoder.vote([look.view for look in looks], [_FIRST_LOOK_WEIGHT] + [1] * (len(looks) - 1))
        return Recognition(vote, box, looks[0], looks[-1])

    def _without_smear(self, patch: Patch, box: Quad) -> Recognition | None:
        """The plate read with its motion blur undone, if it has any."""
        plate_px = extent(box)[0] * patch.scale[0]
        smear = find_smear(patch.grey, 0.03 * plate_px, 0.14 * plate_px)
        if smear.evidence < _SMEAR_EVIDENCE:
            return None
        looks: list[Look] = []
        for damping in _SMEAR_DAMPINGS:
            sharper = replace(patch, grey=unsmear(patch.grey, smear.length_px, damping))
            looks.append(self._look(sharper, looks[-1].text_view if looks else outputs.first_view(box)))
        return self._pooled(looks, box)


def _overhang(text_view: Quad, view: Quad) -> float:
    """How far the best view's sides stick out of this one, as a share of its size."""
    corners = transform(text_view, view, UNIT_SQUARE)
    left, top, right, bottom = bounds((corners + corners[[1, 2, 3, 0]]) / 2)
    return max(-left, right - 1, -top / 2, (bottom - 1) / 2)
