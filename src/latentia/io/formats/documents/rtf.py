"""The text of an RTF file, by striprtf."""

import re

from latentia.io.files import TextFile, refusing
from latentia.io.formats.documents.markup import tidied

#: What is rewritten first, so that striprtf gives the same text as the readers of Word files.
_REWRITES = [
    # Notes and text boxes are text.
    (r"(?:\\\*\s*)?\\(?:footnote|shptxt)(?![a-z])", r"\\line "),
    (r"(?:\\\*\s*)?\\shp(?:inst|grp)?(?![a-z])", r"\\plain "),
    # A tracked deletion is not, nor is the address of a link.
    (r"\{(?=[^{}]*?\\deleted\b)(?![^{}]*\\deleted0)[^{}]*+\}", ""),
    (r"\\fldinst\{", r"\\fldinst {"),
    (r"\\(?:nest)?cell(?![a-z])", r"\\par "),
]


def looks_like_rtf(file: TextFile) -> bool:
    """Return whether a file starts as RTF does."""
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\{\\rtf", file.start))


def rtf_text(file: TextFile) -> str:
    """Return the text, in the code pages that the file declares."""
    from striprtf.striprtf import remove_pict_groups, rtf_to_text

    with file.raw() as stream, refusing(file, "an RTF file"):
        source = stream.read().decode("latin-1")
        source = remove_pict_groups(source[source.index("{\\rtf") :])
        # With these written as codes, every backslash starts a command, and all is ASCII.
        source = re.sub(r"\\([\\{}])|([\x80-\xff])", _as_code, source)
        for pattern, replacement in _REWRITES:
            source = re.sub(pattern, replacement, source)
        text: str = rtf_to_text(source, errors="replace")
    # RTF writes a character beyond the first 65,536 as two halves.
    return tidied(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _as_code(found: re.Match[str]) -> str:
    return f"\\'{ord(found[1] or found[2]):02x}"
