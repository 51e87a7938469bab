import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from xml.etree import ElementTree

import numpy as np
import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from edgeglyph import EdgeglyphError, PageReader, PictureError
from edgeglyph.cli import main
from edgeglyph.readers.pages.pieces import find_pieces
from edgeglyph.sources.documents import chosen_pages, page_ranges
from edgeglyph.sources.pdf import Pdf
from printing import OTHER_PROSE, PROSE, crop, font, page, scanned_pdf, typed_pdf
from support import SHARED_DATA, box_overlap, needs_real_photos

SHORT = "The second page has only these few words on it."
BROCHURES = "cardinal", "ccitt", "jbig2", "rotated_skew", "skew"
AWKWARD = SHARED_DATA / "pages" / "awkward"


@pytest.fixture(scope="module")
def pages():
    return PageReader()


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capfd):
    def run_page(command):
        status = main(["page", *command.split()])
        return status, *capfd.readouterr()

    return run_page


def words(reader, source, **options):
    return " ".join(word for each in reader.read(source, **options) for word in each.text.split())


def held_and_shown(file, password=None):
    with contextlib.closing(pdfium.PdfDocument(file, password)) as document:
        texts = [" ".join(each.get_textpage().get_text_range().split()) for each in document]
        return texts, [np.array(each.render(2).to_numpy()) for each in document]


def test_columns_are_read_one_after_the_other(pages):
    assert (
        words(pages, page(PROSE, OTHER_PROSE, title="Two Short Stories")) == f"Two Short Stories {PROSE} {OTHER_PROSE}"
    )


def test_columns_flow_around_a_quotation_across_their_gutter(pages):
    image, face, read_order = page(size=(1700, 900)), font(30, "DejaVuSerif.ttf"), []
    pen = ImageDraw.Draw(image)
    for text, side, x in (PROSE, "la", 80), (OTHER_PROSE, "ra", 1620):
        rest = f"{text} {text}"
        for row in range(13):
            line = textwrap.wrap(rest, 26 if 4 <= row < 9 else 47)[0]
            rest = rest[len(line) + 1 :]
            pen.text((x, 100 + 40 * row), line, 0, face, side)
            read_order.append(line)
    quotation = "Nothing that is worth\nreading twice was ever\nwritten in great haste\nby anybody on the road"
    pen.text((850, 360), quotation, 0, face, "mm", 14)
    assert words(pages, image) == " ".join([*read_order, *quotation.split()])


def test_a_blot_does_not_make_one_line_of_two():
    lines = [[x, top, x + 16, top + 20] for top in (100, 140) for x in range(100, 700, 20)]
    blot = [[400 + step, 102 + step, 402 + step, 132 + step] for step in (0, 6)]
    blot += [[410, 108, 414, 122], [412, 116, 416, 148], [404, 104, 406, 126], [414, 128, 418, 156]]
    found = find_pieces(np.array(lines + blot, np.float32), 20)
    assert sorted(piece.middle_px for piece in found if len(piece.letters) >= 30) == [110, 150]


def test_old_spacing_and_a_torn_edge_leave_no_trace(pages):
    image = page(f"{PROSE} {OTHER_PROSE}".replace(",", " ;"), size=(1200, 1000))
    for top in range(170, 600, 47):
        ImageDraw.Draw(image).line((1185, top, 1186, top + 14 + top % 9), 0, 2)
    assert words(pages, image) == f"{PROSE} {OTHER_PROSE}".replace(",", ";")


def test_a_table_is_read_row_by_row(pages):
    rows = ["Fruit Weight Price", "Apple 120 0.45", "Melon 950 2.10", "Cherry 16 0.08", "Lemon 85 0.39"]
    image = page()
    for row, cells in enumerate(rows):
        ImageDraw.Draw(image).rectangle((80, 90 + 60 * row, 1000, 150 + 60 * row), None, 0, 2)
        for column, cell in enumerate(cells.split()):
            ImageDraw.Draw(image).text((100 + 300 * column, 100 + 60 * row), cell, 0, font(30, "DejaVuSans.ttf"))
    assert next(pages.read(image)).text.split("\n") == rows


