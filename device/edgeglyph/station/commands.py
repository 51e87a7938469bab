"""`edgeglyph watch`, `visits`, `doctor` and `bench`. Each imports late, so that `edgeglyph plates` starts quickly."""

import argparse
import json
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeglyph.commands import EXIT_BAD_INPUT, add_plate_options, printable

if TYPE_CHECKING:
    from edgeglyph.station.config import Config


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    watch = commands.add_parser("watch", help="watch a camera or a video, and report each visit once")
    visits = commands.add_parser("visits", help="print the logged visits as CSV, the newest first")
    doctor = commands.add_parser("doctor", help="check the camera, runtime, disk, relay and broker")
    bench = commands.add_parser("bench", help="time this board")
    for parser, run in (watch, _watch), (visits, _visits), (doctor, _doctor), (bench, _bench):
        parser.set_defaults(run=run)
        parser.add_argument("--config", type=Path, metavar="FILE", help="default: /etc/edgeglyph/config.toml, if there")
    for parser in watch, doctor:
        source = "picamera (the default), /dev/videoN, rtsp://... or a video file"
        parser.add_argument("source", nargs="?", metavar="SOURCE", help=source)
    for parser in watch, doctor, bench:
        add_plate_options(parser)
        parser.set_defaults(threads=None, engine=None)  # So that the settings file can give them.
        parser.add_argument("--json", action="store_true", help="print JSON lines")
    instead = watch.add_mutually_exclusive_group().add_argument
    instead(
        "--example-config", dest="run", action="store_const", const=_example, help="print a commented settings file"
    )
    instead("--relay-off", dest="run", action="store_const", const=_relay_off, help="only switch the relay off")
    visits.add_argument("plate", nargs="?", default="", metavar="PLATE", help="only plates that contain this")


def _config_file(arguments: argparse.Namespace) -> Path | None:
    """A source that is named on the command line never gets the installed gate's settings unasked."""
    from edgeglyph.station.config import SYSTEM_FILE

    by_default = not getattr(arguments, "source", None) and SYSTEM_FILE.exists()
    path: Path | None = arguments.config or (SYSTEM_FILE if by_default else None)
    return path


def _config(arguments: argparse.Namespace) -> "Config":
    from edgeglyph.station.config import Config, load_config

    path, given = _config_file(arguments), vars(arguments).get
    config = load_config(path) if path else Config()
    reader = {key: given(key) for key in ("region_file", "threads", "engine")}
    reader |= {"region": given("region") and (given("region"),), "models": tuple(given("model", ()))}
    return replace(
        config,
        camera=replace(config.camera, source=given("source") or config.camera.source),
        reader=replace(config.reader, **{key: value for key, value in reader.items() if value}),
    )


def _watch(arguments: argparse.Namespace) -> int:
    import tempfile

    from edgeglyph.station.assembly import is_live
    from edgeglyph.station.service import watch

    config = _config(arguments)
    with ExitStack() as cleanup:
        if not _config_file(arguments) and not is_live(config.camera.source):  # Trying out a video leaves no log.
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            config = replace(config, log=replace(config.log, folder=folder))
        watch(config, as_json=arguments.json)
    return 0


def _example(arguments: argparse.Namespace) -> int:
    from edgeglyph.station.config import EXAMPLE_FILE

    print(EXAMPLE_FILE.read_text(encoding="utf-8"), end="")
    return 0


def _relay_off(arguments: argparse.Namespace) -> int:
    from edgeglyph.station.gate import Relay

    if (gate := _config(arguments).gate).pin is not None:
        Relay(gate).close()
    return 0


def _visits(arguments: argparse.Namespace) -> int:
    from edgeglyph.station.records import as_csv
    from edgeglyph.station.storage.database import Database
    from edgeglyph.station.storage.search import find_all

    with closing(Database(_config(arguments).log.chosen_folder(), read_only=True)) as database:
        sys.stdout.buffer.writelines(line.encode() for line in as_csv(find_all(database, arguments.plate)))
    return 0


def _doctor(arguments: argparse.Namespace) -> int:
    from edgeglyph.station.doctor import examine

    status = 0
    for finding in examine(_config(arguments)):
        line = f"{'ok  ' if finding.ok else 'FAIL'}  {finding.part:<9}{printable(finding.detail)}"
        print(json.dumps(finding._asdict()) if arguments.json else line, flush=True)
        status = status if finding.ok else EXIT_BAD_INPUT
    return status


def _bench(arguments: argparse.Namespace) -> int:
    from edgeglyph.station.bench import describe, run_bench

    report = run_bench(_config(arguments))
    print(json.dumps(report) if arguments.json else describe(report))
    return 0
