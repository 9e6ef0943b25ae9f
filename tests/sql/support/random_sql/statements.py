"""Whole statements: queries, cursors, writes, and those whose errors or side effects depend on the order of rows."""

from dataclasses import dataclass, field

from support.random_sql.expressions import merged
from support.random_sql.selects import Select, SelectMaker
from support.vectors import load_sales, sale_rows

# Equal values that are spelled differently, such as 1.0 and 1.00, may stand for each other.
CANONICAL = {"numeric": "trim_scale({})", "float": "{}::float8 + 0"}
DIGESTS = [f"SELECT count(*), sum(hashtext(t::text)) FROM {name} t" for name in ("sale", "ledger", "secret", "copied")]


def load_archive(twin, folder):
    """On our side, `archive` is two Parquet files."""
    twin.heap.execute(f"CREATE TABLE archive AS {sale_rows(4001, 9500)}")
    for first, last in ((4001, 8000), (8001, 9500)):
        options = "FORMAT parquet, ROW_GROUP_SIZE 1700, NUMERIC_AS string"
        twin.colonnade.execute(f"COPY ({sale_rows(first, last)}) TO '{folder}/{first}' ({options})")
    twin.colonnade.execute(f"SELECT colonnade.create_foreign_table_from('archive', '{folder}'); ANALYZE archive")


def load_tables(twin, reader, folder, *, partitioned):
    """`ledger` has its rows in heap's order. `secret` hides some from `reader`, among them those with `change` 0."""
    load_sales(twin, partitioned=partitioned)
    load_archive(twin, folder)
    twin.execute(f"""
        CREATE TABLE ledger AS {sale_rows(1, 16_000)};
        INSERT INTO ledger {sale_rows(16_001, 16_050)};
        DELETE FROM ledger WHERE id % 211 = 0;
        CREATE TABLE secret AS {sale_rows(1, 5000)};
        ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
        CREATE POLICY few ON secret USING (change::text <> '0' AND id <> 77);
        CREATE INDEX ON sale (id); CREATE INDEX ON shop (number); CREATE INDEX ON secret (id);
        CREATE TABLE event AS
        SELECT id, ARRAY[shop, change] AS list, jsonb_build_object('shop', shop, 'price', price, 'key ' || id % 999, 1,
            'web', CASE WHEN id % 70 > 0 THEN jsonb_build_object('url', url, 'kind', kind) END,
            'odd', CASE WHEN id % 30 > 0 THEN to_jsonb(kind) ELSE to_jsonb(id) END) AS doc
        FROM ledger WHERE id <= 6000;
        CREATE TABLE copied (a bigint PRIMARY KEY, n int);
        CREATE SEQUENCE ticket;
        CREATE VIEW shown AS SELECT id, url FROM sale WHERE shop > 9;
        GRANT ALL ON shown, sale, shop, ledger, secret, archive, event, copied, ticket TO {reader};
        ANALYZE""")
    for table in ("sale", "ledger", "secret"):
        twin.colonnade.execute(f"""CREATE INDEX ON {table} USING colonnade_rollup (kind, date_trunc('month', at))
                                   INCLUDE (big, change, price, rate, weight)""")


@dataclass
class Statement:
    sql: str
    arguments: list = field(default_factory=list)
    # Run in its place, in the same transaction. `{}` is the statement.
    script: tuple = ("{}",)
    # Rows are read in the table's order, so the outcome is fixed even if that is an error.
    is_sequential: bool = False


