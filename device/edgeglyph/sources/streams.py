"""Network cameras, through PyAV. An address may hold a password anywhere, so no message shows any of it."""

import logging
import time
from collections.abc import Generator
from typing import Any

import av
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import SILENCE_LIMIT_S, Frame, Planes, SourceError, YuvFrame

_OPEN_LIMIT_S = 8.0
_LONGEST_BACKLOG_S = 5.0
_WAIT_S = 0.002
_PLANAR = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}

logging.getLogger("libav").setLevel(logging.CRITICAL + 1)  # FFmpeg's own messages quote the address.


def stream_frames(url: str) -> Generator[Frame, None, None]:
    try:
        with av.open(url, options=_OPTIONS, timeout=(_OPEN_LIMIT_S, SILENCE_LIMIT_S)) as container:
            if not container.streams.video:
                raise SourceError("the stream has no video")
            asked_s = caught_up_s = time.monotonic()
            for packet in container.demux(container.streams.video[0]):
                now_s = time.monotonic()
                # Whoever never has to wait for a packet is working through old ones.
                if now_s - asked_s > _WAIT_S:
                    caught_up_s = now_s
                elif now_s - caught_up_s > _LONGEST_BACKLOG_S:
                    raise SourceError("the stream comes faster than it can be decoded; lower its size or frame rate")
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:  # The next key frame mends it.
                    pictures = []
                for picture in pictures:
                    yield YuvFrame(_planes(picture), time.monotonic())
                asked_s = time.monotonic()
    except av.ExitError:
        raise SourceError("the stream does not answer") from None
    except (av.FFmpegError, OSError) as error:
        raise SourceError(f"the stream cannot be read: {error.strerror}") from None
    raise SourceError("the stream ended")


def _planes(picture: av.VideoFrame) -> Planes:
    if picture.format.name not in _PLANAR:
        picture = picture.reformat(format="yuv420p")
    return Planes(*map(_without_padding, picture.planes))


def _without_padding(plane: Any) -> Pixels:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
