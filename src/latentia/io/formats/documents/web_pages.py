"""The text of a web page, or of an email."""

import re
from collections.abc import Mapping

from latentia.io.files import TextFile, refusing
from latentia.io.formats import unread
from latentia.io.formats.documents.markup import Gatherer, Role, tidied

_NAMES = {
    Role.SKIPPED: "title script style template noscript svg nav del select rt rp xml iframe",
    Role.PARAGRAPH: """address article aside blockquote body caption dd details div dl dt fieldset
        figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p section
        summary table tr ul center""",
    Role.VERBATIM: "pre textarea",
    Role.SPACED: "td th img button label sup",
}
_ROLES: dict[str, Role | str] = {n: role for role, names in _NAMES.items() for n in names.split()}
_ROLES["br"] = "\n"
_START = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html)[\s>]", re.I | re.DOTALL
)


def looks_like_html(head: list[str]) -> bool:
    """Return whether the lines open one page, and are not a page each."""
    is_one_a_line = len(head) > 1 and all(map(_START.match, head[:2])) and "</html>" in head[0]
    return bool(_START.match("".join(head))) and not is_one_a_line


def _role(name: str, attributes: Mapping[str, str]) -> Role | str:
    if attributes.get("role") == "navigation":
        return Role.SKIPPED
    return _ROLES.get(name, Role.INLINE)


def _shown(path: object, html: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(target=Gatherer(path, _role), encoding="utf-8", huge_tree=True)
    return str(etree.fromstring(html.encode(errors="replace"), parser))


def html_text(file: TextFile) -> str:
    """Return what a page says, without its scripts, styles and menus."""
    unread.check_page(file, html := file.text())
    return _shown(file.path, html)


def email_text(file: TextFile) -> str:
    """Return the subject and the body of a message, without its attachments."""
    import email.policy

    with file.raw() as stream, refusing(file, "an email"):
        message = email.message_from_bytes(stream.read(), policy=email.policy.default)
        body = message.get_body(("plain", "html"))
        subject, text = message.get("subject", ""), body.get_content() if body is not None else ""
    if body is not None and body.get_content_subtype() == "html":
        text = _shown(file.path, text)
    return tidied(f"{subject}\n\n{text}")
