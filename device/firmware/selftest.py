"""What `host flash mcu` asks of the Pico. It prints what it finds, and raises if the firmware cannot do its job."""

import time

from . import settings
from .app import open_bus
from .display import Display


class SelfTestError(Exception):
    pass


def run() -> None:
    display = Display(open_bus())
    print("display:", "found" if display.is_present else "none")
    if settings.REGION:
        _test_camera(display)
    else:
        _test_calculator()


def _test_camera(display: Display) -> None:
    from .reader import Reader

    reader = Reader(display, lambda: None)
    reader.scores()
    print("FPGA: runs the digit network")
    reader.read()
    started_ms = time.ticks_ms()
    text = reader.read()
    print(f"camera: reads {text.lstrip('# ')} in {time.ticks_diff(time.ticks_ms(), started_ms)} ms")


def _test_calculator() -> None:
    from . import answers
    from .keys import DEBOUNCE_SCANS, Keys
    from .link import problem
    from .network import Network
    from .protocol import STATUS_OK
    from .tables import EXAMPLE_GRID, EXAMPLE_OUTPUT

    keys = Keys()
    for _ in range(DEBOUNCE_SCANS):
        time.sleep_ms(1)
        keys.scan()
    print("keys:", keys.count_down(), "down")

    link, network, answer = answers.open_link(), Network(), bytearray(answers.END)
    link.request[answers.OPERATION] = settings.OPERATORS[0] if settings.OPERATORS else 0
    for start in answers.INPUTS:
        answers.put_grid(link.request, start, EXAMPLE_GRID)
    if bytes(network.run(link.request, answers.INPUTS[0])) != EXAMPLE_OUTPUT:
        raise SelfTestError("the network gives wrong outputs on this Pico")
    started_us = time.ticks_us()
    answers.calculate(network, link.request, answer)
    print("Pico: answers in", time.ticks_diff(time.ticks_us(), started_us), "us")

    link.exchange()  # The first one also loads the model.
    started_us = time.ticks_us()
    status = link.exchange()
    elapsed_us = time.ticks_diff(time.ticks_us(), started_us)
    if status != STATUS_OK:
        print(f"FPGA: not used, because {problem(status).decode()}")
    elif link.reply[answers.BEST : answers.END] == answer[answers.BEST :]:
        print("FPGA: gives the same answer in", elapsed_us, "us")
    else:
        raise SelfTestError("the FPGA's answer differs from the Pico's")
