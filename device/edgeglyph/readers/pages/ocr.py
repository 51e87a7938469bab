"""Reading a page: the right way up, line by line, and then whatever runs another way."""

import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.errors import PictureError
from edgeglyph.readers.pages.layers import inside_any
from edgeglyph.readers.pages.layout import Layout
from edgeglyph.readers.pages.lines import Cut, cuts_of
from edgeglyph.readers.pages.page import Page, Paragraph
from edgeglyph.readers.pages.print import LineReader
from edgeglyph.readers.quads import bounds, box_quad, polygon_within
from edgeglyph.readers.reading import Reading
from edgeglyph.readers.text.recogniser import Span, mean_confidence
from edgeglyph.readers.text.ribbons import Ribbon

_SAMPLED_LINES, _SAMPLED_LETTERS = 3, 24
_UPRIGHT_CONFIDENCE = 0.55
_LONGEST_ASPECT = 1000
_LONGEST_STRAY = 3
_FEWEST_RUNNING_LINES, _RUNNING_LINE_LETTERS = 8, 24
_LEAST_CONFIDENCE, _LEAST_CONFIDENCE_OF_STRAY = 0.3, 0.75
_LEAST_CONFIDENCE_OF_LINE, _LEAST_CONFIDENCE_IN_MARGIN = 0.12, 0.95


def read_page(reader: LineReader, grey: Pixels, number: int) -> Page:
    layout = _upright(reader, Layout.of(grey))
    paragraphs, read = _paragraphs(reader, layout, grey, is_main=True)
    if other := layout.of_the_rest(read):
        more, _ = _paragraphs(reader, _upright(reader, other), grey, is_main=False)
        paragraphs = _without_strays_under(paragraphs, more) + more
    figures = tuple(polygon_within(layout.on_page(box_quad(*box)), grey) for box in layout.layers.figures)
    return Page(number, grey.shape[1], len(grey), tuple(paragraphs), figures, round(layout.degrees % 360, 1))


def read_line(reader: LineReader, grey: Pixels, number: int) -> Page:
    """For a picture of one line."""
    box = Ribbon.of_box(0, 0, grey.shape[1], len(grey)).grown(0.1, 0.1)
    if box.aspect > _LONGEST_ASPECT:
        raise PictureError(f"a line may be {_LONGEST_ASPECT} times as long as it is high")
    cut = Cut(box, round(3 * box.aspect))
    words = reader.words(grey, cut, reader.spans(grey, cut))
    line = tuple(Reading(span.text, span.confidence, polygon_within(corners, grey)) for span, corners in words)
    return Page(number, grey.shape[1], len(grey), ((line,),) if line else ())


def _upright(reader: LineReader, layout: Layout) -> Layout:
    """By how well the starts of a few long lines read."""
    longest = sorted(layout.pieces, key=lambda piece: -len(piece.letters))[: 3 * _SAMPLED_LINES : 3]
    cuts = [cuts_of([piece], layout.layers)[0] for piece in longest]
    starts = [
        Cut(cut.ribbon.part(0, min(1, _SAMPLED_LETTERS / cut.letters)), min(cut.letters, _SAMPLED_LETTERS))
        for cut in cuts
    ]

    def legibility(samples: list[Cut]) -> float:
        return mean_confidence([span for cut in samples for span in reader.spans(layout.layers.foreground, cut)])

    if (upright := legibility(starts)) >= _UPRIGHT_CONFIDENCE:
        return layout
    turned = legibility([Cut(cut.ribbon.upside_down().grown(0, 0.05), cut.letters) for cut in starts])
    return layout.turned(180) if turned > upright + 0.1 else layout


def _paragraphs(
    reader: LineReader, layout: Layout, page: Pixels, *, is_main: bool
) -> tuple[list[Paragraph], list[Ribbon]]:
    """Also returns the places that held more than a stray."""
    paragraphs, read, grey = [], [], layout.layers.foreground
    text_span = _text_span(layout)
    for block in layout.blocks:
        lines = []
        for row in block:
            line, reads = [], [reader.spans(grey, cut) for cut in row]
            clear = [_is_text(spans, alone=True, is_main=is_main) for spans in reads]
            for cut, spans in zip(row, reads, strict=True):
                if not _is_edge(cut, spans, text_span) and _is_text(spans, alone=not any(clear), is_main=is_main):
                    read += [cut.ribbon] * (cut.letters > _LONGEST_STRAY)
                    for span, corners in reader.words(grey, cut, spans):
                        line.append(Reading(span.text, span.confidence, polygon_within(layout.on_page(corners), page)))
            lines += [tuple(line)] * bool(line)
        paragraphs += [tuple(lines)] * bool(lines)
    return paragraphs, read


def _text_span(layout: Layout) -> tuple[float, float]:
    """The left and right ends of the page's running text, if it has any."""
    boxes = [piece.box for piece in layout.pieces if len(piece.letters) >= _RUNNING_LINE_LETTERS]
    if len(boxes) < _FEWEST_RUNNING_LINES:
        return -np.inf, np.inf
    return min(box[0] for box in boxes), max(box[2] for box in boxes)


def _is_edge(cut: Cut, spans: list[Span], text_span: tuple[float, float]) -> bool:
    """Flecks of a torn edge read as I, i or t. A table's numbers may stand out there too."""
    if cut.dash or cut.letters > _LONGEST_STRAY or text_span[0] < cut.ribbon.spine[:, 0].mean() < text_span[1]:
        return False
    has_digits = any(letter.isdigit() for span in spans for letter in span.text)
    return mean_confidence(spans) < (_LEAST_CONFIDENCE_OF_STRAY if has_digits else _LEAST_CONFIDENCE_IN_MARGIN)


def _is_text(spans: list[Span], *, alone: bool, is_main: bool) -> bool:
    """Dirt and the strokes of drawings read as a few unsure characters, `alone` in a row without clear text."""
    characters = sum(letter.isalnum() for span in spans for letter in span.text)
    if (alone and not characters) or (not is_main and characters < _LONGEST_STRAY):
        return False
    if is_main and characters >= _RUNNING_LINE_LETTERS:  # A worn line is better read badly than left out.
        return mean_confidence(spans) > _LEAST_CONFIDENCE_OF_LINE
    is_likely = is_main and (characters > _LONGEST_STRAY or not alone)
    return mean_confidence(spans) > (_LEAST_CONFIDENCE if is_likely else _LEAST_CONFIDENCE_OF_STRAY)


def _without_strays_under(paragraphs: list[Paragraph], others: list[Paragraph]) -> list[Paragraph]:
    """A letter on its side may have passed for another."""
    taken = np.array([bounds(word.quad) for paragraph in others for line in paragraph for word in line])

    def is_stray(word: Reading) -> bool:
        return len(word.text) <= _LONGEST_STRAY and bool(inside_any(np.array([bounds(word.quad)]), taken)[0])

    kept = ((tuple(word for word in line if not is_stray(word)) for line in each) for each in paragraphs)
    return list(filter(None, (tuple(filter(None, lines)) for lines in kept)))
