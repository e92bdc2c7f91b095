"""Numbers as people write them: grouped, with either decimal mark, in a currency or in per cent."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import regex

MARKS = {"point": ".", "comma": ","}

_ISO_4217 = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD
BTN BWP BYN BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB
EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR
ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL
MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN
PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP
STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST
XAF XCD XOF XPF YER ZAR ZMW ZWG
"""
_LOCAL = r"""
[Kk]r S?Fr Rs Rp RM RMB Ft Kč zł lei TL Lek KM kn din Ksh KSh F?CFA Bs Gs S/
[Ee]uros? руб р грн лв дин ден сом đ 円 元 원 บาท ر\.س د\.إ ريال
"""
_CURRENCY = (
    rf"[A-Z]{{0,3}}\p{{Sc}}[A-Z]{{0,3}}|{'|'.join(_ISO_4217.split())}"
    rf"|(?:{'|'.join(_LOCAL.split())})\.?|R(?=\s|\d+[.,\s]\d)"  # R1 is rather an id than a rand
)
_SIGN = r"[-+−–(]\s*"
_NUMERAL = regex.compile(
    rf"(?P<before>(?:{_SIGN})?(?:(?P<unit>{_CURRENCY}|%)\s*(?:{_SIGN})?)?)"
    r"(?:(?P<digits>\d(?:[\d.,'’\s]{0,400}\d)?|[.,]\d+)(?P<power>[eE][-+]?\d{1,3}|[.,][-–—]{1,2})?"
    r"|(?P<nil>[-–—]))"
    rf"(?P<after>\)?(?:\s*(?P<unit>{_CURRENCY}|[%‰％٪]))?(?:\s*[-−)])?)"
)
#: For each decimal mark: groups of three, or India's of two before the last, and then a fraction.
_READINGS = {
    mark: re.compile(
        rf"(?P<whole>\d*|(?!0)\d{{1,3}}(?P<group>[{other}'’\s])(?:\d{{3}}(?P=group))*\d{{3}}"
        rf"|(?!0)\d\d?(?:{other}\d\d)+(?P<lakh>{other})\d{{3}})(?:[{mark}](?P<fraction>\d+))?"
    )
    for mark, other in ((".", ","), (",", r"\."))
}
_OTHER_SCRIPTS = str.maketrans("٫٬．，－", ".,.,-")
_LONGEST = 500  # characters. Longer texts stay out of the cache of numerals
_NEGATIVE = re.compile("[-−–(]")


@dataclass(frozen=True)
class Numeral:
    """A written number. ``readings`` has its parts under each decimal mark that makes sense."""

    before: str
    readings: dict[str, re.Match[str]]
    power: str
    after: str
    unit: str

    @property
    def is_negative(self) -> bool:
        """Whether it has a minus, or an accountant's brackets."""
        return bool(_NEGATIVE.search(self.before + self.after))

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of 1,234 does."""
        return len({each["fraction"] for each in self.readings.values()}) > 1

    def parts(self, mark: str) -> re.Match[str]:
        """Return the reading under a decimal mark, or else the only one."""
        return self.readings.get(mark) or next(iter(self.readings.values()))

    def value(self, mark: str) -> float:
        """Return the number. A percentage stays as it is written: 20% is 20."""
        parts = self.parts(mark)
        whole = "".join(filter(str.isdecimal, parts["whole"]))
        sign = "-" if self.is_negative else ""
        return float(f"{sign}0{whole}.{parts['fraction'] or 0}{self.power}")


@lru_cache(1 << 16)
def numeral(cell: str) -> Numeral | None:
    """Take a cell apart, if it holds one number."""
    cell = cell if cell.isascii() else regex.sub(r"\p{Cf}", "", cell).translate(_OTHER_SCRIPTS)
    if not (found := _NUMERAL.fullmatch(unicodedata.normalize("NFC", cell.strip()))):
        return None
    before, after, units = found["before"], found["after"], found.captures("unit")
    if len(units) > 1 or len(_NEGATIVE.findall(before + after)) > 1:
        return None
    if before.count("(") != after.count(")") or (found["nil"] and not units):
        return None
    digits, power = found["digits"] or "0", found["power"] or ""
    if power[:1] in (".", ","):  # 12.– is a round price
        digits, power = digits + power[0] + "00", ""
    readings = {
        mark: parts for mark, form in _READINGS.items() if (parts := form.fullmatch(digits))
    }
    return Numeral(before, readings, power, after, "".join(units)) if readings else None


def plain_number(cell: str) -> float | None:
    """Return a number as a program writes it, or else None."""
    try:
        value = float(cell)
    except ValueError:
        return None
    return None if "_" in cell or math.isnan(value) else value


def is_number(cell: str) -> bool:
    """Return whether a cell holds a number, rather than text or nothing."""
    return plain_number(cell) is not None or (len(cell) < _LONGEST and numeral(cell) is not None)


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers. The signs are what goes before the digits, and after."""

    mark: str = "."
    group: str = ""
    in_lakhs: bool = False
    #: None for a column that has exponents.
    decimals: int | None = None
    positive: tuple[str, str] = ("", "")
    negative: tuple[str, str] = ("-", "")

    @classmethod
    def of(cls, cells: Iterable[str], mark: str) -> Notation:
        """Return the usual form of some cells."""
        if not (found := list(filter(None, map(numeral, cells)))):
            return cls(mark)
        parts = [each.parts(mark) for each in found]
        group = next(filter(None, (each["group"] or each["lakh"] for each in parts)), "")
        decimals = max(len(each["fraction"] or "") for each in parts)
        forms = (Counter((n.before, n.after) for n in found if n.is_negative == s) for s in (0, 1))
        positive, negative = (max(each, key=each.__getitem__, default=None) for each in forms)
        before, after = (re.sub(r"[-+−–()]\s*", "", s) for s in positive or negative or ())
        return cls(
            mark,
            group,
            any(each["lakh"] for each in parts),
            None if any(each.power for each in found) else decimals,
            (before, after),
            negative or (f"-{before}", after),
        )

    @property
    def is_plain(self) -> bool:
        """Whether programs read it as it is."""
        return replace(self, decimals=None) == Notation()

    def write(self, value: float, step: float) -> str:
        """Write a number with the column's decimals, or with enough to show ``step``."""
        if self.decimals is None or not math.isfinite(value):
            digits = repr(abs(value))
        else:
            needed = math.ceil(-math.log10(step)) if step > 0 else 0
            digits = f"{abs(value):,.{max(self.decimals, needed)}f}"
        whole, _, fraction = digits.partition(".")
        if self.decimals is not None:
            fraction = fraction.rstrip("0").ljust(self.decimals, "0")
        if self.in_lakhs:
            whole = re.sub(r"(?<=\d)(?=(\d\d)*\d{3}$)", ",", whole.replace(",", ""))
        before, after = self.negative if value < 0 and digits.strip("0.") else self.positive
        whole = whole.replace(",", self.group)
        return f"{before}{whole}{self.mark if fraction else ''}{fraction}{after}"
