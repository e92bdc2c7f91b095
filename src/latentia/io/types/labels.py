"""Labels, which keep their spelling but for letter case, and the words for yes and no."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from latentia.io.frames import Label
from latentia.io.types.numerals import plain_number

_ENGLISH = {"yes": 1, "no": 0, "true": 1, "false": 0, "1": 1, "0": 0}
#: A column has the English words and at most one of these pairs, so that SI, JA and NO stay apart.
_PAIRS = """
y/n t/f j/n ja/nein wahr/falsch oui/non vrai/faux sí/no si/no sì/no verdadero/falso vero/falso
sim/não verdadeiro/falso ja/nee waar/onwaar ja/nej ja/nei tak/nie evet/hayır да/нет истина/ложь
是/否 はい/いいえ
"""
_ANSWERS = [_ENGLISH | dict(zip(pair.split("/"), (1, 0), strict=True)) for pair in _PAIRS.split()]
_MOST_SPELLINGS = 24  # of those eight words, in three letter cases


def yes_or_no(distinct: Collection[str]) -> dict[str, int] | None:
    """Return 1 or 0 for each text, if all of them say yes or no."""
    if len(distinct) > _MOST_SPELLINGS:
        return None
    words = {text: text.lower().removesuffix(".0") for text in distinct}
    for answers in _ANSWERS:
        if answers.keys() >= {*words.values()}:
            return {text: answers[word] for text, word in words.items()}
    return None


def answers_like(texts: Iterable[str]) -> tuple[str, str]:
    """Return no and yes, spelled as some answers spell them."""
    counts = Counter(filter(None, texts))
    answers = yes_or_no(counts) or {}
    usual = {answers[text]: text for text, _ in reversed(counts.most_common()) if text in answers}
    if len(usual) == 1:
        ((answer, text),) = usual.items()
        pairs = (pair.split("/")[::-1] for pair in ("yes/no", "true/false", "1/0", *_PAIRS.split()))
        other = next((pair[1 - answer] for pair in pairs if pair[answer] == text.lower()), "")
        usual[1 - answer] = (
            other.upper() if text.isupper() else other.title() if text.istitle() else other
        )
    return usual.get(0) or "no", usual.get(1) or "yes"


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def folded(counts: Counter[str]) -> dict[str, str]:
    """Return each label's commonest spelling among those that differ in case, width or spacing."""
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(_folded(label), label)
    return {label: usual[_folded(label)] for label in counts}


def in_order(labels: Iterable[str]) -> list[str]:
    """Sort labels: by the codes that their file gave them, then numbers, then by the alphabet."""

    def place(label: str) -> tuple[float, float, str, str]:
        code = label.code if isinstance(label, Label) else math.inf
        number = plain_number(label)
        return code, math.inf if number is None else number, label.casefold(), label

    return sorted(labels, key=place)
