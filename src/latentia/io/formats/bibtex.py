"""Read BibTeX as a table of references, by bibtexparser and pylatexenc."""

import html
import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from latentia.io.files import TextFile, refusing

#: Each column's fields by preference, with BibLaTeX's, Scopus's and Web of Science's names.
_FIELDS = {
    "title": "title",
    "abstract": "abstract",
    "year": "year date",
    "authors": "author editor",
    "journal": "journal journaltitle booktitle",
    "keywords": "keywords author_keywords keywords-plus",
    "doi": "doi",
}
_ENTRY = re.compile(
    r"\s*@[A-Za-z]+\s*\{[^{},]*,\s*[\w-]+\s*=|\s*@(?i:string|comment|preamble)\s*\{"
)
_LATEX = re.compile(r"[\\{}~]|--|``|''")
#: Exports leave these bare, where LaTeX would take a comment, a table or mathematics.
_BARE = re.compile(r"(\\.|\$[^\s$](?:[^$]*[^\s$])?\$(?!\d))|([%&#$])")


def looks_like_bibtex(head: list[str]) -> bool:
    """Return whether an entry opens in the first line, but for comments and Scopus's credit."""
    lines = [line for line in head if not line.startswith(("%", "Scopus\n", "EXPORT DATE"))]
    return bool(_ENTRY.match("".join(lines[:3])))


@cache
def _decoder() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

    for library in ("bibtexparser", "pylatexenc"):  # whose complaints would go to the terminal
        logging.getLogger(library).addHandler(logging.NullHandler())
    context = get_default_latex_context_db()
    # It would drop the words that these set.
    fonts = [MacroTextSpec(name, discard=False) for name in ("texttt", "textsf", "mbox", "textup")]
    context.add_context_category("fonts", macros=fonts, prepend=True)
    return LatexNodes2Text(context, strict_latex_spaces=True)


def _plain(value: str) -> str:
    value = html.unescape(value) if re.search(r"&#?\w+;", value) else value
    if _LATEX.search(value):
        value = _decoder().latex_to_text(
            _BARE.sub(lambda found: found[1] or f"\\{found[2]}", value)
        )
    # An accent on \i, the dotless i, is one on i.
    return " ".join(re.sub("ı(?=[\u0300-\u036f])", "i", value).split())


def _reference(entry: Any) -> dict[str, str]:
    fields = {field.key.lower(): str(field.value) for field in entry.fields}
    cells = {"id": entry.key}
    for column, names in _FIELDS.items():
        value = next(filter(None, map(fields.get, names.split())), "")
        cells[column] = _plain(re.sub(r"\s+and\s+", "; ", value) if column == "authors" else value)
    cells["year"] = next(iter(re.findall(r"\d{4}", cells["year"])), "")
    return cells | {"type": entry.entry_type}


def references(file: TextFile) -> Iterator[dict[str, str]]:
    """Yield the cells of each entry, with LaTeX's accents as letters."""
    import bibtexparser
    from bibtexparser import middlewares, model

    _decoder()
    with refusing(file, "a BibTeX file"):
        library = bibtexparser.parse_string(file.text())
    for block in library.blocks:
        line = (block.start_line or 0) + 1
        repeated = getattr(block, "ignore_error_block", None)
        if isinstance(repeated, model.String):  # as in files that were joined
            if repeated.value.strip('"{}') != library.strings_dict[repeated.key].value.strip('"{}'):
                raise file.error(line, f"@string {repeated.key!r} is defined twice. Rename one.")
            continue
        # Databases repeat keys, and sometimes fields. Such an entry is whole all the same.
        if isinstance(block, model.DuplicateBlockKeyBlock | model.DuplicateFieldKeyBlock):
            alone = bibtexparser.Library([*library.strings, block.ignore_error_block])
            alone = middlewares.ResolveStringReferencesMiddleware().transform(alone)
            block = middlewares.RemoveEnclosingMiddleware().transform(alone).blocks[-1]
        if isinstance(block, model.ParsingFailedBlock):
            raise file.error(
                line, "this entry is broken. Close its braces, and add any lost comma."
            )
        if isinstance(block, model.Entry):
            with refusing(file, f"BibTeX on line {line}"):
                reference = _reference(block)
            yield reference
