"""Video files and USB cameras, through OpenCV."""

import itertools
import logging
import os
import time
from collections.abc import Generator
from pathlib import Path

import cv2

from edgeglyph.native import native_messages_hidden
from edgeglyph.sources.frames import SILENCE_LIMIT_S, BgrFrame, Frame, SourceError

_USUAL_FPS = 25.0
# A damaged stretch fails frame by frame, and so does the end of the file.
_MOST_FAILED_READS = 250

logger = logging.getLogger(__name__)


def file_frames(path: Path) -> Generator[Frame, None, None]:
    """Every frame, upright, with its position in the file as its time."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    with native_messages_hidden():
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Not the default in every release.
        fps, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        step_s = 1 / (fps if 0.1 < fps < 1000 else _USUAL_FPS)
        time_s, failures, count = -step_s, 0, 0
        while failures < _MOST_FAILED_READS:
            found, pixels = capture.read()
            failures = 0 if found else failures + 1
            if found:
                position_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = position_s if position_s > time_s else time_s + step_s
                count += 1
                yield BgrFrame(pixels, time_s)
        if not count:
            raise SourceError(f"{path}: not a video, or a damaged one")
        if count == 1:
            logger.warning("%s has only one frame; read pictures with: edgeglyph plates", path)
        elif time_s + 1 < 0.9 * promised * step_s:
            logger.warning("%s ends early, at %.1f s of %.1f s; it may be damaged", path, time_s, promised * step_s)
    finally:
        capture.release()


def usb_frames(device: str, size: tuple[int, int], fps: float) -> Generator[Frame, None, None]:
    """The camera picks its mode that is nearest to `size` and `fps`."""
    if not os.access(device, os.R_OK | os.W_OK):
        cause = "permission denied; join the group video" if Path(device).exists() else "no such camera"
        raise SourceError(f"{device}: {cause}")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(int(SILENCE_LIMIT_S)))
    capture = cv2.VideoCapture(os.path.realpath(device), cv2.CAP_V4L2)
    try:
        # Uncompressed, USB 2 carries only about five 1080p frames a second.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        capture.set(cv2.CAP_PROP_FPS, fps)
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)
        for count in itertools.count():
            found, pixels = capture.read()
            if not found:
                cause = "stopped sending frames" if count else "gives no frames; another program may be using it"
                raise SourceError(f"{device} {cause}")
            yield BgrFrame(pixels, time.monotonic())
    finally:
        capture.release()
