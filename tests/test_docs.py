"""The docs' examples are the files that run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import seqbench
from seqbench.report.cells import signed_percent

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["my_model.py", "test_my_model.py"])
def test_the_page_shows_the_example_as_it_is(name):
    example = (ROOT / "examples" / name).read_text(encoding="utf-8")
    assert example in (ROOT / "docs" / "own-model.md").read_text(encoding="utf-8")
    assert len(example.splitlines()) < 50


def test_the_example_suite_runs(tmp_path):
    suite = ROOT / "examples" / "my_suite.toml"
    results = seqbench.run(suite, out=tmp_path, models=["pop", "MyModel"], seeds=[0], jobs=1)
    scores = results.summary.query("metric == 'MRR@20'").set_index(["model", "variant"])["mean"]
    assert scores["MyModel", "default"] > 3 * scores["pop", "default"]
    assert scores["MyModel", "default"] != scores["MyModel", "no projection"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = (page.parent / file if file else page).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors


@pytest.mark.parametrize(
    ("model", "dataset", "over", "metric"),
    [
        ("context_hybrid", "ml-1m-refit", "cosrec", "MAP"),
        ("sdbdp", "eshop2008", "cohhn", "MRR@20"),
        ("afgsrec", "delicious", "serec", "MRR@20"),
    ],
)
def test_the_readmes_gains_and_verdicts_are_the_published_ones(model, dataset, over, metric):
    claims = seqbench.load(model, out=ROOT).claims.set_index(["model", "dataset", "over", "metric"])
    claim = claims.sort_index().loc[model, dataset, over, metric]
    lines = PAGES[0].read_text(encoding="utf-8").splitlines()
    [row] = [line for line in lines if f"(report/{model}/README.md) |" in line]
    assert f"| {signed_percent(claim.measured)} |" in row
    assert row.endswith(f"| {claim.verdict} |")
