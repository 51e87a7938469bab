"""A compiled model, and its bytes as a flash image or an upload holds them."""

import ctypes
import hashlib
from collections.abc import Sequence

from edgeglyph.engines.fpga.protocol import MAX_MODELS, ModelEntry, TensorEntry, model_id
from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Op, Space
from edgeglyph_host.compiler import timing
from edgeglyph_host.compiler.commands import Block, Encoder, keep_weights, load, load_weights
from edgeglyph_host.compiler.graph import CompileError, read_graph
from edgeglyph_host.compiler.layer import Buffer
from edgeglyph_host.compiler.linking import Layout, balanced, choose_on_chip, ended
from edgeglyph_host.compiler.lowering import End, lower, shared_bytes
from edgeglyph_host.compiler.planning import plan_memory
from edgeglyph_host.compiler.steps import Job, Step, within_limits

ENTRY_BYTES = ctypes.sizeof(ModelEntry)
MAX_STEPS = 200_000
MAX_CYCLES = 1 << 30


class Program:
    """Raises CompileError, naming the layer, if the file cannot run on the board."""

    def __init__(self, board: Board, name: str, file: bytes) -> None:
        self.board, self.name = board, name
        self.sha256 = hashlib.sha256(file).digest()
        try:
            self.lowered = lower(read_graph(file))
            self.plan = plan_memory(board, self.lowered)
            self._encode(self._steps())
        except CompileError as error:
            raise CompileError(f"{name}: {error}") from None

    def linked(self, address: int) -> tuple[ModelEntry, bytes]:
        """Its entry, and the bytes that must lie at this accelerator address."""
        board, inside_byte, identifier = self.board, self.plan.end_byte, model_id(self.sha256)
        # What lies in the on-chip memory already needs no second copy there.
        on_chip = self._on_chip if address >> isa.SPACE_SHIFT != Space.MEMORY else [False] * len(self._blocks)
        run_address, inside, outside = Layout(board, self._blocks, on_chip, identifier).at(inside_byte, address)
        loads = [command for weights, matrix in self._kept.items() for command in load_weights(board, weights, matrix)]
        loader = ended(
            board,
            [*loads, *load(board, Op.LOAD_MEMORY, inside_byte // board.width, inside)],
            isa.Mailbox(model=identifier),
        )
        code = outside + loader
        entry = ModelEntry(
            sha256=tuple(self.sha256),
            name=self.name.encode(errors="replace")[: ModelEntry.name.size - 1].decode(errors="ignore").encode(),
            input=self._tensor_entry(self.lowered.inputs, self.lowered.input_buffer),
            output=self._tensor_entry(self.lowered.outputs, self.lowered.output_buffer),
            design=board.design,
            address=address,
            words=len(code) // board.width,
            load_address=address + len(outside) // board.width,
            run_address=run_address,
            load_cycles=round(len(loader) / board.width * timing.outside_cycles_per_word(board)),
            run_cycles=sum(self.layer_cycles.values()),
        )
        balanced(entry)
        return entry, code

    def upload(self) -> tuple[int, bytes] | None:
        """The address and bytes that an UPLOAD sends, or None if the model only fits the flash."""
        board, allowed = self.board, isa.upload_addresses(self.board)
        address = max(allowed.start, self.plan.end_byte // board.width)  # With no SDRAM it lies after the activations.
        entry, code = self.linked(address + ENTRY_BYTES // board.width)
        return (address, bytes(entry) + code) if entry.address + entry.words <= allowed.stop else None

    def _steps(self) -> list[tuple[str, list[Step]]]:
        by_layer, count, cycles = [], 0, 0
        for index, layer in enumerate(self.lowered.layers):
            steps: list[Step] = []
            for whole in self.plan.steps(index):
                cycles += timing.job_cycles(self.board, whole) if isinstance(whole, Job) else 0
                for step in (
                    within_limits(self.board, whole, self.plan.scratch_address(index))
                    if isinstance(whole, Job)
                    else [whole]
                ):
                    steps.append(step)
                    if count + len(steps) > MAX_STEPS or cycles > MAX_CYCLES:
                        limits = f"{MAX_STEPS} steps and {MAX_CYCLES} cycles"
                        raise CompileError(f"{layer.name} takes the program past its limits of {limits}")
            count += len(steps)
            by_layer.append((layer.name, steps))
        return by_layer

    def _encode(self, by_layer: Sequence[tuple[str, Sequence[Step]]]) -> None:
        board = self.board
        self._kept = keep_weights(board, [step for _, steps in by_layer for step in steps])
        encoder = Encoder(board, self._kept)
        self._blocks: list[Block] = []
        size_bytes, room_bytes = 0, board.flash_bytes - board.image_offset
        for name, steps in by_layer:
            blocks = list(encoder.blocks(name, steps))
            size_bytes += sum(4 + len(command.data) for block in blocks for command in block.commands)
            if size_bytes > room_bytes:
                raise CompileError(f"{name} takes the program to {size_bytes} bytes, and the flash has {room_bytes}")
            self._blocks += blocks
        self._on_chip = choose_on_chip(board, self._blocks, board.memory_bytes - self.plan.end_byte)
        self.layer_cycles = timing.estimate(board, self._blocks, self._on_chip)

    def _tensor_entry(self, ends: Sequence[End], buffer: Buffer) -> TensorEntry:
        size, first = shared_bytes(ends), ends[0].counts
        is_plain = len(ends) == 1 and first.shape[:1] == (1,) and len(first.shape) <= 5
        shape = first.shape[1:] if is_plain else (size,)
        return TensorEntry(size, self.plan.address(buffer), first.scale, first.zero_point, shape)


def flash_image(board: Board, programs: Sequence[Program]) -> bytes:
    """To be written at the board's image offset."""
    if len(programs) > MAX_MODELS:
        raise CompileError(f"an image holds at most {MAX_MODELS} models")
    if len({model_id(program.sha256) for program in programs}) < len(programs):
        raise CompileError("two of these models are the same file")
    directory = balanced(isa.ImageHeader(isa.IMAGE_MAGIC, board.design, len(programs)))
    start, code = len(directory) + len(programs) * ENTRY_BYTES, b""
    for program in programs:
        entry, more = program.linked(isa.image_address(board) + (start + len(code)) // board.width)
        directory, code = directory + bytes(entry), code + more
        room_bytes = board.flash_bytes - board.image_offset
        if start + len(code) > room_bytes:
            raise CompileError(
                f"{program.name} takes the image to {start + len(code)} bytes; the flash has {room_bytes}"
            )
    return directory + code
