"""Read a Matrix Market file as triples."""

from latentia.io.files import TextFile
from latentia.matrices.entries import is_count
from latentia.matrices.files.cells import Cells, rectangle

_BANNER = "%%matrixmarket"


def is_matrix_market(file: TextFile) -> bool:
    """Return whether a file starts with Matrix Market's banner."""
    if _BANNER.encode() not in file.start.replace(b"\0", b"").lower():  # it may be no text at all
        return False
    return "".join(file.head(1)).lstrip().lower().startswith(_BANNER)


def read_matrix_market(file: TextFile) -> Cells:
    """Read a real matrix as triples, whose ids count from 1."""
    kind = "".join(file.head(1)).lower().split()[1:]
    layout, field, symmetry = kind[1:] if len(kind) == 4 else ("", "", "")
    known = layout in ("coordinate", "array") and field in ("real", "double", "integer")
    if not known or symmetry not in ("general", "symmetric", "skew-symmetric"):
        raise file.error(
            1, "expected a banner like '%%MatrixMarket matrix coordinate real general'."
        )
    split = ((n, line.split()) for n, line in enumerate(file.lines(), start=1))
    numbered = [(n, fields) for n, fields in split if fields and not fields[0].startswith("%")]
    line, sizes = numbered.pop(0) if numbered else (1, [])
    if len(sizes) != (3 if layout == "coordinate" else 2) or not all(map(is_count, sizes)):
        raise file.error(
            line, "expected the numbers of rows, columns and entries. Correct the line."
        )
    n_rows, n_columns, *stated = map(int, sizes)
    skipped = {"general": None, "symmetric": 0, "skew-symmetric": 1}[symmetry]
    whole = n_rows * n_columns if skipped is None else n_rows * (n_rows + 1 - 2 * skipped) // 2
    if len(numbered) != (expected := stated[0] if stated else whole) or not numbered:
        raise file.error(
            line, f"promises {expected:,} entries, but the file has {len(numbered):,}."
        )
    if layout == "array":
        tops = ((j, 0 if skipped is None else j + skipped) for j in range(n_columns))
        places = ([str(i + 1), str(j + 1)] for j, top in tops for i in range(top, n_rows))
        numbered = [(n, at + fields) for (n, fields), at in zip(numbered, places, strict=False)]
    for line, fields in numbered:
        inside = zip(fields[:2], (n_rows, n_columns), strict=False)
        if len(fields) != 3 or not all(is_count(n) and 1 <= int(n) <= most for n, most in inside):
            raise file.error(
                line, f"expected a row up to {n_rows}, a column up to {n_columns} and a value."
            )
    if skipped is not None:
        numbered += [(n, [j, i, _signed(x, skipped)]) for n, (i, j, x) in numbered if i != j]
    return rectangle(file, numbered)


def _signed(value: str, negated: int) -> str:
    return (value[1:] if value[0] == "-" else "-" + value.lstrip("+")) if negated else value
