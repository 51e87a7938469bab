"""The bitstream and the models' image, into an FPGA board's flash."""

import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeglyph.engines.fpga.client import PROBLEMS, BoardClient
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.engines.fpga.protocol import Status
from edgeglyph_gateware.boards import BOARDS, Board
from edgeglyph_host.flashing import usb
from edgeglyph_host.flashing.exports import read_report
from edgeglyph_host.flashing.steps import FlashError, Steps
from edgeglyph_host.labels.examples import blame

_USB_IDS = {"ice40": (0x0403, 0x6010), "ecp5": (0x0403, 0x6015)}
"""Of FTDI chips that many other boards have too."""
_KIND = "an iCEBreaker or a ULX3S"
_START_S = 10
_CANNOT_OPEN = (
    "it cannot open the board. Close other programs that use it, and get access with: sudo usermod -aG plugdev $USER; "
    "then log in again and plug the board in again"
)
_READS_BACK_WRONG = "the flash does not hold what was written; try another cable or USB socket"
_ADVICE = {
    "find ice ftdi": _CANNOT_OPEN,
    "unable to open ftdi": _CANNOT_OPEN,
    "found difference": _READS_BACK_WRONG,
    "verification failed": _READS_BACK_WRONG,
    "flash overflow": "the flash is too small; the models need one of 16 MiB, which some early ULX3S boards lack",
    "block protection is set": "the flash is write-protected; run that command once yourself, with --unprotect-flash",
}


@dataclass(frozen=True)
class Export:
    board: Board
    design: int
    writes: tuple[tuple[int, Path], ...]
    """Offsets in the flash. Each write restarts the FPGA, and openFPGALoader fails if that finds no bitstream."""
    models: dict[str, str]
    """Names by SHA-256."""


def flash_fpga(steps: Steps, folder: Path, port: str | None, stated_board: str | None, *, writes: bool) -> None:
    report = read_report(folder, "fpga", [stated_board] if stated_board else BOARDS)
    with blame(folder):
        export = _describe(report, folder)
    plugged = usb.plugged_in()
    found = usb.choose(plugged, _USB_IDS.values(), port, _KIND)
    if port := found.port if found else port:
        usb.check_access(port)
    else:
        steps.lacks(f"no FPGA board was found; plug {_KIND} in, with a cable that carries data")
    if writes:
        if port:
            _check_identity(steps, export.board, found, port, is_vouched_for=bool(stated_board))
        if found and len(_lookalikes(found, plugged)) > 1:
            raise FlashError(f"{found} has no serial number of its own; unplug the other boards like it")
        _write(steps, export, found.serial_number if found else "")
    if steps.dry_run or not port:
        print("would ask the board for a self-test")
        return
    with _started(port, found) as client:
        _self_test(client, export)


def _describe(report: dict[str, Any], folder: Path) -> Export:
    places = (0, report["bitstream"]), (int(report["image_offset"]), report["image"])
    if unlisted := [name for _, name in places if name not in report["sha256"]]:
        raise ValueError(f"the report has no SHA-256 for {unlisted[0]}")
    return Export(
        BOARDS[report["board"]],
        int(report["design"]),
        tuple((offset, (folder / name).absolute()) for offset, name in places),
        {model["sha256"]: model["name"] for model in report["models"]},
    )


def _lookalikes(board: usb.UsbBoard, plugged: list[usb.UsbBoard]) -> list[usb.UsbBoard]:
    """Those that the tools cannot tell from it, itself included."""
    return [
        other for other in plugged if other.usb_id == board.usb_id and board.serial_number in ("", other.serial_number)
    ]


def _check_identity(steps: Steps, board: Board, found: usb.UsbBoard | None, port: str, *, is_vouched_for: bool) -> None:
    """By its USB name, or else by what an earlier bitstream of ours says. A ULX3S's chip is checked later."""
    maker, product = board.name.partition("-")[0], found.product.lower() if found else ""
    name = next((other for other in ("icebreaker", "ulx3s") if other in product), None)
    if found and found.usb_id != _USB_IDS[board.family]:
        raise FlashError(f"this export is for the {board.name}, but the board is {found}; export with its --board")
    if not name and not steps.dry_run:
        with contextlib.suppress(BoardError), BoardClient(port) as client:
            name = client.identity.board.decode(errors="replace")
    if name and name not in (maker, board.name):
        raise FlashError(f"this export is for the {board.name}, but the board at {port} is a {name}; export for that")
    if not name and not is_vouched_for:
        steps.lacks(f"{found or port} does not say what it is; if it is the {board.name}, add --board {board.name}")


def _write(steps: Steps, export: Export, serial_number: str) -> None:
    """Both tools read back what they wrote."""
    if export.board.family == "ice40":
        vendor, product = _USB_IDS["ice40"]
        command = [steps.tool("iceprog", "sudo apt install fpga-icestorm")]
        command += ["-d", f"s:{vendor:#06x}:{product:#06x}:{serial_number}"] if serial_number else []
    else:
        command = [steps.tool("openFPGALoader", "sudo apt install openfpgaloader"), "-b", "ulx3s"]
        command += ["--ftdi-serial", serial_number] if serial_number else []
        chips = re.findall(r"LFE5\w+-\d+", steps.run([*command, "--detect"], _ADVICE, shows_output=False))
        if not steps.dry_run and export.board.device.removesuffix("F") not in chips:
            chip = " or ".join(chips) or "no ECP5"
            raise FlashError(f"this export is for the {export.board.name}, but the board has {chip}; export for that")
        command += ["-f", "--verify"]
    for offset, file in export.writes:
        steps.run([*command, "-o", str(offset), file], _ADVICE)


def _started(port: str, found: usb.UsbBoard | None) -> BoardClient:
    """The tools take the port away while they work, and it may come back under another name."""
    deadline = time.monotonic() + _START_S
    while True:
        again = _lookalikes(found, usb.plugged_in()) if found else []
        try:
            return BoardClient(again[0].port if len(again) == 1 else port)
        except BoardError as error:
            if time.monotonic() > deadline:
                advice = "plug it in again, and repeat this command with --check"
                raise FlashError(f"the self-test failed: {str(error).partition('; is')[0]}; {advice}") from error
            time.sleep(0.2)


def _self_test(client: BoardClient, export: Export) -> None:
    identity, failed = client.identity, f"the self-test failed: the board at {client.link.port}"
    if (identity.board.decode(errors="replace"), identity.design) != (export.board.name, export.design):
        raise FlashError(f"{failed} runs another bitstream")
    if identity.flash_status != Status.OK:
        raise FlashError(f"{failed} {PROBLEMS.get(identity.flash_status, 'cannot read its flash')}")
    held = {bytes(entry.sha256).hex(): entry for entry in client.models()}
    for sha256, name in export.models.items():
        if sha256 not in held:
            raise FlashError(f"{failed} does not hold {name}")
        cycles = client.run(held[sha256], bytes(held[sha256].input.size_bytes)).cycles
        print(f"{name}: runs in {1000 * cycles / identity.clock_hz:.3g} ms")
    print(f"the {export.board.name} at {client.link.port} passed its self-test")
