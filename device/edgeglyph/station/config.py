"""The settings file. example.toml explains each key."""

# ruff: noqa: RUF009 (`_setting` returns a dataclass field)

import difflib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from edgeglyph.readers.plates.finder import SMALLEST_PLATE_PX
from edgeglyph.station.errors import SettingError
from edgeglyph.station.known import KnownPlate, known_plate
from edgeglyph.station.vision.visits import Rules
from edgeglyph.station.vision.zones import Zone, checked_zones
from edgeglyph.textfiles import read_toml

VERSION = 1
SYSTEM_FILE = Path("/etc/edgeglyph/config.toml")
EXAMPLE_FILE = Path(__file__).with_name("example.toml")
_SHORTEST_PASSWORD = 8

Value = TypeVar("Value")
Check = Callable[[Any], Any]


def _setting(default: Value, check: Check) -> Value:
    return field(default=default, metadata={"check": check}, repr=False)


def _require(condition: object, rule: str, value: Value) -> Value:
    """Messages do not quote the value, which may be a password."""
    if not condition:
        raise SettingError(f"must be {rule}")
    return value


def _number(least: float, most: float, *, whole: bool = False) -> Check:
    rule = f"a {'whole ' if whole else ''}number from {least} to {most}, without quotes"
    kinds = (int,) if whole else (int, float)
    return lambda value: _require(type(value) in kinds and least <= value <= most, rule, value)


def _side(value: Any) -> Any:
    return _require(_number(64, 8192, whole=True)(value) % 2 == 0, "an even number", value)


def _flag(value: Any) -> Any:
    return _require(isinstance(value, bool), "true or false, without quotes", value)


def _text(value: Any) -> str:
    return str(_require(isinstance(value, str) and value.isprintable(), 'one line of text in "quotes"', value))


def _matching(pattern: str, rule: str) -> Check:
    return lambda value: _require(re.fullmatch(pattern, _text(value)), rule, value)


def _path(value: Any) -> Path:
    return Path(os.path.expanduser(_require(_text(value), "a path", value)))  # noqa: PTH111 (Path's can raise)


def _several(check: Check) -> Check:
    return lambda value: tuple(map(check, value if isinstance(value, list) else [value]))


def _plates(value: Any) -> tuple[KnownPlate, ...]:
    pairs = value.items() if isinstance(value, dict) else [(plate, "") for plate in _several(lambda item: item)(value)]
    usable = all(type(plate) in (str, int) and isinstance(name, str) for plate, name in pairs)
    _require(usable, 'like { "AB 123 CD" = "Anna" } or ["AB 123 CD"], with quotes around each plate', value)
    swapped = any(str(plate).istitle() and plate.isalpha() and re.search(r"\d", name) for plate, name in pairs)
    _require(not swapped, 'the plate, in capitals, and then the name, as in { "AB 123 CD" = "Anna" }', value)
    return tuple(known_plate(str(plate), name) for plate, name in pairs)


def _url(value: Any) -> Any:
    try:
        parts = urlsplit(_text(value))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    usable = usable and value.isascii() and " " not in value
    return _require(usable or value == "", "an address that starts with http:// or https://, without spaces", value)


def _password(value: Any) -> Any:
    return _require(len(_text(value)) not in range(1, _SHORTEST_PASSWORD), "8 characters or longer", value)


_PORT = _number(1, 65535, whole=True)
_HOST = _matching(r"[\w.-]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", "a name or address, without :// or a port")


@dataclass(frozen=True)
class CameraConfig:
    source: str = _setting("picamera", _text)
    width: int = _setting(1920, _side)
    height: int = _setting(1080, _side)
    fps: float = _setting(30, _number(1, 120))
    longest_exposure_ms: float = _setting(4, _number(0.05, 1000))
    brightness_stops: float = _setting(0, _number(-8, 8))
    focus_m: float = _setting(0, _number(0, 1000))
    upside_down: bool = _setting(False, _flag)


@dataclass(frozen=True)
class ReaderConfig:
    region: tuple[str, ...] = _setting((), _several(_text))
    region_file: Path | None = _setting(None, _path)
    models: tuple[Path, ...] = _setting((), _several(_path))
    smallest_plate_px: float = _setting(SMALLEST_PLATE_PX, _number(24, 1000))
    threads: int = _setting(1, _number(1, 64, whole=True))
    engine: str = _setting("litert", _text)


@dataclass(frozen=True)
class VisitsConfig:
    repeat_after_s: float = _setting(Rules.repeat_after_s, _number(1, 86400))
    zones: tuple[Zone, ...] = _setting((), checked_zones)


@dataclass(frozen=True)
class KnownConfig:
    plates: tuple[KnownPlate, ...] = _setting((), _plates)
    file: Path | None = _setting(None, _path)


