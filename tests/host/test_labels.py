import json
import lzma
import random
import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgeglyph.readers.quads import bounds
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.labels.alignment import align, links_of
from edgeglyph_host.labels.glyphs import load_glyphs
from edgeglyph_host.labels.latex import parse_latex
from edgeglyph_host.labels.maths import load_maths

BOX = (20, 30, 120, 60)
PHOTO = [("a.jpg", [(BOX, "AB123CD")]), ("b.png", [])]
BOXES_ONLY = [("a.jpg", [(BOX, None)]), ("b.png", [])]
CROPS = [("a.jpg", [((0, 0, 200, 100), "AB123CD")]), ("b.png", [((0, 0, 200, 100), "0Ä7")])]
YOLO_LINE = "0.35 0.45 0.5 0.3"


def make(root, files):
    (root / "images").mkdir(exist_ok=True)
    for name in "a.jpg", "b.png":
        Image.new("RGB", (200, 100)).save(root / "images" / name)
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def summary(path):
    def plates(example):
        return [(tuple(np.round(bounds(plate.quad(example.picture())))), plate.text) for plate in example.plates]

    return [(example.path.name, plates(example)) for example in load_dataset(path).examples]


def voc(*objects):
    corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    items = (f"<object><name>{name}</name>{corners.format(*box)}{more}</object>" for name, box, more in objects)
    return f"<annotation><filename>elsewhere.jpg</filename>{''.join(items)}</annotation>"


CVAT_TEXT = (
    "<attributes><attribute><name>plate_type</name><value>private</value></attribute>"
    "<attribute><name>number_plate_text</name><value>AB123CD</value></attribute></attributes>"
)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "labels.jsonl": json.dumps({"file": "images/a.jpg", "plates": [{"box": BOX, "text": "ab-123 cd"}]})
                + '\n\n{"file": "images/b.png", "plates": []}'
            },
            PHOTO,
        ),
        ({"x.JSONL": '{"file": "a.jpg", "text": "AB123CD"}\r\n{"File": "B.PNG", "Text": "0a\u03087"}'}, CROPS),
        ({"l.csv": "file,text\nimages/a.jpg,AB123CD\nimages/b.png,0Ä7\n"}, CROPS),
        (
            {"l.csv": "\ufeffMy plates;\r\n;\r\n Plate Text ;Image_Path\r\nab 123 cd;C:\\me\\a.jpg\r\n;\r\n0ä7;b\r\n"},
            CROPS,
        ),
        ({"l.csv": "file\ttext\ra.jpg\tAB123CD\rb.png\t0Ä7".encode("utf-16")}, CROPS),
        ({"l.csv": "a.jpg,AB123CD,,\nb.png,0Ä7,,"}, CROPS),
        ({"a.xml": voc(("AB123CD", BOX, "")).upper(), "b.xml": voc()}, PHOTO),
        ({"labels/a.txt": f"0 {YOLO_LINE} 9.3e-01 AB 123 CD\n", "labels/b.txt": ""}, PHOTO),
        ({"labels/a.txt": "0 0.1 0.3 0.6 0.3 0.6 0.6 0.1 0.6 0.93", "labels/b.txt": ""}, BOXES_ONLY),
        ({"a.txt": f"0 .5 .5 1 1\n1 {YOLO_LINE}", "b.txt": "", "classes.txt": "car\n\nplate\n"}, BOXES_ONLY),
        ({"l.tsv": "a.jpg\tAB123CD\nb.png\t0Ä7"}, CROPS),
        ({"l.csv": "filename,width,height,xmin,ymin,xmax,ymax,text\na.jpg,200,100,20,30,120,60,AB123CD\nb.png"}, PHOTO),
        ({"l.csv": "image;x;y;w;h;plate\na.jpg;20,0;30;100;30;AB123CD\nb.png;;;;;"}, PHOTO),
        ({"l.csv": "image,x1,y1,x2,y2,plate\na.jpg,20,30,120,60,AB123CD\nb.png,,,,,"}, PHOTO),
        ({"l.csv": "image,x0,y0,x1,y1,label\na.jpg,20,30,120,60,license_plate\nb.png,,,,,"}, BOXES_ONLY),
        ({"notes/a.xml": voc(("AB123CD", BOX, "")), "notes/b.xml": voc()}, PHOTO),
        ({"a.xml": voc(("AB123CD", BOX, ""), ("car", (1, 1, 199, 99), "")), "b.xml": voc()}, PHOTO),
        ({"a.xml": voc(("number_plate", BOX, CVAT_TEXT), ("car", (1, 1, 199, 99), "")), "b.xml": voc()}, PHOTO),
        ({"a.xml": voc(("licence", BOX, "")), "b.xml": voc()}, BOXES_ONLY),
        ({"a.xml": voc(("kenteken", BOX, "")), "b.xml": voc(), "notes.csv": "to,do"}, BOXES_ONLY),
        (
            {"a.xml": voc(("AB123CD", BOX, "")), "b.xml": voc(("Mr Big", BOX, ""), ("plate", BOX, ""))},
            [PHOTO[0], ("b.png", [(BOX, "MRBIG"), (BOX, None)])],
        ),
        (
            {"l.csv": "file,class,x,y,w,h\na.jpg,plate,20,30,100,30\na.jpg,car,0,0,9,9\nb.png,car,0,0,9,9"},
            BOXES_ONLY[:1],
        ),
        ({"labels/a.txt": f"0 {YOLO_LINE}\n", "labels/b.txt": ""}, BOXES_ONLY),
        ({"labels/a.txt": f"0 {YOLO_LINE} AB 123 CD\n", "labels/b.txt": ""}, PHOTO),
        ({"labels/a.txt": "0 0.1 0.3 0.6 0.3 0.6 0.6 0.1 0.6", "labels/b.txt": ""}, BOXES_ONLY),
        (
            {"labels/a.txt": f"0 .5 .5 1 1\n1 {YOLO_LINE}", "labels/b.txt": "", "data.yaml": "names: [car, plate]"},
            BOXES_ONLY,
        ),
        (
            {"labels/b.txt": "2 .5 .8 .2 .3\n1 .7 .2 .2 .3\n0 .3 .25 .2 .3", "labels/classes.txt": "0\nÄ\n7\n"},
            CROPS[1:],
        ),
    ],
)
def test_every_format_gives_the_same_labels(tmp_path, files, expected):
    assert summary(make(tmp_path, files)) == expected


