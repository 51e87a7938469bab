"""Fonts for synthetic data, and lines of text drawn with them."""

import functools
import logging
import random
import re
import string
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from edgeglyph.arrays import Pixels
from edgeglyph.readers.kannada.script import CONSONANTS
from edgeglyph.sources.files import files_under
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import read_sources, unpack

CAPITAL_PX = 40
"""Glyphs are this high, with HEADROOM_PX above and below for accents and tails."""
HEADROOM_PX = 12
BASELINE_PX, LINE_PX = 60, 84

_SYSTEM_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "/System/Library/Fonts")
_SUFFIXES = (".ttf", ".otf", ".woff", ".woff2")
_BASIC = frozenset(string.ascii_uppercase + string.digits)

# Fonts are sorted by their file names.
_NOT_LETTERS = re.compile("symbol|ding|d050|emoji|math|icons|barcode", re.IGNORECASE)
_REAL_PLATES = re.compile(
    "plate|nummernschild|^fe-|charles|din1451|engschrift|cargo|tratex|penitentiary", re.IGNORECASE
)
_NORTH_AMERICAN = re.compile("licenseplate|dealerplate|penitentiary", re.IGNORECASE)
_PLATE_LIKE = re.compile(
    "osifont|routed|rg2014|osp-din|bebas|ocrb|b612|narrow|cond|barlow|antonio|oswald|teko|khand|rajdhani|share-tech"
    "|overpass|big-shoulders|league-gothic|fjalla|dosis|titillium|sansmono|chakra",
    re.IGNORECASE,
)
_SIGN_WRITING = re.compile(
    "sans|arimo|inter-|roboto|archivo|michroma|exo|russo|montserrat|serif-bold|roman-bold|c059-bold|tinos-700|bookman",
    re.IGNORECASE,
)
_FANCY = re.compile(
    "cookie|courgette|script|vibes|lobster|pacifico|satisfy|z003|amatic|doto|brush|poiret", re.IGNORECASE
)
_PRINT = re.compile(
    "serif|roman|c059|p052|bookman|tinos|garamond|baskerv|crimson|lora|merriweather|old-?standard|fell|bodoni|cmun"
    "|charis|termes|pagella|schola|bonum|heros|libertine|stix|caladea|carlito|goudy|fanwood|linden|junicode|vollkorn"
    "|century|lmsans|lmmono|(liberation|nimbus|dejavu|open)(sans|mono)|arimo|courier|genbas|tribun|romande|berenis",
    re.IGNORECASE,
)
_EMPHASISED = re.compile("ital|obli|slant|bold|700|demi|cond|narrow", re.IGNORECASE)
_SLANTED = re.compile("italic|oblique", re.IGNORECASE)


