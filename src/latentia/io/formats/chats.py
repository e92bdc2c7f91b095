"""Read what Telegram, WhatsApp and Meta's services export, a row for each message."""

import datetime
import re
from contextlib import suppress
from typing import Any

from latentia.core import progress
from latentia.io.files import TextFile
from latentia.io.tables import Columns

Record = dict[str, Any]

_EXPORT = re.compile(
    rb'\s*\{\s*("participants"\s*:\s*\[|"about"\s*:.*Telegram|"name"\s*:.*"messages"\s*:\s*\[)',
    re.S,
)
WHATSAPP_NAME = re.compile(r"(?i)(_chat|.*whatsapp.*)\.txt")
#: Keys that together mark a record of Facebook's or Instagram's.
_META_KEYS = (
    {"sender_name", "timestamp_ms"},
    {"timestamp", "data", "title"},
    {"timestamp", "data", "attachments"},
    {"string_map_data"},
    {"creation_timestamp", "uri"},
    {"media", "creation_timestamp"},
)
_DAY = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?,? (?:[^\W\dA-Z]{1,6} ?)?"  # and a word such as "at"
_HALF = r"(?: ?(?:[AaPp]\.? ?[Mm]\.?|[^\W\dA-Z]{1,12}\.?|Uhr))?"  # of the day
#: The start of a message, as iPhones and as Android phones write it.
_WHATSAPP = re.compile(
    rf"(?:\[(?P<ios>{_DAY}\d\d?[:.]\d\d(?:[:.]\d\d)?{_HALF})\] (?=[^:]{{1,80}}:)"
    rf"|(?P<android>{_DAY}\d\d?[:.]\d\d{_HALF}) [-–] )(?:(?P<sender>[^:]{{1,80}}):(?: |$))?"
)
_LOG_LEVELS = {"DEBUG", "INFO", "WARN", "WARNING", "ERROR"}
#: What stands for a picture or the like. iPhones mark all that WhatsApp itself says.
_PLACEHOLDER = re.compile(r"\u200e.*|<[^<>]{1,40}> *$|^\S+-WA\d+\.\w+ \(.*\) *$", re.MULTILINE)


def looks_like_export(start: bytes) -> bool:
    """Return whether a JSON file starts as a chat does, among the other files of a download."""
    return bool(_EXPORT.match(start))


def _objects(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _telegram_text(text: Any) -> str:
    """Join the pieces that a message with a link or a bold word is cut into."""
    pieces = text if isinstance(text, list) else [text]
    texts = (piece.get("text") if isinstance(piece, dict) else piece for piece in pieces)
    return "".join(each for each in texts if isinstance(each, str))


def _telegram(export: Record) -> list[Record]:
    lists = (export.get(key) for key in ("chats", "left_chats"))
    account = [c for each in lists if isinstance(each, dict) for c in _objects(each.get("list"))]
    chats = [chat for chat in account or [export] if {"type", "messages"} <= chat.keys()]
    messages = (message for chat in chats for message in _objects(chat["messages"]))
    if not any({"id", "type", "date", "text"} <= message.keys() for message in messages):
        return []
    records = []
    for chat in chats:
        for message in _objects(chat["messages"]):
            record = {name: value for name, value in message.items() if name != "text_entities"}
            if account:  # each chat counts its own messages
                record["id"] = f"{chat.get('id')}/{message.get('id')}"
            record["text"] = _telegram_text(message.get("text"))
            record["sender"] = message.get("from") or message.get("actor")
            records.append(record | {"chat": chat.get("name") or chat["type"]})
    return records


def _from_meta(value: Any) -> Any:
    """Decode strings. Meta writes each byte of their UTF-8 as if it were a character."""
    if isinstance(value, dict):
        return {_from_meta(key): _from_meta(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_from_meta, value))
    if isinstance(value, str):
        with suppress(UnicodeError):  # another program has decoded it already
            return value.encode("latin-1").decode("utf-8")
    return value


def _date(seconds: Any, per_second: int = 1) -> str | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return datetime.datetime.fromtimestamp(seconds // per_second, datetime.UTC).isoformat()
    return None


def _meta_message(message: Record, chat: Any) -> Record:
    sent = {"sender": message.get("sender_name"), "date": _date(message.get("timestamp_ms"), 1000)}
    return {"content": None} | message | sent | {"chat": chat}


def _meta_post(post: Record) -> Record:
    """Bring up what a post or a comment says. Its title only tells that it was written."""
    parts = _objects(post.get("data"))
    comments = _objects([part.get("comment") for part in parts])
    said = [part.get("post") for part in parts] + [each.get("comment") for each in comments]
    text = "\n".join(each for each in said if isinstance(each, str))
    return post | {"text": text, "date": _date(post.get("timestamp"))}


def messages_in(export: Any, origin: dict[str, str]) -> Any:
    """Return an export's messages as an array of records. Any other JSON comes back as it is.

    A text column that is not called "text" is named in ``origin``.
    """
    if isinstance(export, dict) and (messages := _telegram(export)):
        return messages
    arrays = export.values() if isinstance(export, dict) else [export]
    first = [record for array in arrays for record in _objects(array)[:20]]
    first += [medium for record in first for medium in _objects(record.get("media"))[:1]]
    if not any(keys <= record.keys() for record in first for keys in _META_KEYS):
        return export
    export = _from_meta(export)
    if isinstance(export, dict) and (messages := _objects(export.get("messages"))):
        origin["column"] = "content"
        return [_meta_message(each, export.get("title")) for each in messages]
    arrays = export.values() if isinstance(export, dict) else [export]
    posts = [post for array in arrays for post in _objects(array)]
    if any(part.keys() & {"post", "comment"} for p in posts for part in _objects(p.get("data"))):
        return list(map(_meta_post, posts))
    return export


def _opening(line: str) -> tuple[re.Match[str] | None, str]:
    line = line.lstrip("\u200e\u200f\ufeff")
    found = _WHATSAPP.match(line.replace("\u202f", " ").replace("\xa0", " "))
    return found, line[found.end() :] if found else line


def looks_like_whatsapp(head: list[str]) -> bool:
    """Return whether lines start with WhatsApp's date and time, and are no diary or log."""
    found = [_opening(line)[0] for line in head]
    senders = [each["sender"] for each in found if each]
    named = list(filter(None, senders))
    if not found[0] or not named or not _LOG_LEVELS.isdisjoint(named):
        return False
    # A group's first lines may be mostly notices of who joined.
    return 2 * len(named) >= len(senders) or len(set(named)) < len(named) or "end-to-end" in head[0]


def read_whatsapp(file: TextFile) -> Columns:
    """Return each message, which may have several lines. A picture is an empty one."""
    entries: list[tuple[re.Match[str], list[str]]] = []
    for number, line in enumerate(file.text().split("\n"), start=1):
        found, text = _opening(line)
        if found:
            entries.append((found, [text]))
        elif entries:
            entries[-1][1].append(line)
        elif line.strip():
            raise file.error(number, "is no WhatsApp message. Delete what is above the first one.")
    sent = [(found, lines) for found, lines in entries if found["sender"]]
    if n_notices := len(entries) - len(sent):
        progress.remark(f"{file.path}: left out {n_notices:,} notices that have no sender.")
    return {
        "text": [_PLACEHOLDER.sub("", "\n".join(lines)).strip() for _, lines in sent],
        "date": [found["ios"] or found["android"] for found, _ in sent],
        "sender": [found["sender"].strip("~ \u202a\u202c") for found, _ in sent],
    }
