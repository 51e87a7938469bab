"""Running the tools, or in a dry run only showing how."""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeglyph.errors import EdgeglyphError
from edgeglyph_host.tools import MissingToolError, find_tool


class FlashError(EdgeglyphError):
    """A board is missing, is the wrong one, or does not hold what was written."""


@dataclass(frozen=True)
class Steps:
    dry_run: bool

    def tool(self, name: str, how_to_install: str) -> str:
        try:
            return find_tool(name, how_to_install)
        except MissingToolError as error:
            self.lacks(str(error))
            return name

    def lacks(self, problem: str) -> None:
        """Something that a dry run can do without."""
        if not self.dry_run:
            raise FlashError(problem)
        print(f"note: {problem}", flush=True)

    def run(
        self,
        command: Sequence[str | Path],
        advice: Mapping[str, str],
        *,
        stdin: bytes = b"",
        shows_output: bool = True,
        timeout_s: float | None = None,
    ) -> str:
        """Returns its output. If it fails, the first key of `advice` that is in that output gives the message."""
        if not self._announce(command):
            return ""
        name = Path(command[0]).name
        try:
            done = subprocess.run(
                command, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=timeout_s
            )
        except subprocess.TimeoutExpired:
            raise FlashError(f"{name} got no answer in {timeout_s:g} s; plug the board in again") from None
        output = done.stdout.decode(errors="replace").replace("\r\n", "\n")
        if done.returncode or shows_output:
            # Of a progress bar, only its last state.
            lines = (line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
            print("\n".join(filter(str.strip, lines)), file=sys.stderr if done.returncode else sys.stdout, flush=True)
        if done.returncode:
            hint = next((f": {hint}" for sign, hint in advice.items() if sign in output.lower()), "")
            raise FlashError(f"{name} failed{hint}")
        return output

    def run_in_terminal(self, command: Sequence[str | Path]) -> int:
        """For what may ask for a password. Returns its exit status."""
        return subprocess.run(command).returncode if self._announce(command) else 0

    def _announce(self, command: Sequence[str | Path]) -> bool:
        words = [Path(command[0]).name, *("..." if "\n" in str(word) else str(word) for word in command[1:])]
        print("would run:" if self.dry_run else "running:", shlex.join(words), flush=True)
        return not self.dry_run
