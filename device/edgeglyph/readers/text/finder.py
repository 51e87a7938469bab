"""Finding words in a picture of any size.

The network marks the core of each word: a band along its middle that stops short of its ends, so that neighbours
stay apart. Its output has a cell for every 8 pixels, which holds 2x2 smaller cells with the maps named below.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.engines.network import Network
from edgeglyph.readers.components import components
from edgeglyph.readers.frames import PADDING_LEVEL, brighten, scaled
from edgeglyph.readers.text.ribbons import Ribbon

CELL_PX = 4
CORE, TO_SPINE, HEADING, LOG_HEIGHT, TO_END, MAPS = 0, slice(1, 3), slice(3, 5), 5, 6, 7
"""The core's logit; x and y to the word's middle line; cosine and sine of twice its direction; its height; and how
far its nearer end is. Distances are in heights of the word. All but the logit are multiplied by GAINS."""
GAINS = np.array([1, 8, 8, 3, 3, 2, 2], np.float32)
USUAL_HEIGHT_PX = 24
FURTHEST_END = 1.5
SIDE_STEP_PX = 32
FRAME_PIXELS = 480 * 352

_LARGEST_ZOOM = 1.5
_CORE_LOGIT = -1.8
_LEAST_SCORE, _CLEAR_SCORE = 0.35, 0.55
_LARGE_WORD_PX, _STEP_BACK = 48, 0.4
_FEWEST_CELLS = 3
_BENT_SAG = 0.12
"""In heights. A word that sags less is taken to be straight."""
_ROUND_SAG = 0.1
"""In lengths. A word that sags more is followed around a circle."""


@dataclass(frozen=True)
class Sighting:
    ribbon: Ribbon
    """Either way up."""
    score: float


def scale_for(picture: Pixels, frame_pixels: float = FRAME_PIXELS) -> float:
    """The scale that gives the finder about this many pixels to look at."""
    return min(_LARGEST_ZOOM, math.sqrt(frame_pixels / (picture.shape[0] * picture.shape[1])))


class Finder:
    def __init__(self, network: Network) -> None:
        self._network = network

    def find(self, picture: Pixels, scale: float) -> list[Sighting]:
        """The words of an RGB picture, from this scale down. Large ones fall apart until the network stands back."""
        frame = brighten(scaled(picture, scale))
        near = self._search(frame, picture)
        is_close = not near or any(seen.ribbon.height_px * scale > _LARGE_WORD_PX for seen in near)
        if not is_close or min(frame.shape[:2]) * _STEP_BACK < SIDE_STEP_PX:
            return near
        far = self.find(picture, scale * _STEP_BACK)
        large = [seen for seen in far if seen.ribbon.height_px * scale > _LARGE_WORD_PX and seen.score > _CLEAR_SCORE]
        return large + [seen for seen in near if not any(_is_part(seen.ribbon, whole.ribbon) for whole in large)]

    def find_once(self, picture: Pixels, scale: float) -> list[Sighting]:
        return self._search(brighten(scaled(picture, scale)), picture)

    def _search(self, frame: Pixels, picture: Pixels) -> list[Sighting]:
        height, width = frame.shape[:2]
        margins = 0, -height % SIDE_STEP_PX, 0, -width % SIDE_STEP_PX
        padded = cv2.copyMakeBorder(frame, *margins, cv2.BORDER_CONSTANT, value=(PADDING_LEVEL,) * 3)
        output = self._network.values(self._network.invoke(self._network.counts(padded)))
        maps = small_cells(output)[: math.ceil(height / CELL_PX), : math.ceil(width / CELL_PX)]
        return sightings(maps, np.divide(picture.shape[1::-1], (width, height)))


def _is_part(part: Ribbon, whole: Ribbon) -> bool:
    centre = part.spine.mean(axis=0).tolist()
    return (
        part.height_px > 0.5 * whole.height_px
        and cv2.pointPolygonTest(whole.polygon.astype(np.float32), centre, False) > 0
    )


def small_cells(output: Floats) -> Floats:
    """The network's (..., rows, columns, 4 * MAPS) as (..., 2 * rows, 2 * columns, MAPS). It takes tensors too."""
    *batch, rows, columns, _ = output.shape
    return output.reshape(*batch, rows, columns, 2, 2, MAPS).swapaxes(-4, -3).reshape(*batch, 2 * rows, -1, MAPS)


