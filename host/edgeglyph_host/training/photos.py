"""Whole photos for a finder to learn from."""

import cv2

from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import scaled


class PackedPhoto:
    """Shrunk and kept as a JPEG, so that thousands fit in memory."""

    def __init__(self, picture: Pixels, longest_side_px: int, quality: int) -> None:
        self.scale = min(1, longest_side_px / max(picture.shape))
        self._jpeg = cv2.imencode(".jpg", scaled(picture, self.scale), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]

    def pixels(self) -> Pixels:
        decoded = cv2.imdecode(self._jpeg, cv2.IMREAD_COLOR)
        assert decoded is not None
        return decoded
