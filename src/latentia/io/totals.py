"""Tell the rows of totals at a table's foot from its data."""

import math
import re
from collections.abc import Sequence

from latentia.io.tables import plain_name
from latentia.io.types.missing import is_gap
from latentia.io.types.numerals import MARKS, is_number, numeral

_WORDS = """
total totals totaux totale totali totales totais totaal totalt totalsum subtotal
subtotals subtotale subtotaal sum sums summe gesamt gesamtsumme gesamtergebnis
insgesamt zusammen zwischensumme summa somme somma suma soma yhteensä kokku razem
ogółem celkem spolu összesen ukupno skupaj toplam jumlah σύνολο итого всего разом
усього всього общо укупно المجموع الإجمالي مجموع جمع कुल মোট รวม 合計 合计 总计 總計 小計 小计
総計 합계 총계 소계
"""
_AVERAGE = re.compile("average|mean|median|mittelwert|durchschnitt|moyenne|promedio|среднее|平均")
_LABEL = re.compile(
    rf"((grand|gran|sub|sous|genel|overall|column)[ -])?({'|'.join(_WORDS.split())})"
    r"( (général|general|geral|generale|complessivo))?|i alt|tổng( cộng)?|общий итог|סה.כ"
)
#: As in "Total responses" and "Total (n = 30)".
_AFTER_LABEL = re.compile(
    r"(?i)(?: (?:responses|respondents|answers|count))?[\s:(]*(?:n ?= ?)?\d*\)?$"
)
_ROUNDED_SUM, _ROUNDED_MEAN = 1e-3, 0.02  # relative errors; a mean is often given to two digits
_LONGEST_LABEL = 60  # characters
_CODE = re.compile(r"\S*\d[\S ]{0,20}")  # a number, a date or an id


def is_label(text: str) -> bool:
    """Return whether a cell says "total" and nothing else."""
    return bool(_LABEL.fullmatch(plain_name(text).strip(" :*.=-")))


def is_average(text: str) -> bool:
    """Return whether a cell says "average" and nothing else."""
    return bool(_AVERAGE.fullmatch(plain_name(text).strip(":")))


def _sums_up(cell: str, above: list[str], averages: bool, is_whole: bool) -> bool:
    """Return whether a number is the sum or the mean of those above, to within their rounding."""
    if not all(map(is_number, above)):
        return is_whole and cell.strip() == str(len(above))  # a count
    numerals = list(filter(None, map(numeral, [cell, *above])))
    for mark in MARKS.values() if len(numerals) > len(above) else ():  # either may add up
        total, *parts = (each.value(mark) for each in numerals)
        if total is None or len(values := [value for value in parts if value]) < 2:
            continue
        if averages:
            agrees = math.isclose(total, sum(values) / len(parts), rel_tol=_ROUNDED_MEAN)
        else:
            agrees = math.isclose(total, sum(values), rel_tol=_ROUNDED_SUM)
        if agrees or (not is_whole and total > sum(values) > 0):
            return True
    return False


def is_total(row: Sequence[str], above: Sequence[Sequence[str]], is_whole: bool) -> bool:
    """Return whether a row sums up those above, which are all of them if ``is_whole``.

    It has no words but a label. That is not enough, for a company may be called Total: a number
    must add up, or the label must stand where the other rows have a number or a code.
    """
    filled = [place for place, cell in enumerate(row) if not is_gap(cell)]
    worded = [place for place in filled if not is_number(row[place])]
    if len(worded) > 1:
        return False
    label = _AFTER_LABEL.sub("", row[worded[0]][:_LONGEST_LABEL]) if worded else ""
    if worded and not (is_label(label) or is_average(label)):
        return False
    columns = [[each[n] for each in above if not is_gap(each[n])] for n in range(len(row))]
    if worded and len(own := columns[worded[0]]) > 1 and all(map(_CODE.fullmatch, own)):
        return True
    lacks_a_key = any(len(columns[n]) == len(above) for n in range(len(row)) if n not in filled)
    numbered = [n for n in filled if n not in worded]
    agreed = [_sums_up(row[n], columns[n], is_average(label), is_whole) for n in numbered]
    if is_average(label):  # which is also a verdict, beside an average rating
        is_no_rating = lacks_a_key or any(row[n] not in columns[n] for n in numbered)
        return is_no_rating and bool(agreed) and all(agreed)
    if worded:
        return any(agreed)
    return is_whole and lacks_a_key and len(above) > 3 and bool(agreed) and all(agreed)
