"""Known plates and zones: those of the settings file, and those set on the page."""

import threading
from collections.abc import Iterable
from pathlib import Path

from edgeglyph.station.config import Config
from edgeglyph.station.errors import SettingError
from edgeglyph.station.known import KnownPlate, KnownPlates
from edgeglyph.station.spreadsheets import MAX_TABLE_BYTES, read_known
from edgeglyph.station.storage.database import Database
from edgeglyph.station.texts import plate_key
from edgeglyph.station.vision.zones import Zone, checked_zones


def configured_plates(config: Config) -> list[KnownPlate]:
    path = config.known.file
    try:
        return [*config.known.plates, *(_read_file(path) if path else ())]
    except OSError as error:
        raise SettingError(f"known.file: {path}: {error.strerror}") from error
    except SettingError as error:
        raise SettingError(f"known.file: {path}: {error}") from error


def _read_file(path: Path) -> list[KnownPlate]:
    with path.open("rb") as file:
        return read_known(file.read(MAX_TABLE_BYTES + 1))


class Choices:
    """A change is stored before it takes effect."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database
        self._changing = threading.Lock()
        self.fixed_plates = configured_plates(config)
        self.own_plates = [KnownPlate(*entry) for entry in database.get("known", [])]
        self.known = self._joined(self.own_plates)
        self.own_zones = checked_zones(database.get("zones", []))

    @property
    def zones(self) -> tuple[Zone, ...]:
        return self._config.visits.zones + self.own_zones

    def set_zones(self, value: object) -> None:
        zones = checked_zones(value)
        with self._changing:
            self._database.put("zones", zones)
            self.own_zones = zones

    def change_plates(self, added: Iterable[KnownPlate] = (), removed: str = "") -> None:
        """Adding a plate that is listed already changes its name, if it comes with one."""
        with self._changing:
            by_key = {plate_key(entry.plate): entry for entry in self.own_plates}
            by_key.pop(plate_key(removed), None)
            for entry in added:
                key = plate_key(entry.plate)
                by_key[key] = entry if entry.name else entry._replace(name=by_key.get(key, entry).name)
            plates = list(by_key.values())
            known = self._joined(plates)
            self._database.put("known", plates)
            self.own_plates, self.known = plates, known

    def _joined(self, own: list[KnownPlate]) -> KnownPlates:
        return KnownPlates(self.fixed_plates + own, open_for_near_miss=self._config.gate.open_for_near_miss)
