"""National plate formats, and how much they speak for a text."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edgeglyph.errors import RegionError
from edgeglyph.readers.plates.patterns import GAP, Layout, Slots, fold, layouts
from edgeglyph.textfiles import read_toml

MAX_LAYOUTS_IN_USE = 50_000
_BUILT_IN = Path(__file__).with_name("regions.toml")
_SYMBOLS = 36
_RARE_WEIGHT = 0.12
_LISTS = ("formats", "rare", "include")


@dataclass(frozen=True)
class Region:
    name: str
    formats: tuple[str, ...]
    rare: tuple[str, ...]
    include: tuple[str, ...]


class Fit(NamedTuple):
    slots: Slots
    odds: float
    """How many times likelier this layout makes a text than random characters would."""
    region: str


def load_regions(extra_file: Path | None = None) -> dict[str, Region]:
    """The built-in regions by code. Those of `extra_file` add to them or replace them."""
    extra = _parse(extra_file) if extra_file else {}
    regions = _parse(_BUILT_IN) | extra
    try:
        region_layouts(extra, regions)
    except RegionError as error:
        raise RegionError(f"{extra_file}: {error}") from error
    return regions


def region_layouts(codes: Iterable[str], regions: Mapping[str, Region]) -> dict[str, list[Layout]]:
    """The layouts of these regions and of those that they include. Each usual format's shares add up to 1."""
    found: dict[str, list[Layout]] = {}
    pending = list(codes)
    count = 0
    for written in pending:
        code = written.strip().lower()
        if code not in regions:
            raise RegionError(f"unknown region {code!r}; choose from {', '.join(sorted(regions))}")
        if code in found:
            continue
        region = regions[code]
        pending.extend(region.include)
        weights = dict.fromkeys(region.rare, _RARE_WEIGHT) | dict.fromkeys(region.formats, 1.0)
        found[code] = []
        for pattern, weight in weights.items():
            variants = layouts(pattern)
            count += len(variants)
            if count > MAX_LAYOUTS_IN_USE:
                raise RegionError(f"the formats have more than {MAX_LAYOUTS_IN_USE} variants in all")
            found[code] += [Layout(layout.slots, layout.share * weight) for layout in variants]
    if found and not count:
        raise RegionError(f"the region {min(found)!r} includes no region that has formats")
    return {code: variants for code, variants in found.items() if variants}


class Formats:
    """Tests a text against thousands of layouts at once, with one bit for each layout."""

    def __init__(self, layouts_by_region: Mapping[str, list[Layout]]) -> None:
        self._fits: list[Fit] = []
        self._sets: dict[tuple[int, int], dict[str, int]] = defaultdict(lambda: defaultdict(int))
        total_share = sum(layout.share for variants in layouts_by_region.values() for layout in variants)
        for code, variants in layouts_by_region.items():
            for layout in variants:
                slots = tuple(slot for slot in layout.slots if slot != GAP)
                bit = 1 << len(self._fits)
                for position, allowed in enumerate(slots):
                    self._sets[len(slots), position][allowed] |= bit
                narrowness = _SYMBOLS ** len(slots) / math.prod(map(len, slots))
                self._fits.append(Fit(slots, narrowness * layout.share / total_share, code))
        self._allowing = functools.cache(self._layouts_allowing)

    def fits(self, choices: Sequence[str]) -> list[Fit]:
        """The layouts that allow, at each position, one of its choices. A plain text has one choice at each."""
        matching = -1 if choices else 0
        for position, characters in enumerate(choices):
            matching &= self._allowing(len(choices), position, characters)
        found = []
        while matching:
            index = matching.bit_length() - 1
            matching ^= 1 << index
            found.append(self._fits[index])
        return found

    def _layouts_allowing(self, length: int, position: int, characters: str) -> int:
        wanted = set(fold(characters))
        return sum(bits for allowed, bits in self._sets[length, position].items() if wanted.intersection(allowed))


def _parse(path: Path) -> dict[str, Region]:
    try:
        tables = read_toml(path)
    except OSError as error:
        raise RegionError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise RegionError(f"{path}: {error}") from error
    return {code: _region(table, f"{path}: [{code}]") for code, table in _lower_keys(tables, f"{path}:").items()}


def _lower_keys(table: dict[str, Any], where: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for written, value in table.items():
        if (key := written.strip().lower()) in entries:
            raise RegionError(f"{where} {key[:40]!r} is given twice; remove one")
        entries[key] = value
    return entries


def _region(table: object, where: str) -> Region:
    if not isinstance(table, dict):
        raise RegionError(f'{where} must be a table, with a line such as formats = ["@@ ###"] below its [code]')
    entries = _lower_keys(table, where)
    if unknown := entries.keys() - {"name", *_LISTS}:
        raise RegionError(f"{where} has the unknown key {min(unknown)!r}; use name, formats, rare or include")
    lists = {}
    for key in _LISTS:
        value = entries.get(key, [])
        lists[key] = [value] if isinstance(value, str) else value
        if not isinstance(lists[key], list) or not all(isinstance(item, str) for item in lists[key]):
            raise RegionError(f"{where} {key} must be a list of quoted strings")
    if not any(lists.values()):
        raise RegionError(f"{where} needs formats or include")
    return Region(str(entries.get("name", "")), *(tuple(lists[key]) for key in _LISTS))
