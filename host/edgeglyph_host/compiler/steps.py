"""What layers ask of the accelerator, before it is encoded."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Combine
from edgeglyph_host.compiler.fixed_point import ONE, Integers, Rescale


class Loop(NamedTuple):
    length: int = 1
    input_stride: int = 0
    output_stride: int = 0


class Limits(NamedTuple):
    zero_point: int = 0
    lowest: int = -128
    highest: int = 127


@dataclass(frozen=True)
class Weights:
    """Matrices as the accelerator loads them. Equal ones compare equal, so none is loaded twice running."""

    data: bytes = field(repr=False)
    count: int
    diagonal: bool
    held_at: int | None = None
    """Their address, if they are in the on-chip memory and not in the program."""

    @classmethod
    def of(cls, matrices: Integers) -> Self:
        """`matrices` are (tap, output channel, input byte). If all are the same, one is kept."""
        if (matrices == matrices[0]).all():
            matrices = matrices[:1]
        diagonals = matrices.diagonal(axis1=1, axis2=2)
        is_diagonal = bool(np.count_nonzero(diagonals) == np.count_nonzero(matrices))
        return cls((diagonals if is_diagonal else matrices).astype(np.int8).tobytes(), len(matrices), is_diagonal)

    def part(self, start: int, count: int) -> "Weights":
        each_bytes = len(self.data) // self.count
        if self.count == 1:
            return self
        held_at = None if self.held_at is None else self.held_at + start * each_bytes
        return Weights(self.data[start * each_bytes : (start + count) * each_bytes], count, self.diagonal, held_at)


@dataclass(frozen=True)
class Job:
    input: int
    output: int
    channels: int
    pixels: tuple[Loop, ...]
    """Columns, then rows."""
    taps: tuple[Loop, ...] = (Loop(), Loop(), Loop())
    """Words, taps, then rows of taps."""
    weights: Weights | None = None
    scales: bytes = field(default=b"", repr=False)
    table: bytes = field(default=b"", repr=False)
    limits: Limits = Limits()  # noqa: RUF009 (a tuple)
    combine: Combine = Combine.NONE
    maximum: bool = False
    carries_on: bool = False
    unfinished: bool = False

    @property
    def tap_count(self) -> int:
        return math.prod(loop.length for loop in self.taps)

    @property
    def pixel_count(self) -> int:
        return math.prod(loop.length for loop in self.pixels)


@dataclass(frozen=True)
class Move:
    """Words between the on-chip memory and the SDRAM. All three are in bytes."""

    on_chip: int
    in_sdram: int
    size: int
    stores: bool


@dataclass(frozen=True)
class Put:
    address: int
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class SoftmaxCall:
    input: int
    output: int
    rows: int
    depth: int
    exponentials: int


Step = Job | Move | Put | SoftmaxCall


def pack_scales(board: Board, biases: Sequence[int], rescales: Sequence[Rescale], matrices: Integers) -> bytes:
    """`matrices` are those of every tap. Channels past the given ones are never written."""
    table = np.zeros((3, board.width), np.int64)
    for channel, (bias, rescale) in enumerate(zip(biases, rescales, strict=True)):
        nudges = rescale.rounds_twice and rescale.shift < 0
        multiplier, shift = rescale.multiplier, 31 - rescale.shift - isa.LEAST_SHIFT
        if shift < 0:  # If the multiplier has no room to make up for it, every sum but 0 saturates anyway.
            multiplier, shift = min(multiplier << -shift, ONE), 0
        table[:, channel] = bias, multiplier | nudges << isa.NUDGE_BIT, shift
    if board.pairs_products:
        table[0] -= (matrices[..., ::2] * matrices[..., 1::2]).sum(axis=(0, 2))
    return table.astype("<u4").tobytes()


def pack_table(board: Board, entries: Integers) -> bytes:
    return np.repeat(entries, board.lanes).astype("<i4").tobytes()


def along_bytes(board: Board, job: Job, size: int, rows: Loop) -> Iterator[Job]:
    """`job` for each word of rows of `size` bytes."""
    words, rest = divmod(size, board.width)
    if words:
        yield replace(job, channels=board.width, pixels=(Loop(words, board.width, board.width), rows))
    if rest:
        done = size - rest
        yield replace(job, input=job.input + done, output=job.output + done, channels=rest, pixels=(Loop(), rows))


def fill(board: Board, address: int, size: int, value: int, rows: Loop = Loop()) -> Iterator[Job]:  # noqa: B008
    """Limits that meet leave one possible result, so this needs no weights."""
    if size > 0 and rows.length > 0:
        yield from along_bytes(board, Job(0, address, 0, (Loop(), rows), limits=Limits(0, value, value)), size, rows)


def within_limits(board: Board, job: Job, scratch_address: int | None) -> Iterator[Job | Put]:
    """The same work in jobs whose loops fit the accelerator's counters, and whose weights fit its memory."""
    longest = [1 << bits for bits in isa.COUNT_BITS]
    tap_limits, pixel_limits = longest[: isa.REDUCTION_LOOPS], longest[isa.REDUCTION_LOOPS :]
    room = board.matrices if job.weights and job.weights.count > 1 else job.tap_count
    if job.tap_count > room or any(loop.length > limit for loop, limit in zip(job.taps, tap_limits, strict=True)):
        room = min(room, board.matrices // 2) if job.tap_count > room else room  # The next part loads meanwhile.
        for index, loop in enumerate(job.taps):
            tap_limits[index] = min(tap_limits[index], room)
            room = room // loop.length if loop.length <= tap_limits[index] else 1
        pixel_limits = [1, 1]  # The accumulators hold one pixel's sums.
        if job.weights and job.weights.count > board.matrices and scratch_address is not None:
            yield Put(scratch_address, job.weights.data)
            job = replace(job, weights=replace(job.weights, held_at=scratch_address))
    parts, done = [], 0
    for taps, input_offset, _ in _cut(job.taps, tap_limits):
        count = math.prod(loop.length for loop in taps)
        part = replace(
            job, input=job.input + input_offset, taps=taps, weights=job.weights and job.weights.part(done, count)
        )
        parts.append(replace(part, carries_on=done > 0, unfinished=done + count < job.tap_count))
        done += count
    for pixels, input_offset, output_offset in _cut(job.pixels, pixel_limits):
        for part in parts:
            yield replace(part, input=part.input + input_offset, output=part.output + output_offset, pixels=pixels)


def _cut(loops: Sequence[Loop], limits: Sequence[int]) -> Iterator[tuple[tuple[Loop, ...], int, int]]:
    """Pieces of a loop nest, in its order, with their input and output offsets."""
    starts = [range(0, loop.length, limit) for loop, limit in zip(loops, limits, strict=True)]
    for outermost_first in itertools.product(*reversed(starts)):
        pieces = list(zip(loops, limits, reversed(outermost_first), strict=True))
        yield (
            tuple(loop._replace(length=min(limit, loop.length - start)) for loop, limit, start in pieces),
            sum(loop.input_stride * start for loop, _, start in pieces),
            sum(loop.output_stride * start for loop, _, start in pieces),
        )