@pytest.mark.parametrize("degrees", [3, -8, 33, 90, 176, 180, 268])
def test_rotation_and_skew_are_undone_and_places_stay_true(pages, degrees):
    image, marked = page(PROSE), page()
    marked.paste(0, (80, 160, 138, 196))  # Where the first word stands.
    turned, marked = (each.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=255) for each in (image, marked))
    (read,) = pages.read(turned)
    assert read.text.split() == PROSE.split()
    assert abs((read.rotation_degrees + degrees + 180) % 360 - 180) < 0.5
    assert box_overlap(read.words[0].polygon, ImageOps.invert(marked).getbbox()) > 0.5


def test_a_note_up_the_margin_is_read_after_the_text(pages):
    image = page(PROSE)
    image.paste(crop("Library copy, not for sale", 30).convert("L").rotate(90, expand=True), (20, 420))
    assert words(pages, image) == f"{PROSE} Library copy, not for sale"


def test_a_headline_is_no_figure(pages):
    image = page(PROSE, size=(1500, 1000))
    ImageDraw.Draw(image).text((80, 550), "Big News", 0, font(260))
    (read,) = pages.read(image)
    assert (read.text.split(), read.figures) == ([*PROSE.split(), "Big", "News"], ())


def test_a_halftone_does_not_outvote_the_letters(pages):
    image = np.array(page(PROSE, size=(2400, 1600)))
    image[600:1400, 200:1200] = 255 * ((np.indices((800, 1000)) % 7).max(axis=0) > 3)
    (read,) = pages.read(image)
    assert (read.text.split(), len(read.figures)) == (PROSE.split(), 1)


@pytest.mark.parametrize(("ink", "ground"), [(175, 255), (0, 150), (255, 90), (0, 215)])
def test_pale_print_and_print_on_panels(pages, ink, ground):
    image = page(PROSE)
    ImageDraw.Draw(image).rectangle((60, 500, 1200, 600), ground)
    ImageDraw.Draw(image).text((80, 530), SHORT, ink, font(30, "DejaVuSans.ttf"))
    assert words(pages, image) == f"{PROSE} {SHORT}"


def test_minus_signs_and_empty_cells_stay(pages):
    rows = [("Coffee", "2", "7.00"), ("Discount", "-", "-0.50"), ("Change", "1", "- 3.06"), ("Total", "3", "12.40")]
    image = page()
    for (row, column), cell in np.ndenumerate(rows):
        ImageDraw.Draw(image).text((100 + 300 * column, 100 + 50 * row), cell, 0, font(30, "DejaVuSansMono.ttf"))
    assert next(pages.read(image)).text.split("\n") == list(map(" ".join, rows))


def test_a_figure_is_set_apart_from_the_text(pages):
    image = page(PROSE)
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 200, (20, 30), np.uint8))
    image.paste(grain.resize((600, 400), Image.Resampling.BICUBIC).convert("1"), (400, 450))
    (read,) = pages.read(image)
    assert read.text.split() == PROSE.split()
    assert [box_overlap(figure, (400, 450, 1000, 850)) > 0.9 for figure in read.figures] == [True]


@pytest.mark.parametrize("look", ["shadow", "light on dark", "dark border", "small"])
def test_pages_as_cameras_and_scanners_give_them(pages, look):
    image = page(PROSE)
    spoilt = {
        "shadow": (np.asarray(image) * 0.8 + 40) * np.linspace(0.45, 1, image.width),
        "light on dark": ImageOps.invert(image),
        "dark border": ImageOps.expand(image, 90, 15),
        "small": image.reduce(2),
    }
    assert words(pages, spoilt[look]) == PROSE


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2), (600, 400)])
def test_no_print_gives_an_empty_page(pages, shape):
    for picture in np.full(shape, 255), np.zeros(shape), np.random.default_rng(0).integers(0, 256, shape):
        assert words(pages, picture.astype(np.uint8)) == ""


def test_one_line(pages):
    assert words(pages, crop(SHORT), cropped=True) == words(pages, crop(SHORT)) == SHORT


