"""From a SoC to Verilog with its firmware inside."""

import shutil
from pathlib import Path

from edgeglyph_gateware.firmware import compile_firmware
from edgeglyph_gateware.soc import SoC


def write_verilog(soc: SoC, folder: Path, *, with_pins: bool) -> list[str]:
    """Returns the files' names. `with_pins` also writes the board's constraints."""
    soc.finalize()
    soc.cpu_memory.words.init = compile_firmware(soc, folder)
    sources = [Path(path).name for path, *_ in soc.platform.sources]
    for path, *_ in soc.platform.sources:
        shutil.copy(path, folder)
    if with_pins:
        soc.platform.build(soc, build_dir=str(folder), build_name="top", run=False)
    else:
        fragment = soc.get_fragment()
        soc.platform.finalize(fragment)
        output = soc.platform.get_verilog(fragment, name="top")
        (folder / "top.v").write_text(output.main_source)
        for name, content in output.data_files.items():
            (folder / name).write_text(content)
    return ["top.v", *sorted(sources)]
