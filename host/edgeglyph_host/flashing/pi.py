"""A checkout, onto a Pi, through its installer."""

import hashlib
import io
import re
import shlex
import sys
import tarfile
from pathlib import Path

from edgeglyph_host.flashing.steps import FlashError, Steps

_PARTS = "pyproject.toml", "README.md", "deploy", "device", "gateware", "host", "models"
"""Nothing else leaves this computer."""
_INSTALLER = "deploy/install.sh"
_UNREACHABLE = "check the name, that the Pi is on, and that SSH is enabled in Raspberry Pi Imager or raspi-config"
_ADVICE = {
    "permission denied": "name the Pi's user, as in pi@HOST, or give it your key with: ssh-copy-id USER@HOST",
    "host key": "log in once with ssh itself, and check the Pi's host key",
    "no space": "the Pi's disk is full",
    "ssh: ": _UNREACHABLE,
}
_UPLOAD = (
    'file=$(mktemp "$HOME/edgeglyph-XXXXXX.tar") && cat >"$file" && sha256sum "$file" || { rm -f "$file"; exit 1; }'
)
_DOCTOR_FAILED, _SSH_FAILED = 3, 255


def flash_pi(steps: Steps, destination: str, checkout: Path) -> None:
    if not re.fullmatch(r"\w[\w.@:%/\[\]-]*", destination):
        raise FlashError(f"{destination!r} is not a host; give one such as pi@raspberrypi.local")
    if missing := [name for name in (_INSTALLER, *_PARTS) if not (checkout / name).exists()]:
        raise FlashError(f"{checkout.absolute()} has no {missing[0]}; name a clone of edgeglyph with --checkout")
    ssh = [steps.tool("ssh", "sudo apt install openssh-client"), "-o", "ConnectTimeout=15"]
    archive = _pack(checkout)
    reply = steps.run([*ssh, destination, _in_shell(_UPLOAD)], _ADVICE, stdin=archive, shows_output=False)
    stored = re.search(r"^([0-9a-f]{64})  (.+\.tar)$", reply, re.MULTILINE)
    file = shlex.quote(stored[2] if stored else "ARCHIVE.tar")
    if not steps.dry_run and not (stored and stored[1] == hashlib.sha256(archive).hexdigest()):
        if stored:
            steps.run([*ssh, destination, f"rm -f {file}"], _ADVICE, shows_output=False)
        raise FlashError("the copy on the Pi differs from what was sent, so nothing was installed; try again")
    install = (
        f'file={file}; folder="$file.unpacked"; trap \'rm -rf "$file" "$folder"\' EXIT; '
        f'mkdir "$folder" && tar -xf "$file" -C "$folder" && sudo bash "$folder/{_INSTALLER}" || exit 1; '
        f"sudo edgeglyph doctor || exit {_DOCTOR_FAILED}"
    )
    # sudo can only ask for a password in a terminal.
    status = steps.run_in_terminal([*ssh, *(["-t"] if sys.stdin.isatty() else []), destination, _in_shell(install)])
    if status == _DOCTOR_FAILED:
        raise FlashError("edgeglyph is installed, but the self-test found the problems above")
    if status:
        raise FlashError(
            f"the connection was lost; {_UNREACHABLE}" if status == _SSH_FAILED else "the installer failed"
        )
    if not steps.dry_run:
        print(f"{destination} passed its self-test")


def _in_shell(script: str) -> str:
    """The user's login shell may be of another kind."""
    return f"sh -c {shlex.quote(script)}"


def _pack(checkout: Path) -> bytes:
    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        name = Path(member.name).name
        return None if name.startswith((".", "__pycache__")) or name.endswith(".egg-info") else member

    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for part in _PARTS:
            archive.add(checkout / part, part, filter=wanted)
    return content.getvalue()