@dataclass(frozen=True)
class GateConfig:
    pin: int | None = _setting(None, _number(0, 27, whole=True))
    pulse_s: float = _setting(1, _number(0.05, 60))
    active_high: bool = _setting(True, _flag)
    confidence: float = _setting(Rules.sure_confidence, _number(0.5, 0.9999))
    frames: int = _setting(Rules.sure_frames, _number(1, 8, whole=True))
    open_for_near_miss: bool = _setting(False, _flag)


@dataclass(frozen=True)
class LogConfig:
    folder: Path | None = _setting(None, _path)
    keep_days: float = _setting(30, _number(0.001, 36500))
    max_mb: float = _setting(1000, _number(10, 1_000_000))

    def chosen_folder(self) -> Path:
        return self.folder or Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "edgeglyph"


@dataclass(frozen=True)
class MqttConfig:
    host: str = _setting("", _HOST)
    port: int | None = _setting(None, _PORT)
    username: str = _setting("", _text)
    password: str = _setting("", _text)
    tls: bool = _setting(False, _flag)
    ca_file: Path | None = _setting(None, _path)
    discovery_prefix: str = _setting("homeassistant", _matching(r"[^#+]*[^#+/]", "a topic without # or +"))


@dataclass(frozen=True)
class WebhookConfig:
    url: str = _setting("", _url)


@dataclass(frozen=True)
class WebConfig:
    enabled: bool = _setting(True, _flag)
    port: int = _setting(8080, _PORT)
    password: str = _setting("", _password)
    hosts: tuple[str, ...] = _setting((), _several(_HOST))


@dataclass(frozen=True)
class Config:
    version: int = _setting(VERSION, _number(1, VERSION, whole=True))
    name: str = _setting("Gate", _matching(r"\S.{0,59}", "1 to 60 characters"))
    mode: str = _setting("plates", _matching("plates|text", '"plates" or "text"'))
    camera: CameraConfig = CameraConfig()
    reader: ReaderConfig = ReaderConfig()
    visits: VisitsConfig = VisitsConfig()
    known: KnownConfig = KnownConfig()
    gate: GateConfig = GateConfig()
    log: LogConfig = LogConfig()
    mqtt: MqttConfig = MqttConfig()
    webhook: WebhookConfig = WebhookConfig()
    web: WebConfig = WebConfig()


def load_config(path: Path) -> Config:
    """Relative paths in the file start from its own folder."""
    try:
        table = read_toml(path)
        if type(version := table.get("version")) is int and version > VERSION:
            raise SettingError("written for a newer edgeglyph; upgrade to use it")
        config: Config = _section(Config(), table, "", path.absolute().parent)
    except PermissionError as error:
        raise SettingError(f"{path}: permission denied; run this with sudo, or give another --config") from error
    except OSError as error:
        raise SettingError(f"{path}: {error.strerror}") from error
    except (SettingError, ValueError) as error:
        raise SettingError(f"{path}: {error}") from error
    video = path.parent / config.camera.source
    if os.path.isfile(video):  # noqa: PTH113 (Path.is_file can raise)
        return replace(config, camera=replace(config.camera, source=str(video)))
    return config


def _section(defaults: Any, table: dict[str, Any], prefix: str, folder: Path) -> Any:
    specs = {spec.name: spec for spec in fields(defaults)}
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in specs:
            raise SettingError(f"{prefix}{written[:40]} is not a setting; {_suggestion(key, list(specs))}")
        if key in values:
            raise SettingError(f"{prefix}{key} is given twice; remove one")
        if is_dataclass(default := getattr(defaults, key)):
            if not isinstance(value, dict):
                raise SettingError(f"{key} must be a section: write [{key}] on a line of its own, and its keys below")
            values[key] = _section(default, value, f"{key}.", folder)
            continue
        try:
            values[key] = _anchored(specs[key].metadata["check"](value), folder)
        except SettingError as error:
            raise SettingError(f"{prefix}{key}: {error}") from error
    return type(defaults)(**values)


def _anchored(value: Any, folder: Path) -> Any:
    if type(value) is tuple:
        return tuple(_anchored(item, folder) for item in value)
    return folder / value if isinstance(value, Path) else value


def _suggestion(key: str, choices: list[str]) -> str:
    sections = {spec.name: spec.default for spec in fields(Config) if is_dataclass(spec.default)}
    if homes := [f"[{name}]" for name, section in sections.items() if hasattr(section, key)]:
        return f"move it below {' or '.join(homes)}"
    if hasattr(Config, key):
        return "move it to the top, above every section"
    close = difflib.get_close_matches(key, choices, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"
