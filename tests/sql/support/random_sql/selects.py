"""Queries that nest: joins, subqueries, CTEs, groupings, windows and set operations."""

import itertools
from dataclasses import dataclass

from support.random_sql.expressions import PATTERNS, SIGNS, ExpressionMaker, merged

SALE = {
    "integer": ["id", "shop", "change", "big"],
    "numeric": ["price", "rate"],
    "float": ["weight", "ratio"],
    "time": ["day", "at", "moment"],
    "text": ["kind", "url"],
}
SHOP = {"integer": ["number"], "numeric": ["tax"], "text": ["town", "favourite"]}
EVENT = {
    "integer": [
        "id",
        "({}.doc ->> 'shop')::int",
        "({}.doc @> '{{\"shop\": 7}}')::int",
        "list[2]",
        "(7 = ANY ({}.list))::int",
    ],
    "numeric": ["({}.doc #>> '{{price}}')::numeric"],
    "float": ["({}.doc ->> 'price')::float8"],
    "text": [
        "({}.doc -> 'web' ->> 'kind')",
        "({}.doc #>> '{{web,url}}')",
        "({}.doc ->> 'odd')",
        "({}.doc['key 7'])::text",
    ],
}
# The first integer of each has few rows for a value, so that a join on it stays small.
TABLES = {"sale": SALE, "ledger": SALE, "secret": SALE, "archive": SALE, "event": EVENT, "shop": SHOP}


@dataclass
class Source:
    """What follows FROM."""

    sql: str
    scope: dict
    key: str | None


@dataclass
class Select:
    sql: str
    kinds: list
    first_is_key: bool = False