def test_an_exports_test_split_is_scored_and_never_trained_on(tmp_path):
    (tmp_path / "data.yaml").write_text("names: [car, Plate]")
    for split, name in ("train", "a"), ("latest", "a"), ("test", "b"):
        (tmp_path / split).mkdir()
        make(tmp_path / split, {f"labels/{name}.txt": f"0 .5 .5 1 1\n1 {YOLO_LINE}"})
    for path in tmp_path, tmp_path / "data.yaml":
        assert [example.path.name for example in load_dataset(path, "training").examples] == ["a.jpg", "a.jpg"]
        assert summary(path) == [("b.png", [(BOX, None)])]
    assert summary(tmp_path / "train") == BOXES_ONLY[:1]


def test_a_zip_and_a_label_file_work_as_a_folder_does(tmp_path):
    (tmp_path / "set").mkdir()
    root = make(tmp_path / "set", {"l.csv": "file,text\na.jpg,AB123CD\nb.png,0Ä7"})
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    assert summary(root / "l.csv") == summary(tmp_path / archive) == CROPS


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no labelled pictures"),
        ({"l.jsonl": '{"file": "a.jpg", "text": "A"}\n{"file": '}, "line 2"),
        ({"l.jsonl": '{"file": "a.jpg", "plate": "AB123"}'}, 'needs "text"'),
        ({"l.jsonl": '{"file": "c.jpg", "text": "A"}'}, "no picture 'c.jpg'"),
        ({"l.jsonl": '{"file": "a.jpg", "plates": [{"box": [90, 50, 40, 20]}]}'}, "left, top, right, bottom"),
        ({"l.jsonl": '{"file": "a.jpg", "plates": [{"box": [900, 50, 990, 80]}]}'}, "outside this 200x100"),
        ({"l.csv": "file,text\na.jpg,MÜ1".encode("cp1252")}, "UTF-8"),
        ({"l.csv": "file,text\na.jpg,1.23E+05"}, "spreadsheet"),
        ({"l.csv": "file,text\na.jpg,"}, "line 2: the text is empty"),
        ({"l.csv": "file,text\na.jpg,AB1\na.jpg,AB2"}, "two texts"),
        ({"l.csv": "one,two,three\n1,2,3"}, "no header"),
        ({"l.csv": "file,text\nother/a.jpg,AB1"}, "no picture 'other/a.jpg'"),
        ({"l.csv": "file,text\na.jpg,AB?1"}, "unknown characters"),
        ({"l.csv": "file,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,1,1,9,2,9,8,1,8"}, "column 'x3'"),
        ({"l.jsonl": '{"file": "a.jpg", "text": "A", "bbox": [1, 2, 30, 40]}'}, 'cannot use "bbox"'),
        ({"l.jsonl": '{"file": "a.jpg", "box": [0.1, 0.2, 0.3, 0.4]}'}, "in pixels"),
        ({"labels/a.txt": f"1 {YOLO_LINE}", "classes.txt": "plate"}, "class 1 is not among"),
        ({"l.csv": "file,text\na.jpg,1234.0"}, "spreadsheet"),
        ({"l.csv": 'file,text\na.jpg,"AB1\nb.png,C'}, "line 2: .*quotes"),
        ({"l.csv": "file,text\na.jpg,AB,123"}, "line 2: has more than 2 cells"),
        ({"l.csv": "file,text,Text\na.jpg,AB1,CD2"}, "twice"),
        ({"l.csv": "file,class,x_center,y_center,w,h\na.jpg,plate,70,45,100,30"}, "column 'x_center'"),
        ({"l.csv": "file;x;y;w;h\na.jpg;1,020;30;100;30"}, "above a thousand"),
        ({"l.csv": "file;xmin;ymin;xmax;ymax\na.jpg;1.020;30;1.120;60"}, "thousands"),
        ({"l.csv": "file,xmin,ymin,xmax,ymax\na.jpg,,,120,60"}, "left is empty"),
        ({"l.jsonl": '{"file": "a.jpg", "text": NaN}'}, '"text" must be text'),
        ({"l.jsonl": '{"file": "a.jpg", "text": ["AB1", "CD2"]}'}, '"text" must be text'),
        ({"l.jsonl": '{"file": "a.jpg", "text": "AB1", "Text": "CD2"}'}, "twice"),
        ({"l.jsonl": '{"file": "a.jpg", "text": "AB1", "xmin": 20}'}, 'cannot use "xmin"'),
        ({"l.jsonl": '{"file": "a.jpg", "text": "AB1", "model_labelled": "false"}'}, "true or false"),
        ({"l.jsonl": '{"file": "a.jpg", "plates": ""}'}, "must be a list"),
        ({"l.jsonl": '{"file": "a.jpg", "box": "1234"}'}, "must be a list"),
        ({"l.jsonl": '{"file": "a.jpg", "box": [1, 2, 30, 1e300]}'}, "within its picture"),
        ({"l.jsonl": '{"file": "a.jpg", "box": [1, 2, 30, 1' + "0" * 400 + "]}"}, "too large"),
        ({"a.txt": "0 0.1 0.3 0.6 0.3 0.6 0.6 0.1 0.6 AB1"}, "polygon cannot be followed"),
        ({"a.txt": f"0 {YOLO_LINE}", "old/a.txt": ""}, "another file labels"),
        ({"a.txt": f"0 {YOLO_LINE}", "data.yaml": "names: car, plate"}, "as a list"),
        ({"a.txt": f"0 {YOLO_LINE}", "data.yaml": "- " * 1000}, "data.yaml"),
        ({"a.xml": '<?xml version="1.0" encoding="ansi"?><annotation/>'}, "unknown encoding"),
        ({"a.xml": "<annotation>"}, "a.xml"),
        ({"labels/a.txt": "0 20 30 120 60"}, "shares of the picture"),
        ({"labels/a.txt": f"0 {YOLO_LINE}\n1 {YOLO_LINE}"}, "which class is the plate"),
        ({"l.csv": "a.jpg,A", "images/a.jpg": "no picture"}, "a.jpg: not a JPEG"),
    ],
)
def test_bad_labels_name_their_fault(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        summary(make(tmp_path, files))


PIECES = ["a.jpg", "file", "text", "xmin", "plates", "box", "0", "0.5", "nan", "1e999", "-1", *'{}[]":,;\n \0', "null"]


@given(st.sampled_from(["l.csv", "l.jsonl", "a.txt", "a.xml"]), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_label_file_loads_or_is_refused(tmp_path_factory, name, pieces):
    root = make(tmp_path_factory.mktemp("labels"), {name: "".join(pieces)})
    try:
        assert summary(root)
    except DataError as error:
        assert str(root) in str(error)


def test_zips_from_windows_and_macos_keep_their_names(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.write(make(tmp_path, {}) / "images/a.jpg", "images\\XX.jpg")
        archive.writestr("l.csv", "file,text\nimages/ä.jpg,AB123CD")
    (tmp_path / "set.zip").write_bytes((tmp_path / "set.zip").read_bytes().replace(b"XX.jpg", "ä.jpg".encode()))
    assert summary(tmp_path / "set.zip") == [("ä.jpg", CROPS[0][1])]


@pytest.mark.parametrize("name", ["set.zip", "set.npz", "ink.jsonl.xz"])
def test_a_damaged_archive_loads_or_is_refused(tmp_path, name):
    path, rng = tmp_path / name, random.Random(0)
    np.savez_compressed(tmp_path / "set.npz", images=np.zeros((2, 3, 3), np.uint8), text=["1", "2"])
    (tmp_path / "ink.jsonl.xz").write_bytes(lzma.compress(b'{"latex": "x", "strokes": [[1, 2]]}'))
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("ink.jsonl", '{"latex": "x", "strokes": [[1, 2]]}')
    sound = path.read_bytes()
    for _ in range(200):
        damaged = bytearray(sound)
        damaged[rng.randrange(len(sound))] = rng.choice([0, 1, 12, 255, rng.randrange(256)])
        path.write_bytes(damaged[: rng.choice([None, None, rng.randrange(len(sound))])])
        try:
            assert load_glyphs([path], "12", "scoring") if name == "set.npz" else load_maths(path, "scoring")
        except DataError as error:
            assert name[:3] in str(error)


def test_an_array_that_claims_terabytes_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.npz", "w") as archive, archive.open("images.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "u1", "fortran_order": False, "shape": (2**20,) * 3})
    with pytest.raises(DataError, match="damaged"):
        load_glyphs([tmp_path / "set.npz"], "12", "scoring")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"strokes": [[[1, 2, 0], [3, 4, 1]]]}, "no times"),
        ({"strokes": [[1, 1e38]]}, "must lie from"),
        ({"latex": None}, "must be text"),
        ({"tokens": ["x"]}, "must be text"),
        ({"symbols": [{"label": "x", "strokes": [0.5]}]}, "not there"),
    ],
)
def test_bad_ink_names_its_fault(tmp_path, fields, cause):
    (tmp_path / "ink.jsonl").write_text(json.dumps({"latex": "x", "strokes": [[1, 2]]} | fields))
    with pytest.raises(DataError, match=f"line 1: .*{cause}"):
        load_maths(tmp_path / "ink.jsonl", "scoring")


def test_latex_is_never_taken_for_something_else():
    assert parse_latex(r"\left. x \right|") == parse_latex("x|")
    for latex, cause in (r"a \ltimes b", "does not know"), (r"\sqrt" * 600 + " x", "nested"), ("{x^2}^3", "group"):
        with pytest.raises(ValueError, match=cause):
            parse_latex(latex)


def test_a_very_long_expression_is_not_aligned():
    assert align(links_of(parse_latex("1" * 500)), ["1"] * 500, np.zeros((500, 2))) is None
