"""The firmware, onto a Pico that runs MicroPython."""

import contextlib
import json
from pathlib import Path
from typing import Any

from edgeglyph_host.flashing import usb
from edgeglyph_host.flashing.exports import read_report
from edgeglyph_host.flashing.steps import FlashError, Steps
from edgeglyph_host.labels.examples import blame
from edgeglyph_host.mcu.files import BOARD, MAIN_FILE, MAIN_SOURCE, PACKAGE

_USB_ID = 0x2E8A, 0x0005
_KIND = "a Pico with MicroPython"
_GET_MICROPYTHON = (
    "hold BOOTSEL while plugging it in, and copy its .uf2 from micropython.org/download (1.23 or newer) to that drive"
)
_TIMEOUT_S = 120
_ADVICE = {
    "failed to access": f"close other programs that use the port, or {usb.JOIN_DIALOUT}",
    "raw repl": "MicroPython does not answer; plug the Pico in again",
    "no space": "the Pico's flash is full; remove some of your files from it",
    "errno 28": "the Pico's flash is full; remove some of your files from it",
}
# MicroPython's numbers for processors, by what mpy-cross calls the code that they can run.
_PROCESSORS = {"armv6m": range(4, 9), "x64": range(2, 3)}
_FORMAT_BITS = 10

_DESCRIBE = f"""
import binascii, hashlib, json, os, sys
def digest(name):
    with open(name, "rb") as file:
        summed = hashlib.sha256()
        while part := file.read(512):
            summed.update(part)
    return binascii.hexlify(summed.digest()).decode()
try:
    from rp2 import DMA
    is_pico = True
except ImportError:
    is_pico = False
names = [name for name in os.listdir() if name.startswith("{MAIN_FILE}")]
if "{PACKAGE}" in os.listdir():
    names += ["{PACKAGE}/" + name for name in os.listdir("{PACKAGE}")]
mpy = getattr(sys.implementation, "_mpy", 0)
print(json.dumps({{"is_pico": is_pico, "mpy": mpy, "sha256": {{name: digest(name) for name in names}}}}))
"""
_SET_ASIDE = f"""
import os
if "{MAIN_FILE}" in os.listdir():
    with open("{MAIN_FILE}", "rb") as file:
        is_ours = file.read(1000) == {MAIN_SOURCE.encode()!r}
    number = 1
    while "{MAIN_FILE}.%d" % number in os.listdir():
        number += 1
    if is_ours:
        os.remove("{MAIN_FILE}")
    else:
        os.rename("{MAIN_FILE}", "{MAIN_FILE}.%d" % number)
        print("your {MAIN_FILE} is kept on the Pico as {MAIN_FILE}.%d" % number)
if "{PACKAGE}" not in os.listdir():
    os.mkdir("{PACKAGE}")
for name in os.listdir("{PACKAGE}"):
    os.remove("{PACKAGE}/" + name)
"""
_SELF_TEST = f"from {PACKAGE} import selftest; selftest.run()"


def flash_mcu(steps: Steps, folder: Path, port: str | None, *, writes: bool) -> None:
    report = read_report(folder, "mcu", [BOARD])
    with blame(folder):
        processors, expected = _PROCESSORS[report["architecture"]], report["sha256"]
        modules = [(folder / name).absolute() for name in expected if name != MAIN_FILE]
        header = (folder / PACKAGE / "link.mpy").read_bytes()  # It has machine code, which narrows the format.
    found = usb.choose(usb.plugged_in(), [_USB_ID], port, _KIND)
    if port := found.port if found else port:
        usb.check_access(port)
    else:
        steps.lacks(f"no Pico was found; use a cable that carries data. If it has no MicroPython, {_GET_MICROPYTHON}")
    tool = steps.tool("mpremote", "pip install mpremote")

    def mpremote(*words: str | Path, shows_output: bool = True) -> str:
        command = [tool, "connect", f"port:{port or 'PORT'}", *words]
        return steps.run(command, _ADVICE, shows_output=shows_output, timeout_s=_TIMEOUT_S)

    def describe() -> Any:
        output = mpremote("exec", _DESCRIBE, shows_output=False)
        with blame(f"the board at {port}"):
            return None if steps.dry_run else json.loads(output[output.rfind("\n{") + 1 :])

    try:
        if board := describe():
            _check_identity(board, processors, header)
        if writes:
            # main.py goes first and comes last, so that an interrupted copy leaves nothing half-made to start.
            last = "cp", (folder / MAIN_FILE).absolute(), f":{MAIN_FILE}"
            mpremote("exec", _SET_ASIDE, "+", "cp", *modules, f":{PACKAGE}/", "+", *last)
            board = describe()
        if wrong := [name for name, sha256 in expected.items() if board and board["sha256"].get(name) != sha256]:
            raise FlashError(f"{wrong[0]} on the Pico differs from the export's; flash it again")
        mpremote("exec", _SELF_TEST)
    except FlashError:
        with contextlib.suppress(FlashError):  # Whatever it holds now should run again.
            mpremote("reset", shows_output=False)
        raise
    mpremote("reset", shows_output=False)
    if not steps.dry_run:
        print(f"the Pico passed its self-test; watch it with: mpremote connect {port} repl")


def _check_identity(board: dict[str, Any], processors: range, header: bytes) -> None:
    if board["mpy"] >> _FORMAT_BITS & 0xF not in processors:
        raise FlashError(f"this export is for a Pico's Arm processor, and the board has another; {_GET_MICROPYTHON}")
    if not board["is_pico"] or board["mpy"] % (1 << _FORMAT_BITS) != header[1] | (header[2] & 3) << 8:
        raise FlashError(f"the board is no Pico, or its MicroPython cannot load this export; {_GET_MICROPYTHON}")
