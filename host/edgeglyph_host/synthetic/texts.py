"""Made-up registrations and words."""

import itertools
import random
import string
from collections.abc import Mapping

from edgeglyph.readers.plates.regions import load_regions, region_layouts

_LETTERS, _DIGITS = string.ascii_uppercase, string.digits
_CONSONANTS, _VOWELS = "bcddfghjkllmmnnnpprrrssstttvwxyz", "aaeeeiioou"


def made_up_word(rng: random.Random, length: int) -> str:
    vowel = rng.random() < 0.3
    letters = []
    for _ in range(length):
        letters.append(rng.choice(_VOWELS if vowel else _CONSONANTS))
        vowel = rng.random() < (0.15 if vowel else 0.7)
    return "".join(letters)


def caption_text(rng: random.Random) -> str:
    day, month, year = f"{rng.randint(1, 28):02}", f"{rng.randint(1, 12):02}", str(rng.randint(2005, 2035))
    return rng.choice(
        (
            rng.choice("-/.").join(rng.choice(((year, month, day), (day, month, year)))),
            f"{rng.randint(0, 23):02}:{rng.randint(0, 59):02}:{rng.randint(0, 59):02}",
            rng.choice(("CAM", "CAM ", "CAMERA ", "CH", "IPC ", "GATE ", "CHANNEL ")) + month,
            f"{rng.randint(0, 130)} KM/H",
            made_up_word(rng, rng.randint(3, 8)).upper() + rng.choice(("", " 4X4", f" {rng.randint(10, 990)}")),
        )
    )


class Registrations:
    """Texts in the built-in formats, with spaces between their groups."""

    def __init__(self, extra_shares: Mapping[str, float]) -> None:
        """`extra_shares`: characters beyond A-Z and 0-9, each with the share of texts that should have it."""
        regions = load_regions()
        self._extra_shares = extra_shares
        self._layouts = {}
        for code in regions:
            layouts = list(itertools.chain(*region_layouts([code], regions).values()))
            self._layouts[code] = layouts, list(itertools.accumulate(layout.share for layout in layouts))

    def choose(self, rng: random.Random, region: str | None, free_share: float) -> str:
        """`free_share` of the texts follow no format, so that the reader trusts its eyes over its habits."""
        if rng.random() < free_share:
            text = self._free(rng)
        else:
            layouts, shares = self._layouts[region or rng.choice(list(self._layouts))]
            slots = rng.choices(layouts, cum_weights=shares)[0].slots
            characters: list[str] = []
            for allowed in slots:
                # Doubled characters are hard for CTC, and drivers like them.
                doubles = characters and characters[-1] in allowed and rng.random() < 0.06
                characters.append(characters[-1] if doubles else rng.choice(allowed))
            text = "".join(characters)
        if self._extra_shares and rng.random() < min(0.4, sum(self._extra_shares.values())):
            position = rng.choice([index for index, character in enumerate(text) if character != " "])
            (extra,) = rng.choices(list(self._extra_shares), list(self._extra_shares.values()))
            text = text[:position] + extra + text[position + 1 :]
        return " ".join(text.split())

    @staticmethod
    def _free(rng: random.Random) -> str:
        if rng.random() < 0.3:
            digits = "".join(rng.choices(_DIGITS, k=rng.choice((0, 0, 1, 2))))
            return made_up_word(rng, rng.randint(3, 7)).upper() + rng.choice(("", " ")) + digits
        sizes = rng.choice(((5,), (6,), (7,), (8,), (3, 3), (3, 4), (2, 2), (2, 4), (1, 3, 3), (2, 3, 3), (2, 2, 2, 4)))
        kinds = (_LETTERS, _DIGITS, _LETTERS + _DIGITS, _LETTERS + _DIGITS * 3)
        return " ".join("".join(rng.choices(rng.choice(kinds), k=size)) for size in sizes)
