"""Read SubRip and WebVTT subtitles, by webvtt-py."""

import html
import re

from latentia.core.errors import warn
from latentia.io.files import TextFile, refusing
from latentia.io.tables import Columns, columns_of_records

_TIMES = re.compile(r"^[ \t]*\d[\d:.,]*[ \t]*-->", re.MULTILINE)
#: Times with words below them, and not just the number of the next cue.
_SPOKEN = re.compile(rf"{_TIMES.pattern}.*\n(?!.*-->|.*\n.*-->).*\S", re.MULTILINE)
_PLACEMENT = re.compile(r"\{\\[^{}]*\}")  # such as {\an8}
#: Automatic captions time each word, and show each line again while the next one appears.
_TIMED_WORD = re.compile(r"<\d[\d:.]+><c>")


def looks_like_vtt(head: list[str]) -> bool:
    """Return whether the first line is WebVTT's mark."""
    return head[0].split()[0] == "WEBVTT" and any(map(_TIMES.match, head))


def looks_like_srt(head: list[str]) -> bool:
    """Return whether a number leads a line of times."""
    return len(head) > 1 and head[0].strip().isdecimal() and bool(_TIMES.match(head[1]))


def read_cues(file: TextFile) -> Columns:
    """Return the words of each cue, with its times and any speaker."""
    from webvtt import srt, vtt

    source = file.text().lstrip()
    lines = source.split("\n")
    with refusing(file, "a file of subtitles"):
        if source.startswith("WEBVTT"):
            cues = vtt.parse(lines).captions
        else:
            cues = srt.parse([line.strip() for line in lines])
    if (n_lost := len(_SPOKEN.findall(source)) - len(cues)) > 0:
        warn(f"{file.path}: left out {n_lost:,} cues whose number or times are broken. Mend them.")
    is_rolling = bool(_TIMED_WORD.search(source))
    records, last = [], ""
    for cue in cues:
        said = []
        for line in map(str.strip, html.unescape(_PLACEMENT.sub("", cue.text)).split("\n")):
            if line and not (is_rolling and line == last):
                said.append(last := line)
        if said:
            speaker = {"speaker": html.unescape(cue.voice)} if cue.voice else {}
            records.append({"text": " ".join(said), "start": cue.start, "end": cue.end} | speaker)
    return columns_of_records(records)


def spoken_text(file: TextFile) -> str:
    """Return the words of all cues, a cue on each line."""
    return "\n".join(read_cues(file).get("text", []))
