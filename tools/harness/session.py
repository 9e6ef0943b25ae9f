"""A psycopg connection with shorthands."""

from __future__ import annotations

from typing import Any

import psycopg
from psycopg.abc import Params

from harness.plan import Plan

Row = tuple[Any, ...]


class Session(psycopg.Connection[Row]):
    def rows(self, sql: str, params: Params | None = None) -> list[Row]:
        return self.execute(sql, params).fetchall()

    def column(self, sql: str, params: Params | None = None) -> list[Any]:
        """The values of a query that has one column."""
        return [value for (value,) in self.rows(sql, params)]

    def value(self, sql: str, params: Params | None = None) -> Any:
        """The value of a query that has one row and one column."""
        (value,) = self.column(sql, params)
        return value

    def plan(self, sql: str, params: Params | None = None, *, analyze: bool = False) -> Plan:
        """With `analyze` the statement is run, and the plan has its counts."""
        options = f"FORMAT JSON, VERBOSE, ANALYZE {analyze}, BUFFERS {analyze}"
        return Plan(self.value(f"EXPLAIN ({options}) {sql}", params)[0])

    def set(self, **settings: object) -> None:
        """Change settings for the rest of the session."""
        for name, value in settings.items():
            self.execute("SELECT set_config(%s, %s, false)", [name, str(value)])
