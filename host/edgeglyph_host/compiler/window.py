"""Convolutions, fully connected layers, pooling and MEAN: a weighted window, slid over a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_host.compiler.fixed_point import Integers, Rescale
from edgeglyph_host.compiler.layer import Layer, Place
from edgeglyph_host.compiler.steps import Job, Limits, Loop, Step, Weights, fill, pack_scales

Pair = tuple[int, int]


@dataclass(eq=False, kw_only=True)
class Window(Layer):
    weights: Integers = field(repr=False)
    """(output channel, row, column, input channel of its group)"""
    biases: Integers = field(repr=False)
    rescales: Sequence[Rescale] = field(repr=False)
    limits: Limits
    padding_value: int
    """Stands for 0: it is taken from every input, unless `maximum` is set."""
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)
    """Above and to the left. The rest follows from the output's size."""
    maximum: bool = False
    region: tuple[range, range] | None = None
    """The output's rows and columns that this layer writes, if not all."""
    is_learnt: bool = False

    @property
    def rows(self) -> range:
        return self.region[0] if self.region else super().rows

    @property
    def columns(self) -> range:
        return self.region[1] if self.region else range(self.output.shape[1])

    @property
    def writes_whole_rows(self) -> bool:
        return len(self.columns) == self.output.shape[1]

    def input_rows(self, position: int, rows: range) -> range:
        return self._reach(0, rows)

    def margins(self) -> tuple[int, int, int]:
        """Rows above, rows below and bytes between rows that it reads as padding."""
        rows, columns = self._reach(0, self.rows), self._reach(1, self.columns)
        height, width, channels = self.inputs[0].shape
        return max(-rows.start, 0), max(rows.stop - height, 0), max(-columns.start, columns.stop - width, 0) * channels

    def scratch_bytes(self, board: Board) -> int:
        """A sum too long for the weight memory is worked out a pixel at a time, with all its weights for each."""
        if len(self.rows) * len(self.columns) == 1 or self.weights[0].size <= board.matrices // 2:
            return 0
        if len(self._reach(0, self.rows[:1])) * self.inputs[0].pitch > board.memory_bytes:
            return 0  # Planning refuses it, and its matrices could fill the host's memory.
        weights = [job.weights for job in self._best_jobs(board) if job.weights]
        return max((len(each.data) for each in weights if each.count > board.matrices), default=0)

    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]:
        (source,) = inputs
        yield from self._fill_margins(board, source, self._reach(0, rows))
        corner = source.at(self._reach(0, rows).start, self._reach(1, self.columns).start * self.inputs[0].shape[2])
        target = output.at(rows.start, self.columns.start * self.output.shape[2])
        down = Loop(len(rows), self.stride[0] * source.pitch, output.pitch)
        for job in self._best_jobs(board):
            yield replace(job, input=corner + job.input, output=target + job.output, pixels=(job.pixels[0], down))

    def _reach(self, axis: int, outputs: range) -> range:
        first, last = (index * self.stride[axis] - self.padding[axis] for index in (outputs[0], outputs[-1]))
        return range(first, last + (self.weights.shape[1 + axis] - 1) * self.dilation[axis] + 1)

    def _fill_margins(self, board: Board, source: Place, rows: range) -> Iterator[Job]:
        picture, value = self.inputs[0], self.padding_value
        gap = self.margins()[2] and picture.buffer.gap_bytes
        first, stop = (min(max(edge, rows.start), rows.stop) for edge in (0, picture.shape[0]))
        start = source.at(rows.start) - (gap if self._reach(1, self.columns).start < 0 else 0)
        yield from fill(board, start, source.at(first) - start, value)
        yield from fill(board, source.at(first, picture.row_bytes), gap, value, Loop(stop - first, 0, source.pitch))
        yield from fill(board, source.at(stop), (rows.stop - stop) * source.pitch, value)

    def _best_jobs(self, board: Board) -> list[Job]:
        """With few channels, several neighbouring pixels make one word of output."""
        channels = self.output.shape[2]
        may_fold = channels % board.width and not self.maximum
        folds = [1, *(fold for fold in (2, 4, 8, 16) if may_fold and fold * channels <= 3 * board.width)]

        def cycles(jobs: list[Job]) -> int:
            each = (max(job.tap_count, isa.BEATS * board.passes) * job.pixel_count * len(self.rows) for job in jobs)
            return sum(each) + sum(len(job.weights.data) // board.width + 100 for job in jobs if job.weights)

        return min((self._jobs(board, fold) for fold in folds if len(self.columns) % fold == 0), key=cycles)

    def _jobs(self, board: Board, fold: int) -> list[Job]:
        """For one row of output, with addresses counted from its first window and its first pixel."""
        depth, channels = self.inputs[0].shape[2], self.output.shape[2]
        across = Loop(len(self.columns) // fold, fold * self.stride[1] * depth, fold * channels)
        biases = self.biases - (0 if self.maximum else self.padding_value) * self.weights.sum(axis=(1, 2, 3))
        jobs = []
        for start in range(0, fold * channels, board.width):
            pixels, outputs = np.divmod(np.arange(start, min(start + board.width, fold * channels)), channels)
            offset, taps, matrices = self._matrices(board, pixels, outputs)
            scales = pack_scales(board, biases[outputs], [self.rescales[output] for output in outputs], matrices)
            job = Job(offset, start, len(outputs), (across, Loop()), taps, Weights.of(matrices), scales)
            jobs.append(replace(job, limits=self.limits, maximum=self.maximum))
        return jobs

    def _matrices(self, board: Board, pixels: Integers, outputs: Integers) -> tuple[int, tuple[Loop, ...], Integers]:
        """The input's offset, the loops over taps, and a matrix for each tap, that give these outputs."""
        channels, height, width, group_depth = self.weights.shape
        picture, word = self.inputs[0], board.width
        depth = picture.shape[2]
        starts = pixels * self.stride[1] * depth + outputs // (channels * group_depth // depth) * group_depth
        offset, tap_stride = int(starts.min()), self.dilation[1] * depth
        span = int(starts.max()) - offset + group_depth
        # A row of the window is read either tap by tap or as one run of bytes, whichever takes fewer words.
        words_apart, words_together = -(-span // word), -(-(span + (width - 1) * tap_stride) // word)
        is_apart = self.maximum or width * words_apart <= words_together
        tap_bytes = words_apart * word if is_apart else tap_stride
        dense = np.zeros((word, height, (width * words_apart if is_apart else words_together) * word), np.int64)
        places = np.arange(width)[:, None] * tap_bytes + np.arange(group_depth)
        for row, (start, output) in enumerate(zip(starts, outputs, strict=True)):
            dense[row][:, places + start - offset] = self.weights[output]
        across = (
            (Loop(words_apart, word), Loop(width, tap_stride)) if is_apart else (Loop(words_together, word), Loop())
        )
        taps = *across, Loop(height, self.dilation[0] * picture.pitch)
        return offset, taps, dense.reshape(word, -1, word).transpose(1, 0, 2)
