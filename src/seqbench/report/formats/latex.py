"""A table as LaTeX floats, one per page that it fills, which need only the booktabs package."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from seqbench.report.document import Table, Text, one_line

_COLUMN_CHARACTERS, _PAGE_CHARACTERS = 56, 115  # in the small font of a two-column paper
_PAGE_LINES, _ARTICLE_CHARACTERS = 40, 75  # of a one-column article, the smallest page in use
_MARKS = {"best": r"\textbf{{{}}}", "second": r"\underline{{{}}}"}
_SYMBOLS = {
    **{char: rf"\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # or they extend the \\ that ends the row above
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "∞": r"$\infty$",
    "–": r"\textendash{}",
    "…": r"\dots{}",
}


def latex_table(table: Table, title: str) -> str:
    widths = [
        _width(column.name, cells)
        for column, *cells in zip(table.columns, *table.rows, strict=True)
    ]
    total = sum(widths) + 3 * len(widths)
    has_prose = any(column.kind == "prose" for column in table.columns)
    environment = "table*" if has_prose or total > _COLUMN_CHARACTERS else "table"
    tight = total > _PAGE_CHARACTERS and not has_prose
    header = [
        _heading(column.name, width) for column, width in zip(table.columns, widths, strict=True)
    ]
    prose_share = _prose_share(table, widths)
    letters = {"name": "l", "number": "r", "prose": rf"p{{{prose_share:.2f}\linewidth}}"}
    alignment = "".join(letters[column.kind] for column in table.columns)
    floats = []
    for page, groups in enumerate(_pages(table, prose_share)):
        caption = f"{title}, continued." if page else f"{title}. {table.caption}"
        floats += [
            rf"\begin{{{environment}}}",
            r"\centering" + (r"\scriptsize\setlength\tabcolsep{3pt}" if tight else r"\small"),
            rf"\caption{{{quote(caption)}}}\smallskip",
            *([] if page else [rf"\label{{tab:{table.name}}}"]),
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            "\n\\midrule\n".join([_row(header), *(_rows(group) for group in groups if group)]),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(floats) + "\n"


def _pages(table: Table, prose_share: float) -> list[list[list[Sequence[Text]]]]:
    """The groups of rows on each page. A float that is too tall loses its last rows."""
    prose = [place for place, column in enumerate(table.columns) if column.kind == "prose"]
    width = int(prose_share * _ARTICLE_CHARACTERS)
    pages: list[list[list[Sequence[Text]]]] = [[]]
    used = 0
    for group in table.groups:
        pages[-1].append([])
        for row in group:
            lines = max([1, *(len(textwrap.wrap(row[place].written(), width)) for place in prose)])
            if used and used + lines > _PAGE_LINES:
                pages.append([[]])
                used = 0
            pages[-1][-1].append(row)
            used += lines
    return pages


def quote(text: str) -> str:
    return re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", "".join(map(_character, one_line(text))))


def _character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if char <= "ÿ" and unicodedata.normalize("NFD", char)[0].isascii():
        return char
    # pdfLaTeX stops at a character that it lacks, so there the code point stands in.
    return rf"\ifdefined\Umathchar {char}\else{{[U+{ord(char):04X}]}}\fi{{}}"


def _prose_share(table: Table, widths: Sequence[int]) -> float:
    """Prose wraps, in the room that the other columns leave."""
    kinds = [column.kind for column in table.columns]
    used = sum(width + 3 for width, kind in zip(widths, kinds, strict=True) if kind != "prose")
    return max(0.9 - used / _PAGE_CHARACTERS, 0.2) / max(kinds.count("prose"), 1)


def _width(heading: str, cells: Iterable[Text]) -> int:
    return max(map(len, [*heading.split(" ", 1), *(cell.written() for cell in cells)]))


def _heading(name: str, width: int) -> str:
    if len(name) <= width:
        return quote(name)
    return r"\shortstack[r]{" + r"\\".join(map(quote, name.split(" ", 1))) + "}"


def _rows(rows: Iterable[Sequence[Text]]) -> str:
    return "\n".join(_row(cell.written(quote, **_MARKS) for cell in row) for row in rows)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
