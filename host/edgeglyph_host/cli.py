"""The `host` command. Each subcommand imports what it needs, so that only training needs torch."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from edgeglyph.commands import add_plate_options, plate_reader_from, positive, run_command
from edgeglyph_host.errors import needs_extra
from edgeglyph_host.evaluation.conditions import CONDITIONS
from edgeglyph_host.tasks import TASK_NAMES


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("host", description="Train, score and export edgeglyph's models.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_train(commands.add_parser("train", help="train or fine-tune a model"))
    _add_eval(commands.add_parser("eval", help="score the int8 path on labelled pictures"))
    _add_export(commands.add_parser("export", help="write int8 models with their cards"))
    _add_bench(commands.add_parser("bench", help="time edgeglyph beside its peers"))
    return run_command(parser, argv)


def _add_train(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_train)
    add = parser.add_argument
    add("task", choices=TASK_NAMES, metavar="MODEL", help=", ".join(TASK_NAMES))
    add("--data", action="append", default=[], metavar="PATH", help="labelled pictures; may repeat")
    add("--from", dest="start", metavar="WEIGHTS", help="a shipped model's name, a run, or a .safetensors file")
    add("--fonts", action="append", default=[], metavar="PATH", help="for synthetic plates (default: the system's)")
    add("--model", action="append", default=[], metavar="PATH", help="exported networks that plate_judge judges")
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one in runs/)")
    add("--resume", action="store_true", help="go on from the run's checkpoint")
    add("--steps", type=positive(int, or_zero=True))
    add("--batch-size", type=positive(int))
    add("--learning-rate", type=positive(float))
    add("--blend", type=positive(float), metavar="SHARE", help="mix this share of the --from weights into the result")
    add("--seed", type=positive(int, or_zero=True))
    add("--device", choices=("cpu", "cuda"), help="default: the GPU if there is one")
    add("--threads", type=positive(int), metavar="N")


def _train(arguments: argparse.Namespace) -> int:
    with needs_extra("train"):
        from edgeglyph_host.training import runs
        from edgeglyph_host.training.options import Options, run_folder

    given = {name: getattr(arguments, name) for name in Options.__dataclass_fields__}
    options = Options(**given)
    folder = run_folder(options.task, arguments.out, resume=arguments.resume)
    if arguments.resume:
        options = options.over_saved(folder)
    try:
        scores = runs.run(options, folder, arguments.device, arguments.threads)
    except KeyboardInterrupt:
        print(f"stopped; go on with: host train {options.task} --resume --out {folder}", file=sys.stderr)
        raise
    for name, score in scores.items():
        print(f"{name}: {score}")
    print(f"saved in {folder}; next: host export --target pi --model {folder}")
    return 0


def _add_eval(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_eval)
    add = parser.add_argument
    add("subject", metavar="MODEL", help="plates for the shipped models, or an exported model's folder")
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labelled pictures; may repeat")
    add("--condition", choices=CONDITIONS, default="plain", help="spoil each picture first")
    add("--half", choices=("even", "odd"), help="score only these lines of the labels, counted from 0")
    add("--out", type=Path, default=Path("misses"), metavar="DIR", help="for the contact sheets (default: misses)")
    add("--json", action="store_true", help="print one JSON line for each data set")
    add_plate_options(parser)


def _eval(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.evaluation.contact_sheet import write_contact_sheet
        from edgeglyph_host.evaluation.plates import describe, evaluate, summarise
        from edgeglyph_host.labels import load_dataset

    if arguments.subject != "plates":
        arguments.model.append(arguments.subject)
    reader = plate_reader_from(arguments)
    for path in arguments.data:
        dataset = load_dataset(path)
        print(dataset.describe(), file=sys.stderr)
        outcomes = evaluate(reader, dataset, arguments.condition, arguments.half)
        summary = {"data": dataset.name, "condition": arguments.condition, **summarise(outcomes, reader)}
        sheet = write_contact_sheet(outcomes, arguments.out, f"{Path(dataset.name).stem}-{arguments.condition}")
        summary["contact_sheet"] = sheet and str(sheet)
        print(json.dumps(summary) if arguments.json else describe(summary), flush=True)
    return 0


def _add_export(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_export)
    add = parser.add_argument
    add("--target", choices=("pi",), required=True)
    add("--model", action="append", default=[], metavar="NAME_OR_FILE", help="a run or a name (default: all shipped)")
    add("--out", type=Path, metavar="DIR", help="default: export/TARGET")


def _export(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.export import export_for_pi

    out = arguments.out or Path("export", arguments.target)
    for folder in export_for_pi(arguments.model, out):
        print(f"wrote {folder}")
    print(f"use with: edgeglyph plates --model {out} PHOTO")
    return 0


def _add_bench(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_bench)
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="labelled photos, whose 720p ones are timed (default: drawn ones)")
    add("--rounds", type=positive(int), default=5, help="passes over the frames (default: 5)")
    add("--json", action="store_true")
    add_plate_options(parser)


def _bench(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.bench.plates import describe, run_bench

    report = run_bench(plate_reader_from(arguments), arguments.data, arguments.rounds, arguments.threads)
    print(json.dumps(report) if arguments.json else describe(report))
    return 0
