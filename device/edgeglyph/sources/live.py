"""A camera that always gives its newest frame, and is reopened whenever it fails."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing

from edgeglyph.sources.frames import SILENCE_LIMIT_S, Frame, SourceError

OpenFrames = Callable[[], Generator[Frame, None, None]]

STARTING = "starting"
_RETRY_S = 1.0

logger = logging.getLogger(__name__)


class LiveSource:
    def __init__(self, open_frames: OpenFrames, hang_limit_s: float = 30.0) -> None:
        self._open_frames, self._hang_limit_s = open_frames, hang_limit_s
        self._arrived = threading.Condition()
        self._closing = threading.Event()
        self._newest: Frame | None = None
        self._fault: str | None = STARTING
        self._active_s = time.monotonic()
        self._thread = threading.Thread(target=self._capture, name="camera", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        """Why no frames are coming, or None while they are."""
        silent = time.monotonic() - self._active_s > SILENCE_LIMIT_S
        return self._fault or ("the camera is silent" if silent else None)

    def newest(self, timeout_s: float) -> Frame | None:
        """A frame that was not given before. Raises SourceError if the driver hangs, which only a restart cures."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            frame, self._newest = self._newest, None
        if not frame and time.monotonic() - self._active_s > self._hang_limit_s:
            raise SourceError(f"the camera's driver has hung for {self._hang_limit_s:.0f} s")
        return frame

    def close(self) -> None:
        self._closing.set()
        self._thread.join(SILENCE_LIMIT_S + 1)

    def _capture(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_frames()) as frames:
                    for frame in frames:
                        if self._closing.is_set():
                            return
                        self._offer(frame)
            except Exception as error:  # Drivers raise anything, and others' messages may quote a password.
                fault = str(error) if isinstance(error, SourceError) else f"the camera failed ({type(error).__name__})"
                if fault != self._fault:
                    logger.warning("%s; trying again", fault)
                self._fault = fault
            self._active_s = time.monotonic()
            self._closing.wait(_RETRY_S)

    def _offer(self, frame: Frame) -> None:
        if self._fault:
            logger.info("the camera is sending %dx%d frames", frame.width, frame.height)
        with self._arrived:
            self._newest, self._fault, self._active_s = frame, None, time.monotonic()
            self._arrived.notify()
