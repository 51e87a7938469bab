"""What was read from one page."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgeglyph.readers.reading import Reading

Line = tuple[Reading, ...]
Paragraph = tuple[Line, ...]


@dataclass(frozen=True)
class Page:
    """Places are in pixels of the page as it is stored or shown, before any turning."""

    number: int
    """Counted from 1."""
    width: int
    height: int
    paragraphs: tuple[Paragraph, ...]
    """In reading order."""
    figures: tuple[tuple[tuple[int, int], ...], ...] = ()
    rotation_degrees: float = 0
    """How far the text is turned, clockwise."""
    from_text_layer: bool = False

    @property
    def lines(self) -> Iterator[Line]:
        return (line for paragraph in self.paragraphs for line in paragraph)

    @property
    def words(self) -> list[Reading]:
        return [word for line in self.lines for word in line]

    @property
    def text(self) -> str:
        """Lines as they are printed, with an empty one between paragraphs."""
        return "\n\n".join("\n".join(" ".join(word.text for word in line) for line in each) for each in self.paragraphs)
