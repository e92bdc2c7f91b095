"""Find the HTML and XML in a text that may as well be plain, or mathematics.

A parser would take "a<b and c>d" for a tag. Here a tag has to look like nothing else.
"""

import html
import re
from collections.abc import Iterator
from functools import cache
from html.entities import html5

_ELEMENTS = frozenset(
    """
    a abbr address area article aside audio b base bdi bdo big blockquote body br button canvas
    caption center cite code col colgroup dd del details dfn dialog div dl dt em embed fieldset
    figcaption figure font footer form frame h1 h2 h3 h4 h5 h6 head header hr html i iframe img
    input ins kbd label legend li link main mark menu meta nav nobr noscript object ol optgroup
    option p picture pre q s samp script section select small source span strike strong style sub
    summary sup svg table tbody td textarea tfoot th thead time title tr tt u ul var video wbr
    """.split()  # noqa: SIM905
)
_NAME = r"[a-z][a-z0-9]*+(?:[:_-][a-z0-9]++)*+"
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|(?:(?!&[lg]t;)[^\s<>])++)"""
_FLAG = "allowfullscreen|async|checked|controls|defer|disabled|hidden|noshade|nowrap|open|selected"
# Feeds and APIs deliver HTML with its brackets escaped once more.
_MARKUP = re.compile(
    rf"""(?:<|&lt;)(?:
        (?<=<)(?: (?P<code>script|style)(?:\s[^<>]*+)?> (?:(?!</?(?P=code)\b).)*+ </(?P=code)\s*>
                | !-- (?:(?!<!--|-->).)*+ -->
                | (?:!doctype\s|\?xml\s|!\[if\s|!\[endif) [^<>]*+> | !\[cdata\[ )
      | (?P<closes>/)? (?P<name>{_NAME})
        (?P<attributes>
            (?: (?:\s++[\w:.@-]++){{1,9}}+ \s*+=\s*+ (?=["']) {_VALUE}
              | (?:\s++(?:{_FLAG}))*+ \s++{_NAME}={_VALUE} )
            (?:\s*+[\w:.@-]++(?:\s*+=\s*+(?:{_VALUE})?)?){{0,99}}+
          | (?:\s++(?:{_FLAG}))*+ )
        \s*+ (?P<empty>/)? (?:>|&gt;) )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)
_CLOSING = re.compile(rf"(?:<|&lt;)/({_NAME})", re.IGNORECASE | re.ASCII)
#: Emphasis that starts or ends inside a word, as in "<b>W</b>ord".
_IN_WORD = re.compile(r"(?<=[^\W\d_])</?(?:b|i|u|em|strong|mark|span|font|wbr/?)>(?=[a-zß-ÿа-я])")
_ENTITY = re.compile(
    r"&(?:amp;)*+(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};"
    r"|(?:amp|nbsp|quot|lt|gt)\b|)"
)


def may_have_tags(text: str) -> bool:
    """Rule out most texts quickly."""
    return "<" in text or ("&" in text and "&lt;" in text)  # one character is found far sooner


def tags(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each tag, comment, script and style sheet between words.

    A bare name that HTML lacks, such as <unk>, is a tag only if the text also closes it.
    """
    if not may_have_tags(text):
        return
    closed = cache(lambda: set(_CLOSING.findall(text)))
    for found in _MARKUP.finditer(text):
        name = found["name"]
        is_bare = name and not (found["closes"] or found["attributes"] or found["empty"])
        is_html = name and (name.lower() if name.isupper() else name) in _ELEMENTS
        if is_bare and not (is_html or ":" in name or name in closed()):
            continue
        if not _IN_WORD.match(text, found.start()):
            yield found.span()


def without_tags(text: str) -> str:
    """Put a space in place of each of :func:`tags`."""
    pieces, done = [], 0
    for start, stop in tags(text):
        pieces.append(text[done:start])
        done = stop
    return " ".join([*pieces, text[done:]])


def decoded(text: str) -> str:
    """Take the tags out of words, and resolve entities. "R&D" and "?a=1&copy=2" have none."""
    if "<" in text:
        text = _IN_WORD.sub("", text)
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[:1] == "#" else html5.get(name, f"&{name}")
