"""What the user has said of a table's cells."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

import msgspec

from latentia.core.errors import LatentiaError, listed, option
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.frames import as_text
from latentia.io.nested import cells_of
from latentia.io.tables import column_named, plain_name
from latentia.io.types.dates import DATE_ORDERS
from latentia.io.types.numerals import MARKS

Type = Literal["number", "whole number", "yes or no", "label", "date", "duration", "id", "text"]
TYPES: tuple[Type, ...] = get_args(Type)
#: Among the missing values, this says that no others are.
NONE = "none"
_EVERY = ""  # stands for a column's name, where a rule holds for all
_SHORT_NAMES = {"whole": "whole number", "integer": "whole number", "yes no": "yes or no"}


class CellRules(msgspec.Struct, frozen=True, omit_defaults=True):
    """The missing values and the type of each column, and how numbers and dates are written."""

    missing: dict[str, list[str]] = {}
    types: dict[str, Type] = {}
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None

    @classmethod
    def of(cls, layout: Layout) -> CellRules:
        """Check the options, in whatever types they came."""
        decimal, order = layout.decimal, layout.date_order
        found = {
            "missing": _missing(layout.missing),
            "types": _types(layout.types),
            "decimal": decimal and check_choice(option("decimal"), decimal, tuple(MARKS)),
            "date_order": order and check_choice("date_order", order, DATE_ORDERS),
        }
        return msgspec.convert({name: value for name, value in found.items() if value}, cls)

    @classmethod
    def restored(cls, origin: Mapping[str, str]) -> CellRules:
        """Undo :meth:`stored`."""
        return msgspec.convert(json.loads(origin.get("cells", "{}")), cls)

    def stored(self) -> dict[str, str]:
        """Return the rules as an entry for a corpus's ``origin``, or none if there are none."""
        given = msgspec.to_builtins(self)
        return {"cells": json.dumps(given)} if given else {}

    def over(self, earlier: CellRules) -> CellRules:
        """Return these rules, with earlier ones for all that these leave open."""
        missing = dict(earlier.missing)
        for name, codes in self.missing.items():
            kept = [] if NONE in codes else missing.get(name, [])
            missing[name] = list(dict.fromkeys([*kept, *codes]))
        return CellRules(
            missing,
            earlier.types | self.types,
            self.decimal or earlier.decimal,
            self.date_order or earlier.date_order,
        )

    def without(self, names: Iterable[str]) -> CellRules:
        """Return the rules for all but some columns."""
        gone = set(map(plain_name, names))
        return msgspec.structs.replace(
            self,
            missing={n: each for n, each in self.missing.items() if plain_name(n) not in gone},
            types={n: each for n, each in self.types.items() if plain_name(n) not in gone},
        )

    def type_of(self, name: str) -> Type | None:
        """Return the type that a column was given."""
        return self.types.get(column_named(self.types, name) or _EVERY)

    def codes_in(self, name: str) -> list[str]:
        """Return the values that were declared missing in a column."""
        return [code for code in self._missing_in(name) if code != NONE]

    def keeps_all(self, name: str) -> bool:
        """Return whether only the declared values are missing in a column."""
        return NONE in self._missing_in(name)

    def _missing_in(self, name: str) -> list[str]:
        key = column_named(self.missing.keys() - {_EVERY}, name)
        own = self.missing[key] if key else []
        # A column that keeps everything is also spared the codes of all columns.
        return own if NONE in own else [*own, *self.missing.get(_EVERY, [])]

    def check_names(self, columns: Mapping[str, Any]) -> None:
        """Refuse a rule for a column that is not there, which would silently do nothing."""
        for setting, names in (("missing", self.missing), ("types", self.types)):
            for name in filter(None, names):
                if cells_of(columns, name) is None:
                    raise LatentiaError(
                        f"{option(setting)} names {name!r}, but there is no such column. The "
                        f"columns are {listed(list(columns)) or 'none'}."
                    )


def _missing(given: Any) -> dict[str, list[str]]:
    if given is None:
        return {}
    found = {}
    for name, codes in (given if isinstance(given, Mapping) else {None: given}).items():
        is_one = isinstance(codes, str) or not isinstance(codes, Iterable)
        texts = [as_text(code).strip() for code in ([codes] if is_one else codes)]
        found[_EVERY if name is None else str(name)] = texts or [NONE]
    return found


def _types(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise LatentiaError(
            f"Give a type for each column, as in {option('types', {'zip': 'label'})}."
        )
    found = {}
    for name, kind in (given or {}).items():
        spelled = plain_name(str(kind).replace("-", " ").replace("/", " "))
        about = f"The type of {name!r}"
        found[str(name)] = check_choice(about, _SHORT_NAMES.get(spelled, spelled), TYPES)
    return found
