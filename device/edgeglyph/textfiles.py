"""Text files as people save them. Every fault is a ValueError or an OSError that does not name the file."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

MAX_TOML_BYTES = 1_000_000
# tomllib's time and memory grow with the square of a key's parts.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}""")


def decoded(data: bytes) -> str:
    """From UTF-8 or UTF-16, with a line feed for every kind of line end."""
    try:
        text = data.decode(json.detect_encoding(data))
        if "\0" in text:
            raise UnicodeError
    except UnicodeError as error:
        raise ValueError('not UTF-8 text; save it again as UTF-8, or in a spreadsheet as "CSV UTF-8"') from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(MAX_TOML_BYTES + 1)
    if len(data) > MAX_TOML_BYTES:
        raise ValueError(f"larger than the limit of {MAX_TOML_BYTES} bytes")
    text = decoded(data)
    try:
        if _LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError as error:
        raise ValueError("its keys or brackets are nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_explained(str(error), text)) from error


def _explained(message: str, text: str) -> str:
    """Name the key on the line that TOML stumbled over."""
    lines, number = text.split("\n"), re.search(r"\(at line (\d+), column \d+\)$", message)
    key = re.match(r"\s*([\w-]{1,40})\s*[=:]", lines[int(number[1]) - 1 if number else -1])
    advice = 'write each key once, as key = value, with straight "quotes" around text'
    return f"not a TOML file: {key[1] + ': ' if key else ''}{message[-200:]}; {advice}"
