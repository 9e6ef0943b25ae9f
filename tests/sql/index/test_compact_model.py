"""Random changes and searches give the same with compact indexes as with B-trees on heap."""

import os
import random

import pytest

from support.compact import SCANS, choose_scan, define, long_key, needs_compact
from support.writes import contents, is_sound

pytestmark = needs_compact
SEEDS = range(int(os.environ.get("COMPACT_SEED", "1")), int(os.environ.get("COMPACT_SEEDS", "8")) + 1)

# Each column's type, its value for a number, and another type that it can be compared with.
COLUMNS = {
    "small": ("smallint", "({} % 50 - 20)", "bigint"),
    "id": ("bigint", "({} * 3 - 5000)", "int"),
    "at": ("timestamp", "(timestamp '2026-01-01' + {} / 7 * interval '1 h')", "date"),
    "word": ("text", "('w' || {} % 997)", "text"),
    "price": ("numeric", "({} % 313 / 4.0)", "numeric"),
    "level": ("real", "({} % 101 - 50.5)", "float8"),
    "tag": ("uuid", "md5(({} % 5000)::text)", "uuid"),
    "long": ("text", f"CASE WHEN {{0}} % 9 = 0 THEN {long_key('{0}', 900)} ELSE {long_key('{0}', 100)} END", "text"),
}
NUMBERS = 20000


def value_of(column, number):
    return f"({COLUMNS[column][1].format(number)})::{COLUMNS[column][0]}"


class Model:
    def __init__(self, twin, seed):
        self.twin, self.rng = twin, random.Random(seed)
        rng = self.rng
        self.indexes = [self.random_keys() for _ in range(2)]
        self.unique = [rng.choice(["id", "tag", "long"]), *rng.sample(["small", "word", "at"], rng.randint(0, 1))]
        rng.shuffle(self.unique)
        self.indexes.append([(name, "") for name in self.unique])
        nulls = rng.choice(["", "NULLS NOT DISTINCT"])
        columns = ", ".join(f"{name} {kind}" for name, (kind, *_) in COLUMNS.items())
        define(twin, f"CREATE TABLE t (n int, {columns}, UNIQUE {nulls} ({', '.join(self.unique)}) WITH (compact))")
        for keys in self.indexes[:2]:
            include = rng.choice(["", "INCLUDE (n, word)"])
            define(twin, f"CREATE INDEX ON t USING colonnade_index ({', '.join(map(' '.join, keys))}) {include}")
        twin.colonnade.set(**{"colonnade.load_memory": rng.choice(["1MB", "64MB"])})

    def random_keys(self):
        orders = ["", "", "DESC", "NULLS FIRST", "DESC NULLS LAST"]
        return [(name, self.rng.choice(orders)) for name in self.rng.sample(list(COLUMNS), self.rng.randint(1, 3))]

    def rows(self):
        rng = self.rng
        first, count, step = rng.randrange(NUMBERS), rng.choice([1, 30, 400, 3000]), rng.choice([1, 1, -1, 7, 7919])
        values = ", ".join(
            f"CASE WHEN n % {41 + i} > 0 THEN {value_of(name, 'n')} END" for i, name in enumerate(COLUMNS)
        )
        numbers = f"SELECT abs({first} + i * {step}) % {NUMBERS} AS n FROM generate_series(1, {count}) i"
        return f"SELECT n, {values} FROM ({numbers}) numbers"

    def some_rows(self):
        first = self.rng.randrange(NUMBERS)
        return self.rng.choice([f"n BETWEEN {first} AND {first + self.rng.choice([5, 6000])}", f"n % 5 = {first % 5}"])

    def change(self):
        rng, key = self.rng, ", ".join(self.unique)
        column = rng.choice([name for name in COLUMNS if name not in self.unique])
        next_value = value_of(column, "(excluded.n + 1)")
        is_new = f"({key}) IS NOT NULL AND NOT EXISTS (SELECT FROM t WHERE t.{self.unique[0]} = r.{self.unique[0]})"
        fresh = f"SELECT DISTINCT ON ({key}) * FROM ({self.rows()}) r (n, {', '.join(COLUMNS)}) ORDER BY {key}, n"
        statement = rng.choice(
            [
                f"INSERT INTO t {self.rows()}",
                f"INSERT INTO t {self.rows()} ON CONFLICT DO NOTHING",
                f"INSERT INTO t {fresh} ON CONFLICT ({key}) DO UPDATE SET {column} = {next_value}",
                f"INSERT INTO t SELECT * FROM ({fresh}) r WHERE {is_new} ORDER BY n",
                f"UPDATE t SET {column} = {value_of(column, f'(n + {rng.randrange(99)})')} WHERE {self.some_rows()}",
                f"DELETE FROM t WHERE {self.some_rows()}",
            ]
        )
        self.twin.execute("BEGIN")
        if self.twin.compare(statement).error is None:
            self.search()
        self.twin.compare(rng.choice(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"]))

    def constant(self, name):
        value = value_of(name, self.rng.randrange(NUMBERS)) if self.rng.random() < 0.95 else "NULL"
        return f"({value})::{COLUMNS[name][self.rng.choice([0, 2])]}"

    def condition(self, names):
        rng, name = self.rng, self.rng.choice(names)
        sign = rng.choice(["<", "<=", ">", ">="])
        row = rng.choice([names, names[1:] or names, names[::2], rng.sample(names, len(names))])
        listed = ", ".join(self.constant(name) for _ in range(rng.choice([1, 3, 30])))
        return rng.choice(
            [
                f"{name} = {self.constant(name)}",
                f"{name} {sign} {self.constant(name)}",
                f"{name} {sign} {self.constant(name)}",
                f"{name} {rng.choice(['=', '=', sign])} ANY (ARRAY[{listed}])",
                f"{name} IS {rng.choice(['', 'NOT '])}NULL",
                f"({', '.join(row)}) {sign} ({', '.join(map(self.constant, row))})",
            ]
        )

    def search(self):
        rng, keys = self.rng, self.rng.choice(self.indexes)
        names = [name for name, _ in keys]
        conditions = " AND ".join(self.condition(names) for _ in range(rng.randint(1, 3)))
        query = f"SELECT {', '.join(names)} FROM t WHERE {conditions}"
        choose_scan(self.twin.colonnade, rng.choice(list(SCANS)))
        self.twin.execute(f"SELECT count(*), sum(hashtext(q::text)) FROM ({query}) q")
        self.twin.execute(f"DECLARE c SCROLL CURSOR FOR {query} ORDER BY {', '.join(map(' '.join, keys))}")
        for _ in range(4):
            self.twin.execute(f"MOVE {rng.choice(['0', '700', 'BACKWARD 300', 'ALL', 'BACKWARD ALL'])} c")
            self.twin.execute(f"FETCH {rng.choice(['FORWARD', 'BACKWARD'])} 3 c", ordered=True)
        self.twin.execute("CLOSE c")
        self.twin.colonnade.execute("RESET enable_seqscan; RESET enable_indexscan; RESET enable_bitmapscan")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_history(twin, seed):
    model = Model(twin, seed)
    for _ in range(30):
        model.change()
        if model.rng.random() < 0.25:
            twin.execute(model.rng.choice(["VACUUM t", "VACUUM t", "VACUUM t", "REINDEX TABLE t"]))
    twin.execute("BEGIN")
    for _ in range(40):
        model.search()
    twin.execute(contents())
    assert is_sound(twin.colonnade)
    twin.execute("COMMIT; SELECT pg_stat_force_next_flush()")
    assert twin.colonnade.value("SELECT sum(idx_scan) FROM pg_stat_user_indexes") > 40