def sightings(maps: Floats, to_picture: Floats | float = 1) -> list[Sighting]:
    cores = (maps[..., CORE] > _CORE_LOGIT).view(np.uint8)
    _, numbered, stats, _ = components(cores)
    found = []
    for number, (left, top, width, height, area) in enumerate(stats.tolist()[1:], 1):
        if area < _FEWEST_CELLS:
            continue
        rows, columns = np.nonzero(numbered[top : top + height, left : left + width] == number)
        cells = maps[rows + top, columns + left] / GAINS
        chances = 1 / (1 + np.exp(-cells[:, CORE]))
        if chances.mean() > _LEAST_SCORE:
            places = (np.stack([columns + left, rows + top], axis=1) + 0.5) * CELL_PX
            edges = _edges(places, cells, chances) * to_picture
            found.append(Sighting(Ribbon(*edges), float(chances.mean())))
    return found


def _edges(places: Floats, cells: Floats, weights: Floats) -> Floats:
    """Top and bottom of one word. Points are complex numbers here, which makes turning them a product."""
    heights = USUAL_HEIGHT_PX * np.exp(cells[:, LOG_HEIGHT])
    height = float(heights @ weights / weights.sum())
    spine = (places + cells[:, TO_SPINE] * heights[:, None]) @ [1, 1j]
    centre = spine.mean()
    # A long word's shape gives its direction best, and a short one's has to come from the network.
    doubled = ((spine - centre) ** 2).mean() + 0.1 * height**2 * (cells[:, HEADING] @ [1, 1j]).mean()
    heading = np.sqrt(doubled / abs(doubled)) if doubled else 1
    local = (spine - centre) / heading
    along, across = local.real, local.imag
    length = np.ptp(along)
    bend = _fit(along, across, 2)[0] if length > max(1.2 * height, 4 * CELL_PX) else 0
    sag = abs(bend) * length**2 / 4
    hub = None
    if sag > max(_BENT_SAG * height, _ROUND_SAG * length):
        terms = np.stack([2 * along, 2 * across, np.ones_like(along)], axis=1)
        hub = complex(*np.linalg.lstsq(terms, abs(local) ** 2, rcond=None)[0][:2])
        radius, side = abs(local - hub).mean(), math.copysign(1, hub.imag)
        along, across = side * radius * np.angle((local - hub) * 1j * side), side * (radius - abs(local - hub))

    reach = cells[:, TO_END].clip(0, FURTHEST_END) * heights
    near = min(0.4 * height, np.ptp(along) / 4)
    start, end = (
        (along - reach)[along <= along.min() + near].mean(),
        (along + reach)[along >= along.max() - near].mean(),
    )
    is_bent = sag > _BENT_SAG * height
    steps = np.linspace(start, end, 8 if is_bent else 2)
    degree = 0 if length < max(height, 4 * CELL_PX) else 1 if not is_bent else 2 if length < 4 * height else 3
    middle = np.polyval(_fit(along, across, degree), steps)
    widening = np.polyval(_fit(along, heights, min(degree, 1)), steps)
    local = steps + 1j * middle
    if hub is not None:
        local = hub + (radius - side * middle) * np.exp(1j * side * steps / radius) / (1j * side)
    points = centre + heading * local
    forwards = np.gradient(points, edge_order=2 if is_bent else 1)
    downwards = 0.5j * np.exp(1j * np.angle(forwards)) * widening.clip(0.6 * height, 1.6 * height)
    edges = np.stack([points - downwards, points + downwards])
    return np.stack([edges.real, edges.imag], axis=-1)


def _fit(xs: Floats, ys: Floats, degree: int) -> Floats:
    """As numpy's polyfit, in a fifth of its time, and without a warning where the points are too few."""
    terms = np.vander(xs, degree + 1)
    return np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(degree + 1), terms.T @ ys)
