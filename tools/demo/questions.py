"""Queries that suit a table's columns, whatever they are."""

from dataclasses import dataclass

from psycopg.sql import Literal

from harness import Session

# The columns that can be sorted and have values, from the fewest distinct values to the most.
COLUMNS = """
    SELECT quote_ident(s.attname), a.atttypid = ANY ('{int2, int4, int8, numeric, float4, float8}'::regtype[])
    FROM pg_stats s JOIN pg_class c ON c.relname = s.tablename JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = %s::regclass AND a.attname = s.attname AND correlation IS NOT NULL AND avg_width < 200
    ORDER BY CASE WHEN n_distinct < 0 THEN -n_distinct * reltuples ELSE n_distinct END, attnum"""


@dataclass
class Questions:
    """Each query has `$table` where the table's name belongs."""

    scans: dict[str, str]
    key: str | None = None  # The column that the lookup needs an index on.
    lookup: str | None = None


def choose_questions(db: Session, table: str) -> Questions:
    """`table` must have been analyzed."""
    columns = db.rows(COLUMNS, [table])
    if not columns:
        return Questions({"aggregate": "SELECT count(*) FROM $table"})

    def usual_value(column: str) -> str:
        median = f"SELECT (percentile_disc(0.5) WITHIN GROUP (ORDER BY {column}))::text FROM {table}"
        return Literal(db.value(median)).as_string(db).strip()

    key = columns[-1][0]
    numbers = [name for name, is_number in columns if is_number]
    category = next((name for name, is_number in columns if not is_number), columns[0][0])
    measures = f"count(*), avg({numbers[0]}), max({numbers[0]})" if numbers else "count(*)"
    filtered = numbers[-1] if numbers else key
    scans = {
        "scan": f"SELECT * FROM $table WHERE {filtered} = {usual_value(filtered)}",
        "aggregate": f"SELECT {measures} FROM $table WHERE {filtered} >= {usual_value(filtered)}",
        "group by": f"SELECT {category}, {measures} FROM $table GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    }
    return Questions(scans, key, f"SELECT * FROM $table WHERE {key} = {usual_value(key)}")
