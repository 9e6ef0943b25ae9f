"""Random statements over the tables of `support.vectors`, whose outcome doesn't depend on the plan."""

from support.random_sql.statements import Statement, StatementMaker, load_tables

__all__ = ["Statement", "StatementMaker", "load_tables"]
