"""Layers that treat each byte alone: tables, ADD, SUB and MUL; and those that only move bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Combine
from edgeglyph_host.compiler.fixed_point import UNCHANGED, Integers, Rescale
from edgeglyph_host.compiler.layer import Layer, Picture, Place
from edgeglyph_host.compiler.steps import (
    Job,
    Limits,
    Loop,
    Put,
    SoftmaxCall,
    Step,
    Weights,
    along_bytes,
    fill,
    pack_scales,
    pack_table,
)

UNTOUCHED = -1


def _scaling(board: Board, factors: Sequence[int], bias: int = 0, rescale: Rescale = UNCHANGED) -> Job:
    """A job that multiplies each tap's bytes by its factor."""
    matrices = np.multiply.outer(factors, np.eye(board.width, dtype=np.int64))
    scales = pack_scales(board, [bias] * board.width, [rescale] * board.width, matrices)
    return Job(0, 0, 0, (), weights=Weights.of(matrices), scales=scales)


@dataclass(eq=False, kw_only=True)
class Elementwise(Layer):
    """The last input picks the table's entry. If there is another, the lanes combine that with it."""

    table: Integers = field(repr=False)
    """For each byte from -128 up."""
    combine: Combine = Combine.ADD
    rescale: Rescale = UNCHANGED
    limits: Limits = Limits()  # noqa: RUF009 (a tuple)
    first_zero_point: int = 0
    first_sign: int = -1
    """The lanes' `high` is first_sign * (the first input - first_zero_point)."""

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        # The array packs both inputs into one sum. 256 is no int8, so the first is read several times.
        parts = [] if len(inputs) == 1 else [-128, -128] if self.first_sign < 0 else [127, 127, 2]
        factors = [*parts, 1, *[0] * (len(parts) - 1)]
        job = _scaling(board, factors, 128 - sum(parts) * self.first_zero_point, self.rescale)
        job = replace(job, table=pack_table(board, self.table), combine=self.combine, limits=self.limits)
        first, last, size = inputs[0], inputs[-1], self.output.row_bytes
        if first.pitch == last.pitch == output.pitch == size:
            bands = [(rows.start, size * len(rows), Loop())]
        elif first.pitch == last.pitch:
            bands = [(rows.start, size, Loop(len(rows), first.pitch, output.pitch))]
        else:
            bands = [(row, size, Loop()) for row in rows]
        for row, band_bytes, down in bands:
            taps = Loop(), Loop(max(len(parts), 1)), Loop(len(inputs), last.at(row) - first.at(row))
            yield from along_bytes(
                board, replace(job, input=first.at(row), output=output.at(row), taps=taps), band_bytes, down
            )


@dataclass(eq=False, kw_only=True)
class Gather(Layer):
    """Copies pixels, to pad, join, resize or broadcast."""

    source_rows: Integers = field(repr=False)
    """For each row of the output, the input's row, or UNTOUCHED. Those only lie at the ends."""
    source_columns: Integers = field(repr=False)
    channels: range
    """The output's. An input with one channel is spread over them all."""

    @classmethod
    def paste(cls, name: str, source: Picture, target: Picture, corner: Sequence[int] = (0, 0, 0)) -> "Gather":
        """`corner` is where the source's first byte goes. What falls outside the target's rows or columns is left."""
        shifted = (np.arange(target.shape[axis]) - corner[axis] for axis in range(2))
        rows, columns = (
            np.where((at >= 0) & (at < size), at, UNTOUCHED) for at, size in zip(shifted, source.shape, strict=False)
        )
        channels = range(corner[2], corner[2] + source.shape[2])
        return cls(
            name=name, inputs=[source], output=target, source_rows=rows, source_columns=columns, channels=channels
        )

    @property
    def rows(self) -> range:
        touched = np.flatnonzero(self.source_rows != UNTOUCHED)
        return range(touched[0], touched[-1] + 1)

    @property
    def writes_whole_rows(self) -> bool:
        return len(self.channels) == self.output.shape[2] and UNTOUCHED not in self.source_columns

    def input_rows(self, position: int, rows: range) -> range:
        return range(int(self.source_rows[rows[0]]), int(self.source_rows[rows[-1]]) + 1)

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        (source,) = inputs
        depth, channels = self.inputs[0].shape[2], self.output.shape[2]
        spreads = depth != len(self.channels)
        copy = _scaling(board, [1])
        if spreads:
            matrix = np.zeros((1, board.width, board.width), np.int64)
            matrix[..., 0] = 1
            copy = replace(copy, weights=Weights.of(matrix))
        columns = _progressions(self.source_columns)
        for row, source_row, down in _progressions(self.source_rows[rows.start : rows.stop]):
            down = Loop(down.length, down.input_stride * source.pitch, down.output_stride * output.pitch)
            for column, source_column, across in columns:
                target = output.at(rows.start + row, column * channels + self.channels.start)
                job = replace(copy, input=source.at(source_row, source_column * depth), output=target)
                if depth == channels and across[1:] == (1, 1):
                    yield from along_bytes(board, job, across.length * depth, down)
                    continue
                across = Loop(across.length, across.input_stride * depth, across.output_stride * channels)
                for start in range(0, len(self.channels), board.width):
                    count = min(board.width, len(self.channels) - start)
                    moved = replace(job, input=job.input + (0 if spreads else start), output=target + start)
                    yield replace(moved, channels=count, pixels=(across, down))


def _progressions(sources: Integers) -> list[tuple[int, int, Loop]]:
    """The fewest (first output, first input, loop) that cover a map, trying every short period."""
    touched = np.flatnonzero(sources != UNTOUCHED)
    best: list[tuple[int, int, Loop]] = []
    for period in range(1, min(len(touched), 16) + 1):
        if best and len(best) <= period:
            break
        found = []
        for outputs in (touched[phase::period] for phase in range(period)):
            strides, first = np.diff(sources[outputs]), 0
            for last in [*(np.flatnonzero(np.diff(strides)) + 1).tolist(), len(strides)]:
                if last > first or last == len(strides):
                    loop = Loop(last - first + 1, int(strides[first]) if last > first else 1, period)
                    found.append((int(outputs[first]), int(sources[outputs[first]]), loop))
                    first = last + 1
        best = min(best or found, found, key=len)
    return best


@dataclass(eq=False, kw_only=True)
class Fill(Layer):
    value: int

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        return fill(board, output.at(rows.start), self.output.row_bytes, self.value, Loop(len(rows), 0, output.pitch))


@dataclass(eq=False, kw_only=True)
class Constant(Layer):
    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        self.output.buffer.is_dense = self.output.buffer.stays_on_chip = True

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        yield Put(output.origin, self.data)


@dataclass(eq=False, kw_only=True)
class Softmax(Layer):
    """Its inputs are the values, as rows of one pixel, and the table of exponentials."""

    def __post_init__(self) -> None:
        self.inputs[0].buffer.is_dense = self.output.buffer.is_dense = True

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        values, table = inputs
        yield SoftmaxCall(values.at(rows.start), output.at(rows.start), len(rows), self.output.row_bytes, table.origin)
