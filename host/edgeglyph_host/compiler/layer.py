"""The compiler's own layers work on pictures of (rows, columns, channels), a band of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgeglyph.engines.fpga.protocol import ALIGNMENT_BYTES
from edgeglyph_gateware.boards import Board
from edgeglyph_host.compiler.steps import Step

Shape = tuple[int, int, int]


def aligned(size_bytes: int) -> int:
    return -(-size_bytes // ALIGNMENT_BYTES) * ALIGNMENT_BYTES


@dataclass(eq=False)
class Buffer:
    """Where a tensor lives. Windows read their padding from its margins, which they fill just before."""

    rows: int
    row_bytes: int
    is_dense: bool = False
    """Something sees it in another shape, or as plain bytes, so it can have no margins."""
    stays_on_chip: bool = False
    rows_above: int = 0
    rows_below: int = 0
    gap_bytes: int = 0
    """Between rows: one's right margin and the next one's left."""

    @property
    def origin(self) -> int:
        return self.gap_bytes + self.rows_above * (self.row_bytes + self.gap_bytes)

    @property
    def size_bytes(self) -> int:
        return self.origin + (self.rows + self.rows_below) * (self.row_bytes + self.gap_bytes)


@dataclass(frozen=True)
class Picture:
    buffer: Buffer
    shape: Shape
    offset: int = 0
    """Where it starts in a buffer that it shares."""

    @classmethod
    def new(cls, shape: Shape) -> "Picture":
        return cls(Buffer(shape[0], shape[1] * shape[2]), shape)

    @property
    def row_bytes(self) -> int:
        return self.shape[1] * self.shape[2]

    @property
    def origin(self) -> int:
        return self.buffer.origin + self.offset

    @property
    def pitch(self) -> int:
        return self.row_bytes + self.buffer.gap_bytes

    def seen_as(self, shape: Shape) -> "Picture":
        if shape[0] * shape[1] * shape[2] != self.shape[0] * self.row_bytes:
            raise ValueError(f"{self.shape} cannot become {shape}")
        self.buffer.is_dense |= shape[0] != self.buffer.rows
        return Picture(self.buffer, shape)

    def span(self, rows: range) -> range:
        """The buffer's bytes that hold these rows and the gaps on both sides of them."""
        start = self.origin + rows.start * self.pitch
        return range(start - self.buffer.gap_bytes, start + len(rows) * self.pitch)


class Place(NamedTuple):
    """A picture on the chip. With only a band of it there, `origin` is where row 0 would be."""

    origin: int
    pitch: int

    def at(self, row: int, byte: int = 0) -> int:
        return self.origin + row * self.pitch + byte


@dataclass(eq=False, kw_only=True)
class Layer(ABC):
    name: str
    inputs: list[Picture]
    output: Picture

    @property
    def rows(self) -> range:
        """Those of the output that it writes."""
        return range(self.output.shape[0])

    @property
    def writes_whole_rows(self) -> bool:
        return True

    def input_rows(self, position: int, rows: range) -> range:
        return rows

    def scratch_bytes(self, board: Board) -> int:
        """On-chip room for weights that it must load again and again."""
        return 0

    @abstractmethod
    def steps(self, board: Board, inputs: Sequence[Place], output: Place, rows: range) -> Iterator[Step]: ...