def test_every_page_of_a_tiff(pages):
    page(PROSE).save("two.tif", save_all=True, append_images=[page(SHORT, size=(1200, 400))], compression="tiff_lzw")
    assert words(pages, "two.tif") == f"{PROSE} {SHORT}"
    assert [(each.number, each.width) for each in pages.read("two.tif", pages=[2])] == [(2, 1200)]


@pytest.mark.parametrize("page_keys", ["", "/Rotate 90", "/CropBox[20 60 350 190]/Rotate 180"])
def test_a_sound_text_layer_is_used_unless_ocr_is_forced(pages, page_keys):
    pdf = typed_pdf(PROSE, page_keys=page_keys)
    (held,), (seen,) = pages.read(pdf), PageReader(force_ocr=True).read(pdf)
    assert (held.from_text_layer, seen.from_text_layer) == (True, False)
    assert held.text.split() == seen.text.split() == PROSE.split()
    assert abs(seen.words[1].quad - held.words[1].quad).max() < 14


def test_a_text_layer_with_the_wrong_letters_is_not_used(pages):
    shifted = b"/ToUnicode 99 0 R"
    table = b"begincmap 1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <61> <7A> <0062> endbfrange"
    stream = b"99 0 obj\n<</Length %d>>\nstream\n%s\nendstream\nendobj\ntrailer" % (len(table), table)
    pdf = typed_pdf(PROSE, font_keys=shifted.decode()).replace(b"trailer", stream)
    assert "lffqfs" in held_and_shown(pdf)[0][0]
    assert words(pages, pdf) == PROSE


def test_a_filled_in_form_and_a_cropped_page(pages):
    field = "/Annots[<</Subtype/Widget/FT/Tx/T(name)/V(Margaret Jones)/DA(/F 11 Tf 0 g)/F 4/Rect[30 100 200 120]>>]"
    form = b"/Catalog/AcroForm<</Fields[]/NeedAppearances true/DR<</Font<</F 3 0 R>>>>>>"
    pdf = typed_pdf("Your name:", page_keys=field).replace(b"/Catalog", form)
    assert words(pages, pdf) == words(PageReader(force_ocr=True), pdf) == "Your name: Margaret Jones"
    assert len(next(pages.read(typed_pdf(PROSE, page_keys="/CropBox[0 138 360 200]"))).text.splitlines()) == 2


def test_a_stamp_on_a_scan_is_not_taken_for_its_text(pages):
    with contextlib.closing(pdfium.PdfDocument(scanned_pdf(page(PROSE)))) as document:
        stamp = pdfium.PdfDocument(typed_pdf("Received on Monday")).page_as_xobject(0, document).as_pageobject()
        stamp.transform(pdfium.PdfMatrix().translate(0, -130))
        (first := document[0]).insert_obj(stamp)
        first.gen_content()
        document.save("stamped.pdf")
    assert words(pages, "stamped.pdf") == f"{PROSE} Received on Monday"


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_searchable_pdf_looks_as_before_and_holds_its_text_once(run, tmp_path, degrees):
    (tmp_path / "scan.pdf").write_bytes(scanned_pdf(page(PROSE).rotate(degrees, expand=True), page(SHORT)))
    assert run("scan.pdf -o once.pdf")[0] == run("once.pdf --force-ocr -o twice.pdf")[0] == 0
    for name in "once.pdf", "twice.pdf":
        texts, pictures = held_and_shown(name)
        assert texts == [PROSE, SHORT]
        assert all(map(np.array_equal, pictures, held_and_shown("scan.pdf")[1]))
    (held, _), (seen, _) = PageReader().read("once.pdf"), PageReader().read("scan.pdf")
    assert held.from_text_layer
    assert abs(seen.words[1].quad - held.words[1].quad).max() < 6


def test_a_drawing_with_hidden_text_keeps_its_colours(run, tmp_path):
    drawing = b"0 1 1 0 k 30 20 90 40 re f 0 g BT /F 9 Tf 3 Tr (old) Tj 0 Tr 1 Tc"
    (tmp_path / "in.pdf").write_bytes(typed_pdf(SHORT).replace(b"BT", drawing))
    assert run("in.pdf --force-ocr -o out.pdf")[0] == 0
    assert np.array_equal(held_and_shown("in.pdf")[1], held_and_shown("out.pdf")[1])


