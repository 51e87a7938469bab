"""Writing a model's card. The device reads it with edgeglyph.cards."""

from pathlib import Path
from typing import Any

import tomli_w

from edgeglyph.cards import CARD_FILE


def write_card(folder: Path, fields: dict[str, Any]) -> None:
    partial = folder / f"{CARD_FILE}.partial"
    partial.write_text(tomli_w.dumps(fields), encoding="utf-8")
    partial.replace(folder / CARD_FILE)
