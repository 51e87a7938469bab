import numpy as np
import pytest

from edgeglyph.engines.fpga.client import BoardClient
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.program import Program, flash_image
from edgeglyph_host.fpga.running import run_program
from tflite_graphs import oracle, random_input


@pytest.fixture(params=BOARDS)
def board(request):
    return BOARDS[request.param]


@pytest.fixture
def check_exact():
    """Runs models from the simulated flash, compares them with TFLite Micro, and returns (program, report) for each."""

    def check(board, *files, runs=1, netlist=False):
        programs = [Program(board, f"model {index}", file) for index, file in enumerate(files)]
        results = []
        with (
            SimulatedBoard(board, flash_image(board, programs), netlist=netlist) as simulator,
            BoardClient(simulator.port, patient=True) as client,
        ):
            for file, program in zip(files, programs, strict=True):
                for seed in range(runs):
                    inputs = [random_input(end, seed + index) for index, end in enumerate(program.lowered.inputs)]
                    outputs, report = run_program(client, program, inputs)
                    for output, expected in zip(outputs, oracle(file, *inputs), strict=True):
                        np.testing.assert_array_equal(output, expected, program.name, strict=True)
                results.append((program, report))
        return results

    return check