def test_a_fax_keeps_its_shape_and_a_missing_picture_stops_the_pdf(run, tmp_path):
    page(size=(1224, 294)).save("fax.tif", dpi=(204, 98))
    assert run("fax.tif -o out.pdf")[0] == 0
    assert held_and_shown("out.pdf")[1][0].shape[:2] == (2 * 3 * 72, 2 * 6 * 72)
    status, _, errors = run("fax.tif gone.png -o short.pdf")
    assert (status, "lack pages" in errors, (tmp_path / "short.pdf").exists()) == (1, True, False)


def test_forced_ocr_does_not_double_visible_text(run, tmp_path):
    (tmp_path / "typed.pdf").write_bytes(typed_pdf(SHORT))
    assert run("typed.pdf --force-ocr -o out.pdf")[0] == 0
    assert held_and_shown("out.pdf")[0] == [SHORT]


def test_pictures_become_one_searchable_pdf(run):
    images = [crop(f"Café number {number}").convert("L" if number % 2 else "RGB") for number in range(20, 38)]
    images[0].save("many.tif", save_all=True, append_images=images[1:])
    page(SHORT).convert("1", dither=Image.Dither.NONE).save("last.png", dpi=(144, 144))
    assert run("many.tif last.png -o out.pdf")[0] == 0
    texts, pictures = held_and_shown("out.pdf")
    assert texts == [*(f"Café number {number}" for number in range(20, 38)), SHORT]
    assert np.abs(pictures[-1][:900, :1500, 0] - np.asarray(Image.open("last.png").convert("L"), float)).mean() < 1


def test_text_json_and_hocr(run, tmp_path):
    (tmp_path / "a<b>.pdf").write_bytes(typed_pdf(SHORT, "Fish & chips <b>today</b>", PROSE))
    assert run("a<b>.pdf --pages 1-2") == (0, f"{SHORT}\n\fFish & chips <b>today</b>\n", "")
    first, third = map(json.loads, run("a<b>.pdf --pages 3,1 --json")[1].splitlines())
    assert (first["page"], first["text"], first["width"], third["page"]) == (1, SHORT, 1500, 3)
    assert [word["text"] for word in third["results"]] == PROSE.split()
    assert run("a<b>.pdf -o out.hocr")[0] == 0
    found = ElementTree.parse("out.hocr").findall(".//*[@class='ocr_page']")
    assert [word.text for word in found[1].findall(".//*[@class='ocrx_word']")] == [
        "Fish",
        "&",
        "chips",
        "<b>today</b>",
    ]
    assert found[2].get("title") == 'image "a<b>.pdf"; bbox 0 0 1500 833; ppageno 2'


def test_bad_inputs_are_named_and_the_others_are_read(run, tmp_path):
    for name, contents in (
        ("1.pdf", b""),
        ("2.pdf", b"%PDF-1.7 and no more"),
        ("3.pdf", b"hello"),
        ("4.pdf", typed_pdf(SHORT)),
    ):
        (tmp_path / name).write_bytes(contents)
    status, out, _ = run(". gone.pdf --json")
    causes = ["the file is empty", "truncated or damaged PDF", "not a PDF, JPEG", SHORT, "no such file"]
    assert status == 1
    assert all(cause in line for cause, line in zip(causes, out.splitlines(), strict=True))
    assert run("4.pdf --pages 2") == (1, "", "edgeglyph: 4.pdf: there is no page 2; the last is 1\n")


def test_threads_change_neither_the_pages_nor_their_order(run, tmp_path):
    page(PROSE).save("two.tif", save_all=True, append_images=[page(SHORT)])
    page(OTHER_PROSE).save("one.png")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7")
    status, text, errors = run("two.tif broken.pdf one.png")
    assert (status, SHORT in " ".join(text.split()), "broken.pdf" in errors) == (1, True, True)
    assert run("two.tif broken.pdf one.png --threads 3") == (status, text, errors)


