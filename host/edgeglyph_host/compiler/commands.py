"""From steps to the accelerator's commands, in blocks that can each be placed on the chip or off it."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Op, Space
from edgeglyph_host.compiler.steps import Job, Move, Put, SoftmaxCall, Step, Weights


@dataclass(frozen=True)
class Command:
    op: Op
    value: int = 0
    data: bytes = field(default=b"", repr=False)
    """Whole words."""
    job: Job | None = field(default=None, repr=False)
    """What a RUN starts."""


@dataclass
class Block:
    layer: str
    commands: list[Command] = field(default_factory=list)
    softmax: SoftmaxCall | None = None
    """The accelerator stops after this block, for the CPU to do this."""


def load(board: Board, op: Op, destination: int, data: bytes) -> Iterator[Command]:
    data += bytes(-len(data) % board.width)
    for start in range(0, len(data) // board.width, isa.MAX_TRANSFER_WORDS):
        part = data[start * board.width :][: isa.MAX_TRANSFER_WORDS * board.width]
        yield Command(
            op, isa.TRANSFER.pack(destination=destination + start, more_words=len(part) // board.width - 1), part
        )


def load_weights(board: Board, weights: Weights, matrix: int) -> Iterator[Command]:
    op = Op.LOAD_DIAGONALS if weights.diagonal else Op.LOAD_WEIGHTS
    for start in range(0, weights.count, isa.MAX_TRANSFER_WORDS // board.width):
        count = min(weights.count - start, isa.MAX_TRANSFER_WORDS // board.width)
        part = weights.part(start, count)
        (command,) = load(board, op, (matrix + start) * board.width, part.data)
        if part.held_at is not None:
            yield Command(Op.FROM, isa.address(Space.MEMORY, part.held_at // board.width))
        yield command if part.held_at is None else Command(op, command.value)


def keep_weights(board: Board, steps: Sequence[Step]) -> dict[Weights, int]:
    """The matrices that stay in the array's memory between runs, in the room that passing ones do not need."""
    uses = collections.Counter(step.weights for step in steps if isinstance(step, Job) and step.weights)
    if any(weights.held_at is not None for weights in uses):
        return {}
    has_room = sum(weights.count for weights in uses) <= board.matrices
    free_from = 0 if has_room else min(board.matrices, 2 * max(weights.count for weights in uses))
    kept, top = {}, board.matrices
    for weights in sorted(uses, key=lambda weights: -uses[weights] * len(weights.data) / weights.count):
        if top - weights.count >= free_from:
            kept[weights] = top = top - weights.count
    return kept


class Encoder:
    """Remembers what the accelerator holds, and sends only what changes."""

    def __init__(self, board: Board, kept: dict[Weights, int]) -> None:
        self._board, self._kept = board, kept
        self._passing_room = min(kept.values(), default=board.matrices)
        self._registers: dict[Op, int] = {}
        self._passing: tuple[Weights | None, range] = None, range(0)
        self._scales, self._slot = b"", 0
        self._table = b""

    def blocks(self, layer: str, steps: Iterable[Step]) -> Iterator[Block]:
        for step in steps:
            match step:
                case Job():
                    yield Block(layer, list(self._job(step)))
                case Put():
                    yield Block(
                        layer, list(load(self._board, Op.LOAD_MEMORY, step.address // self._board.width, step.data))
                    )
                case Move():
                    yield Block(layer, list(self._move(step)))
                case SoftmaxCall():
                    yield Block(layer, softmax=step)

    def _move(self, move: Move) -> Iterator[Command]:
        on_chip, in_sdram, words = (size // self._board.width for size in (move.on_chip, move.in_sdram, move.size))
        if move.stores:
            yield Command(Op.STORE_AT, in_sdram)
        for start in range(0, words, isa.MAX_TRANSFER_WORDS):
            space, source = (Space.MEMORY, on_chip) if move.stores else (Space.SDRAM, in_sdram)
            value = isa.TRANSFER.pack(
                destination=on_chip + start, more_words=min(words - start, isa.MAX_TRANSFER_WORDS) - 1
            )
            yield Command(Op.FROM, isa.address(space, source + start))
            yield Command(Op.STORE if move.stores else Op.LOAD_MEMORY, value)

    def _job(self, job: Job) -> Iterator[Command]:
        """Its loads come first, so that they overlap the job before."""
        if job.scales and job.scales != self._scales:
            self._scales, self._slot = job.scales, 1 - self._slot
            yield from load(self._board, Op.LOAD_SCALES, self._slot * isa.SLOT_WORDS, job.scales)
        if job.weights and job.weights not in self._kept and job.weights != self._passing[0]:
            yield from self._bring(job.weights)
        if job.table and job.table != self._table:
            self._table = job.table
            yield from load(self._board, Op.LOAD_TABLE, 0, job.table)
        for op, value in self._settings(job).items():
            if self._registers.get(op) != value:
                self._registers[op] = value
                yield Command(op, value)
        if job.weights:
            yield Command(Op.INPUT, job.input % self._board.memory_bytes)
        yield Command(Op.OUTPUT, job.output)
        run = isa.RUN.pack(
            matrix=self._kept.get(job.weights, self._passing[1].start) if job.weights else 0,
            slot=self._slot,
            last_channel=job.channels - 1,
            one_matrix=job.weights is None or job.weights.count == 1,
            carries_on=job.carries_on,
            unfinished=job.unfinished,
            maximum=job.maximum,
            combine=job.combine,
        )
        yield Command(Op.RUN, run, job=job)

    def _bring(self, weights: Weights) -> Iterator[Command]:
        """At the other end of the room from the matrices that may be in use."""
        in_use = self._passing[1]
        start = 0 if in_use.start else self._passing_room - weights.count
        if start < in_use.stop and in_use.start < start + weights.count:
            yield Command(Op.WAIT)
        self._passing = weights, range(start, start + weights.count)
        yield from load_weights(self._board, weights, start)

    def _settings(self, job: Job) -> dict[Op, int]:
        """A loop's step is its stride less what the loops inside it have added. A loop that runs once needs none."""
        loops = *job.taps, *job.pixels
        settings = {op: loop.length - 1 for op, loop in zip(isa.COUNTS, loops, strict=True)}
        added = 0
        for op, loop in zip((None, *isa.STEPS), loops, strict=True):
            if op and loop.length > 1 and job.weights:
                settings[op] = (loop.input_stride - added) % self._board.memory_bytes
            added += (loop.length - 1) * loop.input_stride
        across, down = job.pixels
        if across.length > 1:
            settings[Op.OUTPUT_COLUMN_STEP] = across.output_stride
        if down.length > 1:
            step = down.output_stride - (across.length - 1) * across.output_stride
            settings[Op.OUTPUT_ROW_STEP] = step % self._board.memory_bytes
        return settings | {Op.LIMITS: isa.LIMITS.pack(**job.limits._asdict())}
