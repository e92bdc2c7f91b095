"""Read a formula, and refuse one that would run code or that does not mean what it seems to.

formulaic evaluates a term such as ``bs(year, df=5)`` as Python. So each term is first checked to
hold only columns, constants, arithmetic and the functions listed here. A name in backticks is
swapped for a plain one, so that no column's name is ever parsed as code.
"""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Token

from latentia.core.errors import LatentiaError, option

INTERCEPT = "Intercept"
#: Of a label, or of an interaction's labels. A regression's time grows with the cube of its terms.
MAX_LEVELS = 2000
_CURVES = ("bs", "cr", "cc", "poly")
_FUNCTIONS = ("C", "I", *_CURVES, "center", "scale", "log", "log2", "log10", "exp")
_CALLABLE = {
    *_FUNCTIONS,
    *("Treatment", "Sum", "standardize", "sqrt", "abs", "log1p"),
    *(
        f"np.{name}"
        for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
    ),
    *(f"contr.{name}" for name in ("treatment", "sum", "helmert", "diff", "poly")),
}
_PLAIN = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.Constant, ast.keyword),
    *(ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
#: A quoted string, a name in backticks, or a name that no bracket follows.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(?:\(|=(?!=)))""")
_ALIAS = re.compile(r"column_\d+_")
_CARET = re.compile(r"""('[^']*'|"[^"]*")|\^""")
_RANDOM_EFFECT = re.compile(r"(?<![\w.])\([^()|]*\|\|?\s*(column_\d+_)[^()|]*\)")
_MAX_DF = 200  # of a curve, whose basis is made whole before the terms can be counted


@dataclass(frozen=True)
class Expression:
    """A factor as it is written. ``code`` has an alias for each column, and ``name`` has not."""

    name: str
    code: str
    aliases: dict[str, str]

    @property
    def is_curve(self) -> bool:
        """Whether it is a spline or a polynomial, whose columns mean nothing one by one."""
        return self.code.partition("(")[0] in _CURVES


class Formula:
    """A checked formula.

    Attributes
    ----------
    text : str
    labelled : set of str
        The columns that it wraps in ``C()``.
    expressions : list of Expression
    terms : list of tuple of int
        The expressions that each term multiplies. The intercept has none.
    """

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or not text.strip(" ~"):
            raise LatentiaError("The formula must be a text such as 'treatment + party'.")
        self.text = text
        self.labelled: set[str] = set()
        self._aliases: dict[str, str] = {}
        # R writes a power as ^, which Python would take for an exclusive or.
        plain = _CARET.sub(lambda found: found[1] or "**", _TOKEN.sub(self._alias, text))
        with self.explained():
            terms = self._parsed(plain)
            codes = list(dict.fromkeys(code for term in terms for code in term))
            for code in codes:
                self._check(ast.parse(code, mode="eval").body)
        self.expressions = list(map(self._expression, codes))
        self.terms = [tuple(map(codes.index, term)) for term in terms]
        self._check_use()

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return list(self._aliases.values())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Report whatever formulaic or a term raises as a fault of the formula."""
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                yield
        except (LatentiaError, MemoryError):
            raise
        except Exception as error:
            reason = self._restore(re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition("\n")[0])
            raise LatentiaError(
                f"The formula {self.text!r} cannot be used. {reason.rstrip('.')}. Write it like "
                "'treatment + party + bs(year, df=5)'."
            ) from None

    def _parsed(self, plain: str) -> list[list[str]]:
        """Return the code of each term's factors."""
        try:
            tree = DefaultFormulaParser().get_ast(plain)
        except formulaic.errors.FormulaSyntaxError:
            if not (found := _RANDOM_EFFECT.search(plain)):
                raise
            name = self._restore(found[1])
            raise LatentiaError(
                f"{self._restore(found[0])} is a random effect, which a formula cannot hold. To "
                f"let the documents of one {name} depend on each other, make it the cluster: "
                f"{option('cluster', name)}. For an effect of each, write "
                f"{self._restore(f'C({found[1]})')}."
            ) from None
        self._check_operators(tree)
        if not isinstance(parsed := formulaic.Formula(plain), formulaic.SimpleFormula):
            raise LatentiaError(
                f"The formula {self.text!r} has several parts. Give only the covariates, as in "
                "'treatment + party': the topics are its left side."
            )
        return [[each.expr for each in term.factors if each.expr != "1"] for term in parsed]

    def _check_operators(self, root: Any) -> None:
        """Refuse arithmetic outside ``I()``, where the same signs combine terms."""
        nodes = [root]
        while nodes:
            if not isinstance(node := nodes.pop(), ASTNode):
                continue
            nodes += node.args
            symbol = node.operator.symbol
            if symbol in ("+", "-", "~", "|", "."):
                numbers = [each for each in node.args if _is_number(each) and each != "1"]
                if numbers and str(numbers[0])[0] in "'\"":
                    raise ValueError(f"A column's name goes in backticks, unlike {numbers[0]}")
                if numbers:
                    self._refuse(f"The number {numbers[0]} is no term", "age - 18")
                continue
            left, right = (list(map(str, each.to_terms())) for each in node.args)
            if len(left) == 1 and symbol == "**":
                self._refuse(
                    f"A power of {left[0]} alone is just {left[0]}, since it crosses terms",
                    f"{left[0]}**{right[0]}",
                )
            if len(left) == 1 and left == right:
                self._refuse(f"{left[0]} crossed with itself is just {left[0]}", f"{left[0]}**2")
            if symbol != "**" and any(map(_is_number, node.args)):
                written = f"{left[0]} {symbol.replace(':', '*')} {right[0]}"
                self._refuse(f"Here {symbol} combines terms, and takes no number", written)

    def _refuse(self, cause: str, arithmetic: str) -> None:
        raise LatentiaError(
            f"The formula {self.text!r} does not mean what it seems to. {self._restore(cause)}. "
            f"Arithmetic goes inside I(), as in {self._restore(f'I({arithmetic})')}."
        )

    def _expression(self, code: str) -> Expression:
        aliases = {
            each: self._aliases[each] for each in _ALIAS.findall(code) if each in self._aliases
        }
        if not aliases:
            raise LatentiaError(f"The term {code} reads no column. Leave it out of the formula.")
        return Expression(self._restore(code), code, aliases)

    def _check_use(self) -> None:
        if not self.terms:
            raise LatentiaError(f"The formula {self.text!r} has no terms. Name a column.")
        used = {name for each in self.expressions for name in each.aliases.values()}
        for alias, name in self._aliases.items():
            if name not in used:
                self._refuse(f"The sign - removes a term, so {alias} plays no part", f"x - {alias}")

    def _alias(self, found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name is None or (found[2] and (name in ("True", "False", "None") or _is_coding(name))):
            return found[0]
        place = self.columns.index(name) if name in self.columns else len(self._aliases)
        self._aliases[f"column_{place}_"] = name
        return f"column_{place}_"

    def _restore(self, text: str) -> str:
        """Put the columns' names back in place of their aliases."""

        def spelled(found: re.Match[str]) -> str:
            name = self._aliases.get(found[0], found[0])
            within_call = text.count("(", 0, found.start()) > text.count(")", 0, found.start())
            is_plain = name.replace(".", "_").isidentifier() and not keyword.iskeyword(name)
            return f"`{name}`" if within_call and not is_plain else name

        return _ALIAS.sub(spelled, text)

    def _check(self, node: ast.AST) -> None:
        code = ast.unparse(node)
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in _CALLABLE:
            parts = [*node.args, *node.keywords]
            if ast.unparse(node.func) == "C" and parts and isinstance(parts[0], ast.Name):
                self.labelled.add(self._restore(parts[0].id).strip("`"))
            if ast.unparse(node.func) in _CURVES:
                self._check_curve(node)
        elif isinstance(node, ast.Name | ast.Attribute) and (
            _ALIAS.fullmatch(code) or _is_coding(code)
        ):
            parts = []
        elif not isinstance(node, _PLAIN) or code.startswith(("_", "**")):
            raise LatentiaError(
                f"A formula cannot hold {self._restore(code)!r}. It takes columns, arithmetic, and "
                f"the functions {', '.join(_FUNCTIONS)} and sqrt. Put a column's name in backticks "
                "if it has spaces or signs."
            )
        for part in parts:
            self._check(part)

    def _check_curve(self, call: ast.Call) -> None:
        sizes = [*call.args[1:2], *(k.value for k in call.keywords if k.arg in ("df", "degree"))]
        for size in sizes:
            if not (isinstance(size, ast.Constant) and size.value in (None, *range(_MAX_DF + 1))):
                raise LatentiaError(
                    f"The size of {self._restore(ast.unparse(call))} must be a whole number of up "
                    f"to {_MAX_DF}."
                )


def _is_number(node: Any) -> bool:
    return isinstance(node, Token) and node.kind is Token.Kind.VALUE


def _is_coding(name: str) -> bool:
    return name.startswith("contr.") and name in _CALLABLE
