"""`host train`."""

import argparse
import sys
from pathlib import Path

from edgeglyph.commands import positive
from edgeglyph.errors import needs_extra
from edgeglyph_host.tasks import TASK_NAMES

HELP = "train or fine-tune a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_train)
    add = parser.add_argument
    add("task", choices=TASK_NAMES, metavar="MODEL", help=", ".join(TASK_NAMES))
    add("--data", action="append", default=[], metavar="PATH", help="labelled pictures; may repeat")
    add("--from", dest="start", metavar="WEIGHTS", help="a shipped model's name, a run, or a .safetensors file")
    add("--fonts", action="append", default=[], metavar="PATH", help="for synthetic data (default: the system's)")
    add("--model", action="append", default=[], metavar="PATH", help="the exported model that this one learns from")
    add("--hold-out", action="append", default=[], metavar="GROUPS", help="writers or meters not to learn from")
    add("--network", metavar="NAME", help="for kannada: cnn, capsule, capsule-pooled or capsule-equalised")
    add("--scenes", action="append", default=[], metavar="PATH", help="for maths_symbols: pictures without writing")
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
