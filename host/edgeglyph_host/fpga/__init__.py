"""Exporting to the FPGA boards, and running models on them."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
