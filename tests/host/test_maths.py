"""Labels, training, scores and the paper's method for handwritten mathematics."""

import json
import lzma
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.optimize import approx_fprime, rosen, rosen_der

from edgeglyph import MathsReader
from edgeglyph.cards import load_cards
from edgeglyph.readers.maths.cells import at_cells
from edgeglyph.readers.maths.expression import as_latex, from_links
from edgeglyph_host.classic.conjugate_gradient import Perceptron, descend
from edgeglyph_host.cli import main
from edgeglyph_host.evaluation.maths import evaluate, summarise
from edgeglyph_host.labels.latex import parse_latex
from edgeglyph_host.labels.maths import load_maths
from edgeglyph_host.synthetic.maths.recombine import Recombiner
from edgeglyph_host.synthetic.maths.written import from_label
from edgeglyph_host.tasks.maths_symbols.network import SymbolNetwork
from edgeglyph_host.tasks.maths_symbols.views import written_strip
from edgeglyph_host.training.task import run_network
from pen import EXPRESSIONS, record, written
from support import SHARED_DATA, texts


@pytest.fixture(autouse=True)
def ink(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (json.dumps(record(latex, seed)) for latex in EXPRESSIONS for seed in range(10))
    Path("ink.jsonl.xz").write_bytes(lzma.compress("\n".join(lines).encode()))
    (found,) = load_maths(Path("ink.jsonl.xz"), "training")
    return found.expressions


def host(command):
    return main(command.split())


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (r"$x^2_i \le \frac12$", r"x_{i}^{2}\leq\frac{1}{2}"),
        (r"\left( {a+b} \right)^{\mathrm{n}}", "(a+b)^{n}"),
        (r"\sum\limits_{k} \sqrt[3]k \ltx", r"\sum_{k}\sqrt[3]{k}<x"),
        (r"f''\ln x", r"f^{\prime\prime}\ln x"),
    ],
)
def test_latex_as_people_type_it(typed, plain):
    assert as_latex(parse_latex(typed)) == plain


@pytest.mark.parametrize("latex", [r"\frac{1}", "x^", "^2", "{x", "x}", r"\aleph", "{" * 2000])
def test_malformed_latex_is_refused(latex):
    with pytest.raises(ValueError, match=r"not a whole expression|does not know"):
        parse_latex(latex)


def test_each_token_finds_its_own_symbol(ink):
    for labelled in ink:
        found = from_label(labelled)
        assert as_latex(from_links(found.tokens, found.parents, found.relations)) == labelled.latex
        if labelled.latex.startswith("x="):
            exponent, below = (found.boxes[index] for index, token in enumerate(found.tokens) if token == "2")
            bar = found.boxes[found.tokens.index(r"\frac")]
            assert exponent[3] < bar[1] < below[1]
            assert bar[2] - bar[0] == np.ptp(found.boxes[:, ::2], axis=1).max()


def test_recombined_expressions_are_new_and_well_formed(ink):
    recombiner, rng, seen = Recombiner(list(map(from_label, ink))), random.Random(0), set()
    for _ in range(300):
        new = recombiner.draw(rng, 1)
        latex = as_latex(from_links(new.tokens, new.parents, new.relations))
        assert len(set(zip(new.parents, new.relations, strict=True))) == len(new.shapes) == len(new.boxes)
        assert as_latex(parse_latex(latex)) == latex
        assert (new.boxes[:, 2:] > new.boxes[:, :2]).all()
        seen.add(latex)
    assert len(seen) > 200


def test_the_sparse_network_has_the_dense_ones_output_and_gradient(ink):
    torch.manual_seed(0)
    network = SymbolNetwork().eval()
    strip = written_strip(random.Random(0), [from_label(ink[0]), from_label(ink[-1])], (), wobble=1)
    view, rows, columns = map(torch.from_numpy, (strip.view, strip.rows, strip.columns))
    outputs = (
        network.at_cells(view, rows, columns),
        at_cells(run_network(network, view[None, ..., None])[0], rows, columns),
    )
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-3)
    gradients = [torch.autograd.grad(output.square().mean(), list(network.parameters())) for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-2)


def test_both_networks_are_tuned_exported_and_still_read(capsys):
    for name in "maths_symbols", "maths_layout":
        assert host(f"train {name} --from {name} --data ink.jsonl.xz --steps 3 --learning-rate 0.0001") == 0
        assert host(f"export --target pi --model runs/{name}") == 0
    assert "crohme" in load_cards("export/pi/maths_layout")[0].fields["sources"]
    reader = MathsReader(models="export/pi")
    assert [texts(reader.read(written(latex))) for latex in EXPRESSIONS] == [[latex] for latex in EXPRESSIONS]


def test_pictures_are_scored_by_their_tokens(capsys):
    Image.fromarray(written(r"\frac{1}{2}+\frac{3}{4}")).save("a.png")
    labels = [{"tokens": r"\frac { 1 } { 2 } + \frac { 3 } { 4 }"}, {"latex": r"$\frac12+\frac34$"}, {"latex": "1+3"}]
    Path("photos.jsonl").write_text("\n".join(json.dumps({"file": "a.png"} | label) for label in labels))
    assert host("eval maths --data photos.jsonl --json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["expressions"], summary["right"]) == (3, 2)
    assert Path(summary["contact_sheet"]).exists()
    assert host("train maths_symbols --data photos.jsonl") == 2
    assert "pictures can only be scored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"latex": "x"}', "'file' is missing"),
        ('{"latex": "x", "strokes": [[1, 2, 3]]}', "line 1"),
        ('{"latex": "x", "strokes": [[1, 2]], "symbols": [{"label": "x", "strokes": [1]}]}', "not there"),
        ("", "has no expressions"),
    ],
)
def test_bad_labels_are_named(line, message, capsys):
    Path("bad.jsonl").write_text(line)
    assert host("eval maths --data bad.jsonl") == 2
    assert message in capsys.readouterr().err


def test_scaled_conjugate_gradient_finds_rosenbrocks_minimum():
    *_, last = descend(lambda point: (rosen(point), rosen_der(point)), np.array([-1.2, 1, 0.5]))
    np.testing.assert_allclose(last, 1, atol=1e-5)


def test_the_perceptrons_gradient():
    network, features, labels = Perceptron(4, 5, 3), np.random.default_rng(0).normal(size=(6, 4)), np.arange(6) % 3
    expected = approx_fprime(network.weights, lambda weights: network.error(weights, features, labels)[0])
    np.testing.assert_allclose(network.error(network.weights, features, labels)[1], expected, atol=1e-6)


def test_the_papers_method_tells_five_equations_apart(capsys):
    assert host("classic equations --data ink.jsonl.xz --hands ink.jsonl.xz") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["pictures"], sorted(report["equations"])) == (50, sorted(EXPRESSIONS))
    assert min(report[f"{name}_percent"] for name in ("network", "template_matching", "edgeglyph_nearest")) >= 95
    assert Image.open(report["confusion_plot"]).width > 800


@pytest.mark.skipif(not (SHARED_DATA / "maths").is_dir(), reason="CROHME is not in ../shared/data")
def test_unseen_writers():
    (found,) = load_maths(SHARED_DATA / "maths/crohme", "scoring")
    assert summarise(evaluate(MathsReader(), found.expressions[::3], "plain"))["exact_percent"] >= 50
