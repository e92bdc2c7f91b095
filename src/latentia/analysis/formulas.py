"""Turn a formula into a design matrix, without running anything but arithmetic.

formulaic evaluates a term such as ``bs(year, df=5)`` as Python. So each term is first checked to
hold only columns, constants, arithmetic and the functions listed here. A name in backticks is
swapped for a plain one, so that no column's name is ever parsed as code.
"""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError

INTERCEPT = "Intercept"
_FUNCTIONS = ("C", "I", "bs", "cr", "cc", "poly", "center", "scale", "log", "log2", "log10", "exp")
_CALLABLE = {
    *_FUNCTIONS,
    *("Treatment", "Sum", "standardize", "sqrt", "abs", "log1p"),
    *(
        f"np.{name}"
        for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
    ),
    *(f"contr.{name}" for name in ("treatment", "sum", "helmert", "diff", "poly")),
}
_CONTEXT = {"sqrt": np.sqrt, "abs": np.abs, "log1p": np.log1p}
_PLAIN = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.Constant, ast.keyword),
    *(ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
#: A quoted string, a name in backticks, or a name that no bracket follows.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(?:\(|=(?!=)))""")
_ALIAS = re.compile(r"column_\d+_")
_MAX_COLUMNS = 2000


@contextmanager
def _explained(formula: str, restore: Any) -> Iterator[None]:
    """Report whatever formulaic or a term raises as a fault of the formula."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            yield
    except (LatentiaError, MemoryError):
        raise
    except Exception as error:
        reason = restore(re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition("\n")[0])
        raise LatentiaError(
            f"The formula {formula!r} cannot be used. {reason.rstrip('.')}. Write it like "
            "'treatment + party + bs(year, df=5)'."
        ) from None


class Design:
    """A checked formula. :meth:`fit` fixes its levels and knots, for :meth:`rows` to use again.

    Attributes
    ----------
    columns : list of str
        The columns that it reads.
    labelled : set of str
        Those that it wraps in ``C()``.
    terms : list of str
        The names of the design matrix's columns, after :meth:`fit`.
    """

    def __init__(self, formula: str) -> None:
        if not isinstance(formula, str) or not formula.strip(" ~"):
            raise LatentiaError("The formula must be a text such as 'treatment + party'.")
        self.formula, self.columns, self.labelled = formula, list[str](), set[str]()
        plain = _TOKEN.sub(self._alias, formula)
        with _explained(formula, self._restore):
            parsed = Formula(plain)
            if not isinstance(parsed, SimpleFormula):
                raise LatentiaError(
                    f"The formula {formula!r} has several parts. Give only the covariates, as in "
                    "'treatment + party': the topics are its left side."
                )
            self._parsed = parsed
            for factor in (factor for term in parsed for factor in term.factors):
                self._check(ast.parse(factor.expr, mode="eval").body)

    def _alias(self, found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name is None or (found[2] and (name in ("True", "False", "None") or _is_coding(name))):
            return found[0]
        if name not in self.columns:
            self.columns.append(name)
        return f"column_{self.columns.index(name)}_"

    def _restore(self, text: str) -> str:
        names = {f"column_{place}_": name for place, name in enumerate(self.columns)}

        def spelled(found: re.Match[str]) -> str:
            name = names.get(found[0], found[0])
            within_call = text.count("(", 0, found.start()) > text.count(")", 0, found.start())
            is_plain = name.replace(".", "_").isidentifier() and not keyword.iskeyword(name)
            return f"`{name}`" if within_call and not is_plain else name

        return _ALIAS.sub(spelled, text)

    def _check(self, node: ast.AST) -> None:
        code, parts = ast.unparse(node), list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in _CALLABLE:
            parts = [*node.args, *node.keywords]
            if ast.unparse(node.func) == "C" and parts and isinstance(parts[0], ast.Name):
                self.labelled.add(self._restore(parts[0].id).strip("`"))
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

    def _aliased(self, table: Mapping[str, Any], n_rows: int) -> Any:
        columns = {f"column_{place}_": table[name] for place, name in enumerate(self.columns)}
        return pd.DataFrame(columns, index=range(n_rows))

    def fit(self, table: Mapping[str, Any], n_rows: int) -> Floats:
        """Return the design matrix of some columns with no missing value."""
        for name, cells in table.items():
            is_labels = name in self.labelled or isinstance(cells, pd.Categorical)
            if (n_levels := len(pd.unique(cells))) == 1:
                raise LatentiaError(
                    f"Every document has the same {name!r}, so it has no effect to estimate. "
                    "Leave it out of the formula."
                )
            if is_labels and n_levels > min(_MAX_COLUMNS, max(2, n_rows / 2)):
                raise LatentiaError(
                    f"The column {name!r} has {n_levels:,} labels for {n_rows:,} documents, which "
                    "is too many for an effect each. Group them, or make it the cluster."
                )
        with _explained(self.formula, self._restore):
            matrix = self._parsed.get_model_matrix(
                self._aliased(table, n_rows), context=_CONTEXT, na_action="ignore"
            )
            self._spec, self.terms = matrix.model_spec, list(map(self._restore, matrix.columns))
            if not self.terms:
                raise LatentiaError(f"The formula {self.formula!r} has no terms. Name a column.")
            return self._finite(matrix)

    def rows(self, table: Mapping[str, Any], n_rows: int) -> Floats:
        """Return the design matrix of other values, with the same levels and knots."""
        with _explained(self.formula, self._restore):
            return self._finite(
                self._spec.get_model_matrix(self._aliased(table, n_rows), context=_CONTEXT)
            )

    def _finite(self, matrix: Any) -> Floats:
        values = np.asarray(matrix, np.float64)
        if (n_odd := (~np.isfinite(values)).sum(axis=0)).any():
            raise LatentiaError(
                f"The term {self.terms[n_odd.argmax()]!r} is infinite or undefined for "
                f"{n_odd.max():,} documents. Correct their values, or use another function."
            )
        return values


def _is_coding(name: str) -> bool:
    return name.startswith("contr.") and name in _CALLABLE