def test_an_input_is_never_overwritten_and_a_failure_leaves_the_output_as_it_was(run, tmp_path):
    (tmp_path / "in.pdf").write_bytes(before := typed_pdf(SHORT))
    (tmp_path / "link.pdf").symlink_to("in.pdf")
    (tmp_path / "out.pdf").write_bytes(b"earlier")
    for command, status in (
        ("in.pdf -o ./in.pdf", 2),
        ("in.pdf -o link.pdf", 2),
        (". -o in.pdf", 2),
        ("gone.pdf -o out.pdf", 1),
        ("in.pdf link.pdf -o out.pdf", 2),
    ):
        assert run(command)[0] == status
    assert [file.read_bytes() for file in sorted(tmp_path.iterdir())] == [before, before, b"earlier"]


def test_stopping_leaves_no_file(tmp_path):
    (tmp_path / "long.pdf").write_bytes(typed_pdf(*[PROSE] * 2000))
    with subprocess.Popen([sys.executable, "-m", "edgeglyph", "page", "long.pdf", "-o", "out.txt"]) as process:
        while process.poll() is None and not any(file.stat().st_size for file in tmp_path.glob(".*/finished")):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, [file.name for file in tmp_path.iterdir()]) == (130, ["long.pdf"])


def test_ctrl_c_is_not_lost_while_pdfium_reads_the_file(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    class Interrupted(io.BytesIO):
        def readinto(self, buffer):
            signal.raise_signal(signal.SIGINT)
            return super().readinto(buffer)

    with pytest.raises(KeyboardInterrupt):
        Pdf(Interrupted(typed_pdf(PROSE)), None)


def test_memory_does_not_grow_with_the_pages(tmp_path):
    grain = np.random.default_rng(0).integers(247, 256, (120, 400, 400), np.uint8)
    peaks_kb = []
    for count in 5, 120:
        first, *others = map(Image.fromarray, grain[:count])
        first.save("in.pdf", save_all=True, append_images=others, resolution=300, quality=100)
        process = subprocess.Popen([sys.executable, "-m", "edgeglyph", "page", "in.pdf", "-o", "out.pdf"])
        _, process.returncode, usage = os.wait4(process.pid, 0)
        peaks_kb.append(usage.ru_maxrss)
    assert len(held_and_shown("out.pdf")[0]) == 120
    assert peaks_kb[1] - peaks_kb[0] < (tmp_path / "in.pdf").stat().st_size / 1024 / 2


def test_standard_input(run, monkeypatch):
    for command in "-", "- -o out.pdf":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(scanned_pdf(page(SHORT)))))
        assert run(command)[:2] == (0, f"{SHORT}\n" if command == "-" else "")
    assert held_and_shown("out.pdf")[0] == [SHORT]


@pytest.mark.parametrize(
    ("text", "numbers"), [("2", [2]), ("4-", [4, 5]), ("-2", [1, 2]), (" 5, 1 – 2;2", [1, 2, 5]), ("3-99", [3, 4, 5])]
)
def test_page_ranges(text, numbers):
    assert chosen_pages(text, 5) == numbers


@given(st.text("0123456789-, x²", max_size=12))
def test_any_range_gives_pages_of_the_document_or_a_message(text):
    with contextlib.suppress(EdgeglyphError):
        assert all(page_ranges(text))
        assert set() < set(chosen_pages(text, 9)) <= set(range(1, 10))


@needs_real_photos
@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        *((name, "state-of-the-art composition") for name in BROCHURES),
        ("c02-22", "the branches wouldn"), ("graph_ocred", "Oppose"),
        ("truetype_font_nomapping", "Phone"), ("vector", "Sample"),
    ],
)  # fmt: skip
def test_awkward_pdfs(pages, name, phrase):
    assert phrase in words(pages, AWKWARD / f"{name}.pdf", pages=[3 if name == "cardinal" else 1])


@needs_real_photos
def test_a_locked_pdf_needs_its_password_and_stays_locked(pages, run):
    locked = AWKWARD / "libreoffice-writer-password.pdf"
    for password, cause in (None, "needs its password"), ("guess", "wrong password"):
        with pytest.raises(PictureError, match=cause):
            words(pages, locked, password=password)
    assert run(f"{locked} --password openpassword --force-ocr -o out.pdf")[0] == 0
    assert held_and_shown("out.pdf", "openpassword")[0][0].startswith("Lorem ipsum dolor")
    assert "needs its password" in run("out.pdf")[2]
