"""A video frame. It converts only the pixels that are asked for, so a frame that nobody reads costs next to nothing."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.errors import EdgeglyphError
from edgeglyph.readers.frames import scaled

MAX_FRAME_PIXELS = 36_000_000
SILENCE_LIMIT_S = 3.0
"""A camera that sends nothing for this long counts as dead."""


class SourceError(EdgeglyphError):
    """A camera, stream or video cannot be read. The message never holds a password."""


class Box(NamedTuple):
    """An upright rectangle, in the full frame's pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2


class Frame(ABC):
    def __init__(self, detail: Pixels, time_s: float) -> None:
        self.detail = detail
        """The whole frame at full size, in grey or RGB."""
        self.time_s = time_s
        """Monotonic time for a camera, or the position in a file."""
        self.height: int = detail.shape[0]
        self.width: int = detail.shape[1]
        self.whole = Box(0, 0, self.width, self.height)
        if self.width * self.height > MAX_FRAME_PIXELS:
            limit = MAX_FRAME_PIXELS // 1_000_000
            raise SourceError(f"{self.width}x{self.height} is larger than the limit of {limit} megapixels a frame")

    def window(self, centre: tuple[float, float], width: float, height: float) -> Box:
        """A box of whole pixels, moved and cut as little as it takes to lie inside the frame."""
        width, height = min(self.width, max(2, round(width))), min(self.height, max(2, round(height)))
        left = min(max(0, round(centre[0] - width / 2)), self.width - width)
        top = min(max(0, round(centre[1] - height / 2)), self.height - height)
        return Box(left, top, left + width, top + height)

    @abstractmethod
    def colour(self, window: Box, scale: float) -> Pixels:
        """A part of the frame in RGB, at `scale` times its size."""

    @abstractmethod
    def sample(self, size: tuple[int, int]) -> Pixels:
        """The frame in grey at this width and height, by the quickest means."""


class BgrFrame(Frame):
    """As OpenCV delivers it."""

    def __init__(self, pixels: Pixels, time_s: float) -> None:
        super().__init__(pixels[..., ::-1], time_s)
        self._pixels = pixels

    def colour(self, window: Box, scale: float) -> Pixels:
        return cv2.cvtColor(scaled(_part(self._pixels, window, self), scale), cv2.COLOR_BGR2RGB)

    def sample(self, size: tuple[int, int]) -> Pixels:
        return cv2.cvtColor(cv2.resize(self._pixels, size), cv2.COLOR_BGR2GRAY)


class Planes(NamedTuple):
    """Y, U and V without their rows' padding. U and V may be smaller than Y."""

    luma: Pixels
    blue: Pixels
    red: Pixels


# BT.709 in video's limited range. A source in BT.601 or full range comes out with slightly other colours.
_GAINS = np.array([[1.164, 0, 1.793], [1.164, -0.213, -0.533], [1.164, 2.112, 0]], np.float32)
_YUV_TO_RGB = np.column_stack([_GAINS, -_GAINS @ np.array([16, 128, 128], np.float32)])


class YuvFrame(Frame):
    """As cameras and decoders deliver it. `small` is the same view from a camera's second stream."""

    def __init__(self, planes: Planes, time_s: float, small: Planes | None = None) -> None:
        super().__init__(planes.luma, time_s)
        self._full, self._small = planes, small or planes

    def colour(self, window: Box, scale: float) -> Pixels:
        planes = self._small if self._small.luma.shape[1] >= int(scale * self.width) else self._full
        size = max(1, round(window.width * scale)), max(1, round(window.height * scale))
        parts = [_part(plane, window, self) for plane in planes]
        parts[0] = scaled(parts[0], size[0] / parts[0].shape[1])
        return cv2.transform(cv2.merge([cv2.resize(part, size) for part in parts]), _YUV_TO_RGB)

    def sample(self, size: tuple[int, int]) -> Pixels:
        return cv2.resize(self._small.luma, size)


def as_jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _part(plane: Pixels, window: Box, frame: Frame) -> Pixels:
    across, down = plane.shape[1] / frame.width, plane.shape[0] / frame.height
    left, top = int(window.left * across), int(window.top * down)
    return plane[top : max(top + 1, int(window.bottom * down)), left : max(left + 1, int(window.right * across))]