class Font:
    def __init__(self, path: Path | None, characters: frozenset[str]) -> None:
        """Without a path, this is the font built into Pillow."""
        self.name = path.name if path else "built-in sans"
        self.characters = characters
        self._path = path
        self._glyphs: dict[str, Pixels] = {}
        self._widths_px: dict[str, int] = {}

    @functools.cached_property
    def _face(self) -> ImageFont.FreeTypeFont:
        face = ImageFont.truetype(self._path, 100) if self._path else ImageFont.load_default(100)
        assert isinstance(face, ImageFont.FreeTypeFont)
        _, top, _, bottom = face.getmask("H").getbbox() or (0, 0, 0, 70)
        return face.font_variant(size=100 * CAPITAL_PX / (bottom - top))

    def glyph(self, character: str) -> Pixels:
        """The ink of one character, cut tight at the sides."""
        if character not in self._glyphs:
            image = Image.new("L", (3 * CAPITAL_PX, 4 * CAPITAL_PX))
            # Plate fonts are often off their baseline, so measure from where their H stands.
            top = CAPITAL_PX + HEADROOM_PX - self._face.getbbox("H", anchor="ls")[1]
            ImageDraw.Draw(image).text((CAPITAL_PX // 2, top), character, 255, self._face, anchor="ls")
            ink = np.asarray(image)[CAPITAL_PX : 2 * (CAPITAL_PX + HEADROOM_PX)]
            left, _, width, _ = cv2.boundingRect(ink)
            self._glyphs[character] = ink[:, left : left + width] if width else ink[:, : CAPITAL_PX // 4]
        return self._glyphs[character]

    def line(self, text: str, spacing_px: float = 0) -> Pixels:
        """The ink of a text, cut tight at the sides, with its baseline at BASELINE_PX. Unspaced text is kerned."""
        pieces = list(text) if spacing_px else [text]
        starts = np.cumsum([CAPITAL_PX, *(max(4, self._face.getlength(piece) + spacing_px) for piece in pieces)])
        image = Image.new("L", (round(starts[-1]) + CAPITAL_PX, LINE_PX))
        pen = ImageDraw.Draw(image)
        for piece, start in zip(pieces, starts, strict=False):
            pen.text((start, self._baseline_px), piece, 255, self._face, anchor="ls")
        ink = np.asarray(image)
        left, _, width, _ = cv2.boundingRect(ink)
        return ink[:, left : left + max(1, width)]

    def space_px(self, before: str, after: str) -> int:
        """The gap in the ink that a space leaves between two characters."""
        return self._gap_px(before, "H") + self._gap_px("H", after) - self._gap_px("H", "H")

    def _gap_px(self, before: str, after: str) -> int:
        for text in {f"{before} {after}", before, after} - self._widths_px.keys():
            self._widths_px[text] = self.line(text).shape[1]
        return self._widths_px[f"{before} {after}"] - self._widths_px[before] - self._widths_px[after]

    @functools.cached_property
    def has_small_letters(self) -> bool:
        """Display fonts often draw capitals in their place."""
        if not self.characters.issuperset("px"):
            return False
        (_, tail_top, _, tail), (_, _, _, small) = (cv2.boundingRect(self.line(letter)) for letter in "px")
        return tail_top + tail > BASELINE_PX + 4 and small < 0.9 * CAPITAL_PX

    @functools.cached_property
    def _baseline_px(self) -> float:
        return BASELINE_PX - CAPITAL_PX - self._face.getbbox("H", anchor="ls")[1]

    def word(self, text: str) -> Pixels:
        """The ink of a text in any script, cut tight on all sides."""
        mask = self._face.getmask(text)
        image = Image.frombytes("L", mask.size, bytes(mask))
        return np.asarray(image.crop(image.getbbox()))


def draw_word(glyphs: Sequence[Pixels], gap_px: int, narrowest_px: int = 0) -> Pixels:
    """Glyphs side by side. One narrower than `narrowest_px`, such as a 1, is centred in that width."""
    cells = [max(glyph.shape[1], narrowest_px) for glyph in glyphs]
    ink = np.zeros((glyphs[0].shape[0], sum(cells) + gap_px * (len(cells) - 1)), np.uint8)
    x = 0
    for glyph, cell in zip(glyphs, cells, strict=True):
        left = x + (cell - glyph.shape[1]) // 2
        ink[:, left : left + glyph.shape[1]] = glyph
        x += cell + gap_px
    return ink


class FontLibrary:
    """The fonts at these paths (files, folders or zip files), or else the system's."""

    def __init__(self, paths: Sequence[Path] = (), *, use_system: bool = True) -> None:
        self.sources: dict[str, dict[str, object]] = {}
        self._of_any_script: list[Font] = []
        for path in paths:
            root = unpack(path) if path.suffix.lower() == ".zip" else path
            fonts = _usable([root] if root.is_file() else list(files_under(root)))
            if not fonts:
                raise DataError(f"{path}: no font here has the letters A-Z and the digits, or Kannada's letters")
            self._of_any_script += fonts
            self.sources |= read_sources(root) if root.is_dir() else {}
        if not paths and use_system:
            files = [file for name in _SYSTEM_FOLDERS for file in files_under(Path(name).expanduser())]
            self._of_any_script = _usable(files)
        self.all = self.covering(_BASIC)
        self.all = self.all or [Font(None, frozenset(string.ascii_letters + string.digits + ":/-."))]

        plain = [font for font in self.all if not _FANCY.search(font.name)] or self.all
        upright = [font for font in plain if not _SLANTED.search(font.name)] or plain
        plate_like = _named(upright, _PLATE_LIKE) or upright
        real = _named(upright, _REAL_PLATES) or plate_like
        self._kinds = {
            "american": _named(upright, _NORTH_AMERICAN) or plate_like,
            "real": real,
            "plate_like": plate_like,
            "sign": _named(upright, _SIGN_WRITING) or upright,
            "plain": plain,
        }

    def choose(self, rng: random.Random, **shares: float) -> Font:
        """A font of one of the kinds american, real, plate_like, sign and plain, by their shares."""
        return rng.choice(self._kinds[rng.choices(list(shares), list(shares.values()))[0]])

    def for_print(self) -> list[Font]:
        """Faces that books and journals are set in."""
        faces = _named(self._kinds["plain"], _PRINT) or self._kinds["plain"]
        return faces + 2 * [font for font in faces if not _EMPHASISED.search(font.name)]

    def covering(self, characters: Iterable[str]) -> list[Font]:
        return [font for font in self._of_any_script if font.characters.issuperset(characters)]

    def having(self, character: str) -> list[Font]:
        return [font for font in self._kinds["plain"] if character in font.characters]


def _named(fonts: list[Font], pattern: re.Pattern[str]) -> list[Font]:
    return [font for font in fonts if pattern.search(font.name)]


def _usable(files: list[Path]) -> list[Font]:
    logging.getLogger("fontTools").setLevel(logging.CRITICAL)
    fonts = []
    for file in files:
        if file.suffix.lower() not in _SUFFIXES or _NOT_LETTERS.search(file.name):
            continue
        try:
            with TTFont(file, lazy=True) as face:
                characters = frozenset(map(chr, face.getBestCmap() or ()))
        except (TTLibError, OSError, KeyError):
            continue
        if characters >= _BASIC or characters.issuperset(CONSONANTS):
            fonts.append(Font(file, characters))
    return fonts
