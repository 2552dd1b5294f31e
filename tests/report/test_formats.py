"""Names that mean something in HTML, Markdown, LaTeX, matplotlib or a spreadsheet stay text."""

import csv
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tests.results.made_up import whole_suite

from seqbench.report import build_report
from seqbench.report.document import Column, Table, Text
from seqbench.report.formats import latex, markdown

ODD = '=<q>"$\\x$_%&|*é../'
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    results = whole_suite(lambda name: ODD + name).write(folder / "results")
    return build_report(results.path, folder / "report").parent


def compile_latex(body, folder):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(rf"{start}{body}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


@pytest.mark.parametrize("name", ["index.html", "README.md"])
def test_pages_show_names_as_text_and_link_only_their_own_files(report, name):
    source = (report / name).read_text(encoding="utf-8")
    page = Page(GITHUB.render(source) if name.endswith(".md") else source)
    assert "table" in page.tags
    assert not page.tags & {"q", "em", "script", "link"}
    for text in ("A title", "ours", "plain", "item 3", "Table 4", "the loss diverged"):
        assert ODD + text in page.text
    linked = {report / link for link in page.links if not link.startswith("#")}
    assert linked == set(report.glob("*/*"))


def test_no_cell_is_a_formula(report):
    cells = [
        cell
        for file in report.parent.rglob("*.csv")
        for row in csv.reader(file.read_text(encoding="utf-8").splitlines())
        for cell in row
    ]
    assert f"'{ODD}ours" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


@given(st.text("\\`*_[]()<>|~&$#!-+=1.:a ;", min_size=1).map(str.strip).filter(bool))
def test_markdown_keeps_any_text(text):
    page = Page(GITHUB.render(markdown.quote(text)))
    assert (page.tags, page.text.strip()) == ({"p"}, text)


@needs_latex
def test_every_table_compiles(report, tmp_path):
    tables = [file.read_text(encoding="utf-8") for file in sorted(report.glob("tables/*.tex"))]
    assert len(tables) > 10
    compile_latex("\\clearpage\n".join(tables), tmp_path)


@needs_latex
def test_latex_bears_any_character_at_the_start_of_a_row(tmp_path):
    names = [*map(chr, range(0x180)), "中文", "😀", "a\n\nb", r"\input{x}", "^^5cx", "[1em]", "*"]
    rows = [[Text(name), Text(name, name, mark="best")] for name in names]
    table = Table("odd", "".join(names[-7:]), [Column("a"), Column("b", "prose")], [rows])
    compile_latex(latex.latex_table(table, "%"), tmp_path)


@needs_latex
@pytest.mark.parametrize("words", [1, 40])
def test_a_long_table_goes_on_over_several_pages_and_loses_no_row(tmp_path, words):
    rows = [[Text(f"row{n}."), Text("dim = 64, " * words)] for n in range(90)]
    table = Table("long", "", [Column("a"), Column("b", "prose")], [rows[:50], rows[50:]])
    source = latex.latex_table(table, "Configs")
    assert re.findall(r"row(\d+)", source) == [str(n) for n in range(90)]
    assert source.count("\\label") == 1
    assert "Float too large" not in compile_latex(source, tmp_path)
