"""Quieting native libraries."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STANDARD_ERROR = threading.RLock()
"""Held while it is hidden, so that another thread's message can wait."""


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """LiteRT and libtiff write to standard error and have no switch for that. Their faults are exceptions too."""
    with STANDARD_ERROR, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
