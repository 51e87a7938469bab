"""A model's fixed-point numbers in forms that people, C compilers and $readmemh can read."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edgeglyph_host.compiler.program import Program
from edgeglyph_host.compiler.window import Window

_EXPLANATION = """\
/* {name}, SHA-256 {sha256}
 *
 * Weights are [output channel][row][column][input channel of its group]. As in TFLite Micro,
 *   sum    = bias + the sum of weight * (input - input_zero_point)
 *   output = output_zero_point + sum * multiplier * 2^(shift - 31), rounded, and kept from lowest to highest
 */
#pragma once
#include <stdint.h>
"""


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|[^a-z0-9]+", "_", text.lower()).rstrip("_") or "model"


def table_files(program: Program, name: str) -> Iterator[tuple[str, str]]:
    """Paths and contents: NAME.h with all the tables, and a .mem file for each in the folder NAME."""
    header = [_EXPLANATION.format(name=name, sha256=program.sha256.hex())]
    for layer in program.lowered.layers:
        if isinstance(layer, Window) and layer.is_learnt:
            prefix = f"{name}_{identifier(layer.name)}"
            limits = layer.limits
            numbers = {"input_zero_point": layer.padding_value, "output_zero_point": limits.zero_point}
            numbers |= {"lowest": limits.lowest, "highest": limits.highest}
            header += [f"#define {prefix.upper()}_{key.upper()} ({value})" for key, value in numbers.items()]
            for part, values in _tables(layer).items():
                listed = textwrap.indent("\n".join(_lines(values)), "    ")
                declaration = f"static const {values.dtype}_t {prefix}_{part}[{values.size}]"
                header.append(f"{declaration} = {{ /* {' x '.join(map(str, values.shape))} */\n{listed}\n}};")
                big_endian = values.astype(values.dtype.newbyteorder(">")).tobytes()
                yield f"{name}/{identifier(layer.name)}_{part}.mem", big_endian.hex("\n", values.itemsize) + "\n"
            header.append("")
    yield f"{name}.h", "\n".join(header)


def _tables(layer: Window) -> dict[str, NDArray[np.signedinteger]]:
    return {
        "weights": layer.weights.astype(np.int8),
        "biases": layer.biases.astype(np.int32),
        "multipliers": np.array([rescale.multiplier for rescale in layer.rescales], np.int32),
        "shifts": np.array([rescale.shift for rescale in layer.rescales], np.int8),
    }


def _lines(values: NDArray[np.signedinteger]) -> Iterator[str]:
    numbers, per_line = values.ravel().tolist(), 16 if values.itemsize == 1 else 8
    for start in range(0, len(numbers), per_line):
        yield ", ".join(map(str, numbers[start : start + per_line])) + ","
