"""An estimate of a program's cycles, for the report, the time-outs and the choice of what stays on the chip."""

import collections
from collections.abc import Sequence

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Op
from edgeglyph_host.compiler.commands import Block
from edgeglyph_host.compiler.steps import Job, SoftmaxCall

# Fitted to the simulator. A test keeps the totals within a few percent of it.
_DRAIN_CYCLES = {"ice40": 30, "ecp5": 32}
_FETCH_CYCLES = {"ice40": 6, "ecp5": 7}
_SEEK_CYCLES = {"ice40": 50, "ecp5": 25}
_CPU_CYCLES = {"serv": (3250, 5300, 2000), "vexriscv": (265, 470, 260)}
"""To start and end a program, for a row of SOFTMAX, and for each of its values."""
_SDRAM_BYTES_PER_CYCLE = 1.85


def outside_cycles_per_word(board: Board) -> float:
    return board.width / _SDRAM_BYTES_PER_CYCLE if board.sdram_bytes else 8 * board.width / board.flash_lines + 1


def job_cycles(board: Board, job: Job) -> int:
    return job.pixel_count * max(job.tap_count + board.single_port, isa.BEATS * board.passes)


def estimate(board: Board, blocks: Sequence[Block], on_chip: Sequence[bool]) -> dict[str, int]:
    """By layer. Loading a layer's first weights counts for it only as far as it is not hidden."""
    cycles: dict[str, float] = collections.defaultdict(float)
    # When the sequencer is free, when the engine stops reading the memory, and when it has finished.
    now = reads_until = busy_until = counted = 0.0
    was_on_chip, free_lanes = True, 0
    for block, is_on_chip in zip(blocks, on_chip, strict=True):
        per_word = 1 if is_on_chip else outside_cycles_per_word(board)
        if is_on_chip != was_on_chip:
            now += _FETCH_CYCLES[board.family] + (0 if is_on_chip else _SEEK_CYCLES[board.family])
        was_on_chip = is_on_chip
        for command in block.commands:
            if not free_lanes:
                now = (
                    max(now, reads_until) + _FETCH_CYCLES[board.family] - 1
                    if is_on_chip
                    else now + _outside_fetch(board)
                )
                free_lanes = board.lanes
            now = 1 + (max(now, busy_until) if command.op >= Op.WAIT else now)
            free_lanes -= 1
            if command.op in isa.TRANSFERS:
                words, free_lanes = isa.TRANSFER.unpack(command.value)["more_words"] + 1, 0
                if command.data:
                    now = (max(now, reads_until) if is_on_chip else now) + words * max(
                        per_word, _stall(board, command.op)
                    )
                elif command.op in (Op.LOAD_WEIGHTS, Op.LOAD_DIAGONALS):  # From the scratch room.
                    now = max(now, reads_until) + words + _FETCH_CYCLES[board.family]
                    now += 0 if is_on_chip else _SEEK_CYCLES[board.family]
                else:
                    now += words * outside_cycles_per_word(board) + 2 * _SEEK_CYCLES[board.family]
            elif command.job:
                work = job_cycles(board, command.job)
                has_gaps = command.job.tap_count + board.single_port < isa.BEATS * board.passes
                reads_until, busy_until = now + (0 if has_gaps else work), now + work + _DRAIN_CYCLES[board.family]
        if block.softmax:
            now = max(now, busy_until) + _softmax_cycles(board, block.softmax)
        cycles[block.layer] += max(now, busy_until) - counted
        counted = max(now, busy_until)
    if blocks:
        cycles[blocks[-1].layer] += _CPU_CYCLES[board.cpu][0]
    return {layer: round(count) for layer, count in cycles.items()}


def _outside_fetch(board: Board) -> float:
    return outside_cycles_per_word(board) - 1 if board.family == "ice40" else 2


def _stall(board: Board, op: Op) -> int:
    return 2 if board.single_port and op == Op.LOAD_MEMORY else 1


def _softmax_cycles(board: Board, call: SoftmaxCall) -> int:
    restart, row, value = _CPU_CYCLES[board.cpu]
    return restart + call.rows * (row + call.depth * value)
