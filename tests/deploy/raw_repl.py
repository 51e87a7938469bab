"""A Pico's USB port, as far as mpremote needs it, for MicroPython's Unix port. Its flash is the current folder."""

import os
import sys

import machine
import vfs

os.chdir("flash")
sys.modules["time"] = machine.time
import rp2  # noqa: E402, F401 (found while the computer's files still show)

flash = vfs.VfsPosix(os.getcwd())  # noqa: PTH109
vfs.umount("/")
vfs.mount(flash, "/")
os.chdir("/")
sys.path[:] = ["/"]
machine.ask = lambda *request: "" if request[0] == "transmit" else None  # Nothing is wired to it.
machine._until_us = 1 << 60
machine.reset = lambda: open("/was reset", "w").close()  # noqa: PTH123
BANNER = "raw REPL; CTRL-B to exit\r\n>"

code, names = b"", {}
while byte := sys.stdin.buffer.read(1):
    if byte == b"\x01":
        sys.stdout.write("R\x00" if code == b"\x05A" else BANNER)
    elif byte == b"\x04" and not code:
        names = {}
        for module in [name for name in sys.modules if name.startswith("edgeglyph")]:
            del sys.modules[module]
        sys.stdout.write("OK\r\nMPY: soft reboot\r\n" + BANNER)
    elif byte == b"\x04":
        sys.stdout.write("OK")
        try:
            exec(code.decode(), names)
            sys.stdout.write("\x04\x04>")
        except Exception as error:
            sys.stdout.write("\x04")
            sys.print_exception(error)
            sys.stdout.write("\x04>")
    code = b"" if byte in b"\x01\x02\x03\x04" else code + byte