class SelectMaker(ExpressionMaker):
    def __init__(self, rng, *, parameters):
        super().__init__(rng, parameters=parameters)
        self.names = (f"r{number}" for number in itertools.count())
        self.outer = {}  # Columns that are the same for a whole scan.

    def table(self, name=None):
        name, alias = (
            name or self.pick("sale", "sale", "ledger", "secret", "archive", "event", "shop"),
            next(self.names),
        )
        scope = {
            kind: [column.format(alias) if "{}" in column else f"{alias}.{column}" for column in columns]
            for kind, columns in TABLES[name].items()
        }
        return Source(f"{name} {alias}", scope, scope["integer"][0])

    def derived(self, select, sql=None):
        alias = next(self.names)
        names = [f"c{place}" for place in range(len(select.kinds))]
        scope = merged(*({kind: [f"{alias}.{name}"]} for kind, name in zip(select.kinds, names, strict=True)))
        key = f"{alias}.c0" if select.first_is_key else None
        return Source(f"{sql or f'({select.sql})'} {alias} ({', '.join(names)})", scope, key)

    def source(self, depth):
        if depth == 0 or self.chance(0.25):
            return self.table()
        if self.chance(0.3):
            return self.derived(self.select(depth - 1))
        if self.chance(0.05):
            return self.joined_in_order()
        source = self.source(depth - 1)
        for _ in range(self.pick(1, 1, 2, 3)):
            source = self.lateral(source) if self.chance(0.12) else self.join(source, self.source(depth - 1))
        return source

    def join(self, left, right):
        if right.key is None:
            left, right = right, left
        if right.key is None or not left.scope.get("integer"):
            return left
        scope, link = merged(left.scope, right.scope), self.value(left.scope, "integer", self.pick(0, 0, 1))
        on = f"{link} = {right.key}"
        if self.chance(0.25) and (near := self.near(right.scope, left.scope)):
            on += f" AND {near}"
        if self.chance(0.4):
            on += f" AND {self.condition(self.pick(left.scope, right.scope, scope), 1)}"
        first, second = (left, right) if self.chance(0.7) else (right, left)
        kind = self.pick("", "", "LEFT", "LEFT", "RIGHT", "FULL")
        if kind != "FULL" and right.sql.startswith("shop") and self.chance(0.3):
            on = f"{link} {self.pick('>', '>=')} {right.key} AND {link} {self.pick('<', '<=')} {right.key} + 1"
            first, second = (left, right) if kind != "RIGHT" else (right, left)
        return Source(f"({first.sql} {kind} JOIN {second.sql} ON {on})", scope, left.key)

    def joined_in_order(self):
        """Two large tables, by a key that their rows follow, but for a few."""
        left, right = self.table("ledger"), self.table(self.pick("ledger", "sale"))
        key, shop = left.scope["integer"][:2]
        link = self.pick(key, f"{key} + {shop}", f"{key} / 2", f"CASE WHEN {shop} > 1 THEN {key} ELSE {key} / 9 END")
        urls = [side.scope["text"][1] for side in (left, right)]
        on = f"{link} = {right.key} AND {urls[0]} {self.pick('<>', '>=')} {urls[1]}"
        kind = self.pick("", "LEFT", "RIGHT", "FULL")
        return Source(f"({left.sql} {kind} JOIN {right.sql} ON {on})", merged(left.scope, right.scope), left.key)

    def near(self, inner, outer):
        """An inequality between two scopes, or nothing."""
        kind = self.kind(inner)
        return (
            outer.get(kind)
            and f"{self.value(inner, kind, 1)} {self.pick('<', '<=', '>', '>=')} {self.value(outer, kind, 1)}"
        )

    def lateral(self, left):
        if self.chance(0.4):
            alias, value = next(self.names), self.value(left.scope, "integer", 0)
            call = self.pick(f"unnest(ARRAY[{value}, 1])", f"generate_series(1, {value} % 3)")
            sql = f"({left.sql} {self.pick('', 'LEFT')} JOIN {call} WITH ORDINALITY {alias} (v, n) ON true)"
            return Source(sql, merged(left.scope, {"integer": [f"{alias}.v", f"{alias}.n"]}), left.key)
        rest, inner = self.correlated(left.scope)
        kind = self.kind(inner)
        right = self.derived(Select(f"SELECT {self.aggregate(inner, kind)} {rest}", [kind]))
        sql = f"({left.sql} {self.pick('', 'LEFT')} JOIN LATERAL {right.sql} ON true)"
        return Source(sql, merged(left.scope, right.scope), left.key)

    def correlated(self, scope, *, one_row=False):
        """A FROM and a WHERE that depend on the outer row, with their own scope."""
        inner = self.table(self.pick("sale", "ledger", "secret", "archive", "event") if one_row else None)
        link = inner.key if one_row else self.pick(inner.key, inner.key, self.value(inner.scope, "integer", 0))
        where = f"{link} = {self.value(scope, 'integer', self.pick(0, 0, 1))}"
        if self.chance(0.3) and (near := self.near(inner.scope, scope)):
            where += f" AND {near}"
        if self.chance(0.5):
            where += f" AND {self.condition(merged(inner.scope, scope) if self.chance(0.3) else inner.scope, 1)}"
        return f"FROM {inner.sql} WHERE {where}", inner.scope

    def scalar(self, scope, kind):
        one_row = self.chance(0.16)
        rest, inner = self.correlated(scope, one_row=one_row)
        if not inner.get(kind):
            return self.constant(kind)
        if one_row:
            return f"(SELECT {self.value(inner, kind)} {rest})"
        if self.chance(0.25):
            return f"(SELECT {self.value(inner, kind)} {rest} ORDER BY 1 {self.pick('', 'DESC')} LIMIT 1)"
        return f"(SELECT {self.aggregate(inner, kind)} {rest})"

    def subquery_condition(self, scope, depth):
        negation, kind = self.pick("", "NOT "), self.kind(scope)
        match self.rng.randrange(5):
            case 0:
                test = f"{negation}EXISTS (SELECT {self.correlated(scope)[0]})"
            case 1:
                test = f"{self.value(scope, kind, 1)} {self.rng.choice(SIGNS)} {self.scalar(scope, kind)}"
            case 2:
                count = f"(SELECT count(*) {self.correlated(scope)[0]})"
                test = f"CASE WHEN {count} > 0 THEN 100 / {count} > 20 END"
            case 3:
                values = f"{self.value(scope, 'integer', 0)}, {self.value(scope, kind, 0)}"
                test = f"({values}) {negation}IN ({self.select(0, ['integer', kind]).sql})"
            case _:
                test = f"{self.value(scope, kind, 1)} {negation}IN ({self.select(depth, [kind]).sql})"
        return f"(({test}) OR {self.condition(scope, 0)})" if self.chance(0.4) else f"({test})"

    def where(self, source, depth):
        scope = merged(source.scope, self.outer)
        conditions = [self.condition(scope) for _ in range(self.pick(0, 0, 1, 1, 2))]
        if depth > 0 and self.chance(0.35):
            conditions.append(self.subquery_condition(scope, depth - 1))
        if depth > 0 and source.key and self.chance(0.06):
            # The planner may then join by either subquery's column in place of the key.
            pairs = "SELECT x.id FROM sale x JOIN sale y ON x.id = y.id"
            conditions += [f"{source.key} IN ({pairs} AND y.shop % {n} > 0)" for n in (2, 3)]
        if self.chance(0.08):
            conditions.append(self.one_time_condition())
        self.rng.shuffle(conditions)
        return f" WHERE {' AND '.join(conditions)}" if conditions else ""

    def one_time_condition(self):
        value = self.pick("7", *self.outer.get("integer", []))
        return f"((SELECT min(number) FROM shop) + {value} {self.pick('>', '>', '<')} 5)"

    def ordering(self, terms):
        return ", ".join(f"{term}{self.pick('', '', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST')}" for term in terms)

    def select(self, depth, kinds=None):
        """With `kinds`, it has such columns."""
        if depth > 0 and self.chance(0.15):
            left = self.select(depth - 1, kinds)
            operation = self.pick(
                "UNION ALL", "UNION ALL", "UNION", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"
            )
            return Select(f"({left.sql}) {operation} ({self.select(depth - 1, left.kinds).sql})", left.kinds)
        if depth > 0 and self.chance(0.05):
            return self.multiplied(kinds)
        if self.chance(0.08):
            return self.rolled_up(kinds)
        return self.select_from(
            *self.with_cte(depth - 1) if depth > 0 and self.chance(0.15) else ("", self.source(depth)), depth, kinds
        )

    def select_from(self, prefix, source, depth, kinds=None):
        rest = f"FROM {source.sql}{self.where(source, depth)}"
        has_key = kinds is None and source.key is not None and self.chance(0.6)
        kinds = kinds or ["integer"] * has_key + [self.kind(source.scope) for _ in range(self.rng.randint(1, 3))]
        values = [self.value(source.scope, kind) for kind in kinds]
        if has_key:
            values[0] = source.key
        shape = self.pick(
            self.plain, self.plain, self.grouped, self.grouped, self.first_groups, self.windowed, self.ordered
        )
        is_keyed = has_key and shape not in (self.grouped, self.first_groups)
        return Select(prefix + shape(values, kinds, source.scope, rest), kinds, is_keyed)

    def banded(self):
        return self.select_from("", self.joined_in_order(), 0)

    def stretched(self):
        source = self.table("ledger")
        other, total = self.value(source.scope, "integer", 1), self.aggregate(source.scope, "numeric")
        rows = f"SELECT {source.key}, {other}, {total} FROM {source.sql} GROUP BY {self.pick('1, 2', '2, 1')}"
        return Select(rows, ["integer", "integer", "numeric"])

    def limited(self):
        source = self.table("ledger")
        key, total = self.value(source.scope, "integer", 1), self.aggregate(source.scope, "numeric")
        rest = f"FROM {source.sql}{self.where(source, 0)} GROUP BY 1 ORDER BY {self.ordering([1])}"
        return Select(f"SELECT {key}, {total} {rest} LIMIT {self.pick(1, 30)}", ["integer", "numeric"])

    def searched(self, table):
        source = self.table(table)
        matches = f"{source.scope['text'][1]} {self.rng.choice(PATTERNS)}"
        total = self.aggregate(source.scope, "numeric")
        return Select(f"SELECT ({matches})::int, {total} FROM {source.sql} GROUP BY 1", ["integer", "numeric"])

    def summed(self):
        source = self.table("ledger")
        calls = [f"{self.pick('sum', 'avg')}({self.value(source.scope, kind, 0)})" for kind in ("integer", "numeric")]
        where = f"{source.key} {self.pick('<', '>')} {self.constant('integer')}"
        return Select(f"SELECT {', '.join(calls)} FROM {source.sql} WHERE {where}", ["numeric"] * 2)

    def multiplied(self, kinds):
        """A grouping over a join with many rows for each key on both sides."""
        left, right = self.table("sale"), self.table("secret")
        kinds = kinds or [self.pick("integer", "numeric", "text") for _ in range(2)]
        values = [self.value(merged(left.scope, right.scope), kind, 0) for kind in kinds]
        rest = f"FROM {left.sql} JOIN {right.sql} USING (shop) WHERE {self.condition(left.scope, 1)}"
        return Select(self.grouped(values, kinds, left.scope, rest), kinds)

    def rolled_up(self, kinds):
        """A grouping that needs only what the table's rollup has."""
        alias = (source := self.table(self.pick("sale", "ledger", "secret"))).sql.split()[1]
        bucket = self.pick("{}::date", "date_trunc('month', {})", "date_trunc('year', {})").format(f"{alias}.at")
        keys = {"text": [f"{alias}.kind"], "time": [f"date_trunc('month', {bucket})", bucket]}
        if self.chance(0.3):
            shop = self.table("shop")
            source.sql += f" JOIN {shop.sql} ON {shop.scope['text'][1]} = {alias}.kind AND {shop.key} < 40"
        measures = {"integer": ["big", "change"], "numeric": ["price", "rate"], "float": ["weight"], "time": ["at"]}
        kinds = kinds or [self.pick("text", "time"), self.kind(measures), self.kind(measures)]
        outputs, groups = [], []
        for kind in kinds:
            if kind == "text" or (kind == "time" and self.chance(0.7)):
                groups.append(self.rng.choice(keys[kind]))
                outputs.append(groups[-1])
                continue
            calls = ["min({})", "max({})", f"colonnade.last({{}}, {alias}.at)"]
            calls += {"integer": ["count({})"], "numeric": ["sum({})", "avg({})", "var_samp({})"]}.get(kind, [])
            outputs.append(self.rng.choice(calls).format(f"{alias}.{self.rng.choice(measures[kind])}"))
        where = f"{self.condition(keys, 0)} OR {alias}.at {self.pick('<', '>=')} {self.constant('time')}"
        return Select(
            f"SELECT {', '.join(outputs)} FROM {source.sql} WHERE {where} GROUP BY {', '.join(groups) or '()'}", kinds
        )

    def with_cte(self, depth):
        name, body = next(self.names), self.select(depth)
        source = self.derived(body, name)
        if self.chance(0.6):
            source = self.join(source, self.derived(body, name))
        return f"WITH {name} AS {self.pick('', 'MATERIALIZED', 'NOT MATERIALIZED')} ({body.sql}) ", source

    def plain(self, values, kinds, scope, rest):
        if len(values) > 1 and self.chance(0.25):
            values[-1] = self.scalar(scope, kinds[-1])
        return f"SELECT {self.pick('', '', 'DISTINCT ')}{', '.join(values)} {rest}"

    def ordered(self, values, _kinds, _scope, rest):
        order = self.ordering(range(1, len(values) + 1))
        if self.chance(0.3):
            return f"SELECT DISTINCT ON (1) {', '.join(values)} {rest} ORDER BY {order}"
        limit = self.pick(
            "LIMIT 1",
            "LIMIT 20",
            "LIMIT 3000 OFFSET 5",
            "OFFSET 50",
            "LIMIT 7 OFFSET 9000",
            "FETCH FIRST 9 ROWS WITH TIES",
        )
        return f"SELECT {', '.join(values)} {rest} ORDER BY {order} {limit}"

    def first_groups(self, values, kinds, scope, rest):
        order = self.ordering(range(1, len(values) + 1))
        limit = self.pick("LIMIT 1", "LIMIT 20 OFFSET 3", "FETCH FIRST 90 ROWS WITH TIES")
        return f"{self.grouped(values, kinds, scope, rest)} ORDER BY {order} {limit}"

    def grouped(self, values, kinds, scope, rest):
        count = self.rng.randint(0, len(values))
        # A bare integer would be taken for a position.
        keys = [key if "." in key else f"coalesce({key}, {key})" for key in values[:count]]
        outputs = keys + [self.aggregate(scope, kind) for kind in kinds[count:]]
        listed = ", ".join(keys)
        has_sets = bool(keys) and self.chance(0.5)
        if keys:
            rest += " GROUP BY " + (f"{self.pick('ROLLUP', 'CUBE')} ({listed})" if has_sets else listed)
        if has_sets and count < len(kinds) and kinds[-1] == "integer" and self.chance(0.5):
            outputs[-1] = f"GROUPING({listed})"
        if self.chance(0.3):
            groups = merged(*({kind: [f"({output})"]} for kind, output in zip(kinds, outputs, strict=True)))
            matches = f"count(*) FILTER (WHERE {self.condition(scope, 0)})"
            # The cheaper condition is tested first, except with grouping sets.
            guarded = [f"count(*) / {matches} < 3", f"{matches}{' + 0 + 0' * has_sets} > 0"][:: -1 if has_sets else 1]
            rest += " HAVING " + self.pick(self.condition(groups, 0), " AND ".join(guarded))
        return f"SELECT {', '.join(outputs)} {rest}"

    def window_call(self, value, kind, scope, part, order):
        part = f"PARTITION BY {part}" if self.chance(0.8) else ""
        if self.chance(0.3):
            call = self.pick(
                f"lag({value})",
                f"lead({value}, 2, {self.constant(kind)})",
                f"first_value({value})",
                f"nth_value({value}, 2)",
                f"colonnade.{'interpolate' if kind == 'float' else 'locf'}({value})",
            )
            if kind == "integer" and self.chance(0.4):
                call = self.pick("ntile(5)", "dense_rank()")
            return f"{call} OVER ({part} ORDER BY {order} ROWS 3 PRECEDING)"
        if self.chance(0.3):
            frame = "ROWS BETWEEN 40 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW"
            return f"{self.pick('min', 'max')}({value}) OVER ({part} ORDER BY {order} {frame})"
        return f"{self.aggregate(scope, kind, plain=True)} OVER ({part} {self.pick('', f'ORDER BY {order}')})"

    def windowed(self, values, kinds, scope, rest):
        """Rows that tie in the window's order are alike in all that is returned."""
        part = self.value(scope, self.kind(scope))
        order = self.ordering(f"coalesce({v}, {v})" for v in values)
        over = f"OVER (PARTITION BY {part} ORDER BY {order})"
        if self.chance(0.7) and len(values) > 1:
            return (
                f"SELECT {', '.join(values[:-1])}, {self.window_call(values[-1], kinds[-1], scope, part, order)} {rest}"
            )
        names = ", ".join(f"c{place}" for place in range(len(values)))
        rank = self.pick("row_number()", "rank()", "dense_rank()")
        inner = f"SELECT {', '.join(values)}, {rank} {over} {rest}"
        return f"SELECT {names} FROM ({inner}) ranked ({names}, n) WHERE n {self.pick('<=', '<', '=')} 2"
