"""From what `--model` names to compiled programs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edgeglyph.cards import CARD_FILE, MODEL_FILE, WEIGHTS_FILE, load_cards, shipped_models
from edgeglyph.errors import ModelError
from edgeglyph_gateware.boards import Board
from edgeglyph_host.compiler.graph import MAX_FILE_BYTES, CompileError
from edgeglyph_host.compiler.program import Program
from edgeglyph_host.export import int8_model
from edgeglyph_host.fpga import say


def compile_models(board: Board, sources: Sequence[str]) -> list[Program]:
    """With no sources, every shipped network that the board can run. A file named twice counts once."""
    programs: dict[bytes, Program] = {}
    for source in sources or shipped_models():
        files = list(_files(source))
        if sources and not files:
            raise ModelError(f"{source} has no network of a fixed size; it always runs on the Pi")
        for name, file in files:
            try:
                program = Program(board, name, file)
            except CompileError as error:
                if sources:
                    raise
                say(f"left out {str(error).partition(';')[0]}")
            else:
                programs.setdefault(program.sha256, program)
    return list(programs.values())


def _files(source: str) -> Iterator[tuple[str, bytes]]:
    path = Path(source)
    has_card = path.name in (CARD_FILE, MODEL_FILE, WEIGHTS_FILE) and path.with_name(CARD_FILE).exists()
    if source not in shipped_models() and path.is_file() and not has_card:
        with path.open("rb") as file:
            yield path.stem, file.read(MAX_FILE_BYTES + 1)
        return
    for card in load_cards(source):
        if "input" in card.fields and not card.fields.get("any_size"):
            yield card.folder.name if source in shipped_models() else card.task, int8_model(card)
