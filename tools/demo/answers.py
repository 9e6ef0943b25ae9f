"""Checking that two queries agree."""

import math

from harness import Session

FLOAT_TYPES = {700, 701}


def check_agreement(db: Session, query: str, other_query: str) -> None:
    """End the program unless both return the same rows. Floats may round differently, as their sums' order differs."""
    ours, theirs = _answer(db, query), _answer(db, other_query)
    values = (pair for rows in zip(ours, theirs, strict=False) for pair in zip(*rows, strict=True))
    if len(ours) != len(theirs) or not all(_agree(*pair) for pair in values):
        raise SystemExit(f"The answers differ:\n  {query}\n  {other_query}")


def _answer(db: Session, query: str) -> list[list[bytes | float | None]]:
    result = db.execute(query).pgresult
    assert result

    def value(row: int, column: int) -> bytes | float | None:
        text = result.get_value(row, column)
        return float(text) if text and result.ftype(column) in FLOAT_TYPES else text

    return sorted(([value(row, column) for column in range(result.nfields)] for row in range(result.ntuples)), key=repr)


def _agree(a: bytes | float | None, b: bytes | float | None) -> bool:
    return repr(a) == repr(b) or (isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-6))