class StatementMaker(SelectMaker):
    def statement(self):
        others = (self.rescanned, self.cursor, self.write, self.second_write, self.stopping, self.volatile)
        make = self.pick(*[self.query] * 7, *others)
        self.parameters = make in (self.query, self.rescanned, self.write)
        statement = make()
        statement.arguments = self.arguments
        return statement

    def canonical(self, select):
        source = self.derived(select)
        outputs = [CANONICAL.get(kind, "{}").format(name) for kind, names in source.scope.items() for name in names]
        return f"SELECT {', '.join(outputs)} FROM {source.sql}"

    def query(self):
        rows = self.canonical(self.select(self.pick(0, 1, 1, 2, 2)))
        digest = f"SELECT count(*), sum(hash_record_extended(result, 0)) FROM ({rows}) result"
        return Statement(digest if self.chance(0.7) else rows)

    def rescanned(self):
        # Where only the limit changes, the plan beneath it can be parallel.
        is_cut_short = self.chance(0.3)
        self.outer = {} if is_cut_short else {"integer": ["again.n"]}
        rows = self.canonical(self.select(self.pick(0, 1)))
        digest = f"SELECT (count(*), sum(hash_record_extended(result, 0)))::text FROM ({rows}) result"
        if is_cut_short:
            digest = f"SELECT count(*) FROM ({rows} LIMIT 7 * again.n) result"
        return Statement(f"SELECT n, ({digest}) FROM (VALUES (3), (NULL), (300), (3)) again (n)")

    def cursor(self):
        select = self.select(self.pick(0, 1))
        rows = f"{self.canonical(select)} ORDER BY {self.ordering(range(1, len(select.kinds) + 1))}"
        moves = ["FETCH 3 FROM c", "DELETE FROM sale WHERE id % 9 = 0", "MOVE 1500 IN c", "FETCH 20 FROM c"]
        if self.chance(0.5):
            return Statement(rows, script=("DECLARE c SCROLL CURSOR FOR {}", *moves, "FETCH BACKWARD 30 FROM c"))
        return Statement(rows, script=("DECLARE c NO SCROLL CURSOR FOR {}", *moves))

    def write(self):
        target = self.table(self.pick("sale", "ledger", "secret"))
        alias = target.sql.split()[1]
        chosen = f"(SELECT DISTINCT c FROM ({self.select(1, ['integer']).sql}) s (c) WHERE c % 5 = 0) chosen"
        where = f"chosen.c = {target.key} AND {self.condition(target.scope, 1)}"
        change = f"url = {self.value(target.scope, 'text')}"
        sql = self.pick(
            f"UPDATE {target.sql} SET {change} FROM {chosen} WHERE {where} RETURNING {alias}.*",
            f"DELETE FROM {target.sql} USING {chosen} WHERE {where} RETURNING {alias}.*",
            f"DELETE FROM {target.sql} WHERE {self.subquery_condition(target.scope, 0)} RETURNING {target.key}",
            f"DELETE FROM {target.sql} USING {chosen} WHERE {where}",
            f"DELETE FROM {target.sql} WHERE {self.condition(target.scope)}",
            f"MERGE INTO {target.sql} USING {chosen} ON {where} WHEN MATCHED AND c % 2 = 0 THEN DELETE "
            f"WHEN MATCHED THEN UPDATE SET {change} RETURNING merge_action(), {alias}.*",
            f"INSERT INTO copied SELECT c, 1 FROM {chosen} ON CONFLICT DO NOTHING RETURNING a",
            f"INSERT INTO ledger SELECT * FROM sale a WHERE id <> {self.constant('integer')}",
            f"UPDATE {target.sql} SET {change} WHERE {self.condition(target.scope)} IS NOT FALSE",
            f"UPDATE {target.sql} SET url = kind, weight = weight / 2",
            f"INSERT INTO sale SELECT * FROM ledger a WHERE id <> {self.constant('integer')}",
            f"INSERT INTO copied SELECT id / {self.pick(1, 3)}, shop FROM ledger ORDER BY id ON CONFLICT DO NOTHING",
            f"MERGE INTO shown USING {chosen} ON c = id WHEN MATCHED THEN UPDATE SET url = c",
            f"SELECT {target.key} FROM {target.sql}, {chosen} WHERE {where} FOR UPDATE OF {alias}",
        )
        return Statement(sql, script=("{}", *DIGESTS))

    def second_write(self):
        """A large change of rows that were locked or changed before, perhaps in vain."""
        target = self.table(self.pick("sale", "ledger"))
        changes = [f"DELETE FROM {target.sql} WHERE {{}}", f"UPDATE {target.sql} SET weight = weight / 2 WHERE {{}}"]
        locks = [f"SELECT FROM {target.sql} WHERE {{}} FOR {mode}" for mode in ("KEY SHARE", "UPDATE")]
        first, second = (
            self.pick(*statements).format(
                f"{self.condition(target.scope, 1)} {self.pick('IS NOT TRUE', 'IS NOT FALSE')}"
            )
            for statements in (changes + 2 * locks, changes)
        )
        ending = self.pick("ROLLBACK TO s", "RELEASE s", "RELEASE s")
        return Statement(second, script=("SAVEPOINT s", first, ending, "{}", *DIGESTS))

    def sought(self):
        """A few keys by index, which may find no row, perhaps as the inner side of a loop."""
        source = self.table("sale")
        keys = ", ".join(self.constant("integer") for _ in range(self.pick(1, 2)))
        value = self.value(source.scope, "integer", self.pick(0, 1))
        rows = f"SELECT {value} FROM {source.sql} WHERE {source.key} IN ({keys}) AND {self.condition(source.scope, 0)}"
        return Statement(
            self.pick(rows, f"SELECT * FROM generate_series(1, 3) n LEFT JOIN ({rows} OFFSET 0) r (c) ON c > n")
        )

    def spilled(self):
        """Wide values, and many of them."""
        source = self.table(self.pick("sale", "ledger"))
        kinds = ["time", "integer", self.kind(source.scope)]
        values = [self.value(source.scope, kind, 1) for kind in kinds]
        make = self.pick(self.grouped, self.windowed)
        return Statement(self.canonical(Select(make(values, kinds, source.scope, f"FROM {source.sql}"), kinds)))

    def carried(self):
        """A join that keeps numbers of many digits."""
        outer, inner = self.table("sale"), self.table(self.pick("ledger", "secret"))
        number = f"{self.value(inner.scope, 'numeric', 1)} {self.pick('* 1e17', '/ 7', '+ 1e18')}"
        kept = self.derived(
            Select(f"SELECT {inner.key}, {number} FROM {inner.sql} OFFSET 0", ["integer", "numeric"], True)
        )
        joined = self.join(outer, kept)
        return Statement(
            self.canonical(Select(f"SELECT {self.value(kept.scope, 'numeric')} FROM {joined.sql}", ["numeric"]))
        )

    def failing(self, source):
        """A condition that fails for some rows."""
        distance = f"({source.key} - {self.pick(3, 500, 1025, 9000, 16_020)})"
        return self.pick(
            f"1000 / {distance} <> 7",
            f"sqrt(-{distance}) >= 0",
            f"(CASE WHEN {distance} = 0 THEN 'x' ELSE '1' END)::int > 0",
            f"{distance} * 2000000 <> 5",
            f"(SELECT number FROM shop WHERE number = 40 AND {distance} = 0) IS NULL",
            f"({distance} < 0 OR {source.key} > 1 / (SELECT min(number) FROM shop))",
        )

    def stopping(self):
        source = self.table("ledger")
        conditions = [self.failing(source), self.condition(source.scope, 1)][: self.pick(1, 2)]
        self.rng.shuffle(conditions)
        output = self.pick(source.key, f"100 / ({source.key} - 700)")
        rows = f"SELECT {output} AS n FROM {source.sql} WHERE {' AND '.join(conditions)}"
        count = self.pick(1, 2, 400, 2000)
        sql = self.pick(
            f"{rows} LIMIT {count}",
            f"SELECT EXISTS ({rows} OFFSET {count})",
            f"WITH r AS MATERIALIZED ({rows}) SELECT sum(n) FROM (TABLE r LIMIT {count}) s",
            f"SELECT count(*) FROM (SELECT n FROM ({rows} OFFSET 0) s WHERE n % 2 = 0 LIMIT {count}) t",
            f"SELECT ARRAY({rows} LIMIT {count})",
        )
        return Statement(sql, is_sequential=True)

    def volatile(self):
        source = self.table("ledger")
        ticket = self.pick("nextval('ticket')", f"(SELECT nextval('ticket') + {source.key} * 0)")
        scope = merged(source.scope, {"integer": [ticket] * 3})
        conditions = [f"{ticket} % 3 > 0", self.condition(scope, 1), self.condition(source.scope, 1)]
        self.rng.shuffle(conditions)
        where = " AND ".join(conditions[: self.pick(1, 2, 3)])
        rows = f"SELECT {source.key} AS id, {self.value(scope, 'integer')} AS n FROM {source.sql} WHERE {where}"
        sql = self.pick(
            f"{rows} LIMIT 700",
            f"{rows} ORDER BY 1 DESC LIMIT 3",
            f"SELECT count(*) FROM ({rows}) s",
            f"SELECT id % 3, sum(n), max(nextval('ticket')) FROM ({rows}) s GROUP BY 1",
            f"SELECT id, nextval('ticket') FROM ({rows} OFFSET 0) s WHERE id % 100 = 0",
        )
        return Statement(
            sql, script=("SELECT setval('ticket', 1)", "{}", "SELECT last_value FROM ticket"), is_sequential=True
        )
