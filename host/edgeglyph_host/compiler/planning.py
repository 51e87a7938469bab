"""Finds each buffer a place. What does not fit on the chip lives in the SDRAM, and passes through in bands of rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edgeglyph.engines.fpga.protocol import ALIGNMENT_BYTES
from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import SPILL_AREA, Space
from edgeglyph_host.compiler.graph import CompileError
from edgeglyph_host.compiler.layer import Buffer, Layer, Picture, Place, aligned
from edgeglyph_host.compiler.lowering import Lowered
from edgeglyph_host.compiler.steps import Move, Step

Lives = dict[Buffer, range]
"""The layers during which each buffer holds something."""
Addresses = dict[Buffer, range]


@dataclass(frozen=True)
class Plan:
    board: Board
    layers: Sequence[Layer]
    lives: Lives
    on_chip: Addresses
    spilled: Addresses
    scratch: dict[int, Buffer]
    """By layer."""

    @property
    def end_byte(self) -> int:
        """The memory from here on is free for the program."""
        if self.spilled:
            return self.board.memory_bytes
        return max(place.stop for place in self.on_chip.values())

    def address(self, buffer: Buffer) -> int:
        space, places = (Space.SDRAM, self.spilled) if buffer in self.spilled else (Space.MEMORY, self.on_chip)
        return isa.address(space, places[buffer].start // self.board.width)

    def steps(self, index: int) -> Iterator[Step]:
        layer, room = self.layers[index], self.room(index)
        band_rows = len(layer.rows)
        while self.staging_bytes(layer, band_rows) > len(room):
            band_rows = min(band_rows - 1, band_rows * len(room) // self.staging_bytes(layer, band_rows) + 1)
        for start in range(0, len(layer.rows), band_rows):
            yield from self._band(layer, layer.rows[start : start + band_rows], room.start)

    def scratch_address(self, index: int) -> int | None:
        return self.on_chip[self.scratch[index]].start if index in self.scratch else None

    def room(self, index: int) -> range:
        """The longest stretch of the on-chip memory that is free during a layer."""
        taken = [place for buffer, place in self.on_chip.items() if index in self.lives[buffer]]
        return max(_gaps(taken, range(isa.MODEL_ADDRESS, self.board.memory_bytes)), key=len)

    def staging_bytes(self, layer: Layer, band_rows: int) -> int:
        if not any(picture.buffer in self.spilled for picture in (*layer.inputs, layer.output)):
            return 0
        bands = (layer.rows[start : start + band_rows] for start in range(0, len(layer.rows), band_rows))
        return max(sum(len(span) for _, span in self._spans(layer, rows)) for rows in bands)

    def _spans(self, layer: Layer, rows: range) -> Iterator[tuple[Picture, range]]:
        """For each input and then the output, the whole words of it that must be brought on chip."""
        needs = [(picture, layer.input_rows(position, rows)) for position, picture in enumerate(layer.inputs)]
        for picture, picture_rows in [*needs, (layer.output, rows)]:
            span = picture.span(picture_rows) if picture.buffer in self.spilled else range(0)
            yield picture, range(span.start - span.start % ALIGNMENT_BYTES, aligned(span.stop))

    def _band(self, layer: Layer, rows: range, free_byte: int) -> Iterator[Step]:
        places, moves = [], []
        for picture, span in self._spans(layer, rows):
            start = free_byte - span.start if span else self.on_chip[picture.buffer].start
            places.append(Place(start + picture.origin, picture.pitch))
            in_sdram = self.spilled[picture.buffer].start + span.start if span else 0
            moves.append(Move(free_byte, in_sdram, len(span), stores=False))
            free_byte += len(span)
        *loads, output = moves
        yield from (load for load in loads if load.size)
        if output.size and layer.writes_whole_rows:  # Its first and last words may hold a neighbour's bytes.
            for offset in {0, output.size - ALIGNMENT_BYTES}:
                yield Move(output.on_chip + offset, output.in_sdram + offset, ALIGNMENT_BYTES, stores=False)
        elif output.size:
            yield output
        yield from layer.steps(self.board, places[:-1], places[-1], rows)
        if output.size:
            yield Move(output.on_chip, output.in_sdram, output.size, stores=True)


def plan_memory(board: Board, lowered: Lowered) -> Plan:
    sizes = enumerate(layer.scratch_bytes(board) for layer in lowered.layers)
    scratch = {index: Buffer(1, size, stays_on_chip=True) for index, size in sizes if size}
    lives = _lives(lowered) | {buffer: range(index, index + 1) for index, buffer in scratch.items()}
    memory = range(isa.MODEL_ADDRESS, board.memory_bytes)
    movable = [buffer for buffer in lives if board.sdram_bytes and not buffer.stays_on_chip]
    spilled = {buffer: lives[buffer] for buffer in movable if buffer.size_bytes > len(memory)}
    while True:
        on_chip = _pack({buffer: life for buffer, life in lives.items() if buffer not in spilled}, memory)
        plan = Plan(board, lowered.layers, lives, on_chip, _pack(spilled, SPILL_AREA), scratch)
        index, needed_bytes = _worst_layer(plan)
        movable = [buffer for buffer in on_chip if index in lives[buffer] and not buffer.stays_on_chip]
        if index < 0:
            break
        if not (board.sdram_bytes and movable):
            name = lowered.layers[index].name if lowered.layers else "the input"
            raise CompileError(f"{name} needs {needed_bytes} bytes on the chip, and the {board.name} has {len(memory)}")
        largest = max(movable, key=lambda buffer: buffer.size_bytes)
        spilled[largest] = lives[largest]
    for buffer, place in plan.spilled.items():
        if place.stop > SPILL_AREA.stop:
            name, needed_bytes = lowered.layers[lives[buffer].start].name, place.stop - SPILL_AREA.start
            raise CompileError(
                f"{name} needs {needed_bytes} bytes of SDRAM, and the {board.name} has {len(SPILL_AREA)}"
            )
    return plan


def _worst_layer(plan: Plan) -> tuple[int, int]:
    """A layer that is short of room, or -1, and the bytes that it needs. Very thin bands count as short."""
    size_bytes = plan.board.memory_bytes
    buffer, highest = max(plan.on_chip.items(), key=lambda item: item[1].stop, default=(None, range(0)))
    if buffer and highest.stop > size_bytes:
        index = max(plan.lives[buffer], key=lambda index: _live_bytes(plan, index))
        return index, highest.stop - isa.MODEL_ADDRESS
    for index, layer in enumerate(plan.layers if plan.spilled else ()):
        least, room = plan.staging_bytes(layer, 1), len(plan.room(index))
        can_improve = any(index in plan.lives[buffer] and not buffer.stays_on_chip for buffer in plan.on_chip)
        if room < least or (can_improve and room < min(plan.staging_bytes(layer, len(layer.rows)), size_bytes // 8)):
            return index, least + _live_bytes(plan, index)
    return -1, 0


def _live_bytes(plan: Plan, index: int) -> int:
    return sum(len(place) for buffer, place in plan.on_chip.items() if index in plan.lives[buffer])


def _lives(lowered: Lowered) -> Lives:
    uses = [(0, lowered.input_buffer)]
    for index, layer in enumerate(lowered.layers):
        uses += [(index, picture.buffer) for picture in (*layer.inputs, layer.output)]
    lives: Lives = {}
    for index, buffer in [*uses, (max(len(lowered.layers) - 1, 0), lowered.output_buffer)]:
        lives[buffer] = range(lives[buffer].start if buffer in lives else index, index + 1)
    return lives


def _pack(lives: Lives, area: range) -> Addresses:
    """Each buffer at the lowest address that is free all its life, in the order that ends lowest. It may overrun."""

    def in_order(buffers: list[Buffer]) -> Addresses:
        places: Addresses = {}
        living: dict[int, list[range]] = defaultdict(list)
        born: dict[int, list[range]] = defaultdict(list)
        for buffer in buffers:
            life, size = lives[buffer], aligned(buffer.size_bytes)
            taken = living[life.start] + [place for index in life[1:] for place in born[index]]
            start = next(gap.start for gap in _gaps(taken, range(area.start, 1 << 60)) if len(gap) >= size)
            place = places[buffer] = range(start, start + size)
            born[life.start].append(place)
            for index in life:
                living[index].append(place)
        return places

    by_size = sorted(lives, key=lambda buffer: -buffer.size_bytes)
    by_area = sorted(lives, key=lambda buffer: -buffer.size_bytes * len(lives[buffer]))
    # In a chain of layers, every other buffer can have the lowest address.
    by_turns = (sorted(lives, key=lambda buffer: (lives[buffer].start + first) % 2) for first in (0, 1))
    orders = map(in_order, (by_size, by_area, *by_turns))
    return min(orders, key=lambda places: max((place.stop for place in places.values()), default=0))


def _gaps(taken: Sequence[range], area: range) -> Iterator[range]:
    start = area.start
    for place in sorted(taken, key=lambda place: place.start):
        yield range(start, place.start)
        start = max(start, place.stop)
    yield range(start, area.stop)
