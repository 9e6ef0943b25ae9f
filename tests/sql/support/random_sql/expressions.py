"""Values, conditions and aggregates. A *scope* maps each kind of value to the columns that have it."""

import re

CONSTANTS = {
    "integer": ["0", "17", "-100", "330", "5000", "13000", "20001", "4000000000"],
    "numeric": ["0.0", "1.5", "1.500", "12.345", "99.72", "1e30", "'NaN'::numeric"],
    "float": ["0::float8", "'-0'::float8", "2.125::real", "149.75::float8", "'NaN'::float8", "'-Infinity'::float8"],
    "time": ["date '2021-03-14'", "timestamp '2021-10-31 01:30'", "timestamptz '2022-01-01+00'", "date 'infinity'"],
    "text": ["text 'pear'", "text 'plum'", "text ''", "text 'x'", "text 'https://8'", "text 'town 3'"],
}
KINDS = list(CONSTANTS)
# Each @ is another operand of the same kind, and every {same} is one operand. Whatever can fail has its guard.
FUNCTIONS = {
    "integer": [
        "(@ % 7)",
        "(@ / 1000)",
        "(@::bigint - @)",
        "abs(@)",
        "length({text})",
        "CASE WHEN {same} <> 0 THEN 100000 / {same} END",
        "CASE {same} % 3 WHEN 0 THEN @ WHEN 1 THEN 1000 / {same} ELSE 7 END",
        "coalesce(nullif({same}, 0), 9 / ({same} + 1))",
    ],
    "numeric": ["(@ + @)", "(@ * 0.5)", "round(@, 1)", "(@ * {integer})", "extract(dow FROM {time})"],
    "float": ["(@ + 1)", "(@ * 0.5)", "floor(@)", "{integer}::float8", "CASE WHEN {same} > 0 THEN ln({same}) END"],
    "time": [
        "date_trunc('month', @)",
        "date_trunc('hour', @)",
        "@::date",
        "(@ + interval '1 month 2 days')",
        "(@ - {integer} % 50 * interval '9 hours')",
    ],
    "text": [
        "lower(@)",
        "left(@, 10)",
        "(@ || @)",
        "md5(@)",
        r"regexp_replace(@, '(a|/+)[^.]?', '<\1>', 'g')",
        r"substring(@ FROM '([ep]\w*)/?.$')",
        r"(regexp_match(@, '(A|P)(\w+)', 'i'))[2]",
        "{integer}::text",
        "(jsonb_build_object('a', @, 'pear', {integer}) ->> coalesce(nullif(@, 'Apple'), 'a'))",
        "CASE lower(@) WHEN 'pear' THEN @ WHEN 'apple' THEN 'x' END",
    ],
}
CHOICES = ["coalesce(@, @)", "nullif(@, @)", "greatest(@, @)", "CASE WHEN {condition} THEN @ ELSE @ END"]
SIGNS = ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"]
PATTERNS = [f"LIKE '{pattern}'" for pattern in ("%a%", "p___", "%/1", "x", "%3f%", "https://a7%", "%e_/Cart/2")]
PATTERNS += ["NOT LIKE '%b1%'", "ILIKE '%AB/CART%'", "~ '/c[0-9]d4'", "~* 'F0+/c'"]


def merged(*scopes):
    return {kind: [column for scope in scopes for column in scope.get(kind, [])] for kind in KINDS}


class ExpressionMaker:
    """Some of its constants become parameters, and are collected in `arguments`."""

    def __init__(self, rng, *, parameters):
        self.rng = rng
        self.parameters = parameters
        self.arguments = []

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def kind(self, scope):
        return self.rng.choice([kind for kind in KINDS if scope.get(kind)])

    def constant(self, kind):
        constant = self.rng.choice(CONSTANTS[kind])
        if not self.parameters or self.chance(0.7):
            return f"({constant})"
        self.arguments.append(constant)
        return f"${len(self.arguments)}"

    def value(self, scope, kind, depth=2):
        if not scope.get(kind):
            return self.constant(kind)
        if depth == 0 or self.chance(0.55):
            return self.rng.choice(scope[kind])
        same = self.value(scope, kind, depth - 1)

        def operand(match):
            match match[1]:
                case None:
                    return self.value(scope, kind, depth - 1)
                case "same":
                    return same if kind != "integer" else f"({same})::bigint"
                case "condition":
                    return self.condition(scope, 0)
            return self.value(scope, match[1], 0)

        return re.sub(r"@|\{(\w+)\}", operand, self.rng.choice(FUNCTIONS[kind] if self.chance(0.7) else CHOICES))

    def condition(self, scope, depth=2):
        if depth > 0 and self.chance(0.4):
            joined = f"({self.condition(scope, depth - 1)} {self.pick('AND', 'OR')} {self.condition(scope, depth - 1)})"
            return f"(NOT {joined})" if self.chance(0.2) else joined
        kind = self.kind(scope)
        value, negation, sign = self.value(scope, kind, depth), self.pick("", "NOT "), self.rng.choice(SIGNS)
        match self.rng.randrange(9):
            case 0:
                return f"({value} IS {negation}NULL)"
            case 1:
                return f"({value} {negation}IN ({', '.join(self.constant(kind) for _ in range(3))}))"
            case 2:
                return f"({value} {sign} {self.value(scope, kind, 0)})"
            case 3:
                return f"({negation}{self.value(scope, 'text', depth)} {self.rng.choice(PATTERNS)})"
            case 4 if scope.get("integer"):
                divisor = self.value(scope, "integer", 0)
                return f"(CASE WHEN {divisor} = 0 THEN {self.pick('true', 'false')} ELSE 900 / {divisor} {sign} 3 END)"
        return f"({value} {sign} {self.constant(kind)})"

    def aggregate(self, scope, kind, *, plain=False):
        """Equal inputs give equal results in any order. `plain` leaves out what a window can't take."""
        distinct = "DISTINCT " if not plain and self.chance(0.25) else ""
        value = self.value(scope, kind)
        if kind == "integer" and self.chance(0.4):
            call = f"count({distinct}{self.value(scope, self.kind(scope))})" if self.chance(0.7) else "count(*)"
        elif kind == "integer" and self.chance(0.1):
            call = f"sum({self.value(scope, kind, 0)} {self.pick('+ 3', '- 70000')})"
        elif kind == "numeric" and self.chance(0.4):
            call = f"{self.pick('sum', 'avg', 'stddev')}({distinct}{self.value(scope, 'integer')})"
        elif kind == "numeric" and self.chance(0.5):
            call = f"{self.pick('sum', 'sum', 'var_pop')}({distinct}{value})"
        elif not plain and kind in ("integer", "text") and self.chance(0.15):
            order = f"ORDER BY {value}{self.pick('', ' DESC')}"
            if kind == "text" and self.chance(0.6):
                return f"md5(string_agg({distinct}{value}, ',' {order}))"
            return f"(array_agg({distinct}{value} {order}))[{self.pick(1, 2)}]"
        elif not plain and self.chance(0.15):
            function = self.pick("mode()", "percentile_disc(0.3)", "percentile_disc(1)")
            call = f"{function} WITHIN GROUP (ORDER BY {value}{self.pick('', ' DESC')})"
        elif self.chance(0.15) and scope.get("time"):
            call = f"colonnade.{self.pick('first', 'last')}({value}, {self.value(scope, 'time', 0)})"
        elif self.chance(0.1) and kind == "integer":
            call = f"colonnade.approx_count_distinct({self.value(scope, self.kind(scope))})"
        elif self.chance(0.2) and kind == "float":
            call = f"colonnade.approx_percentile({value}, {self.pick(0, 0.5, 0.99)})"
        else:
            call = f"{self.pick('min', 'max')}({value})"
        return f"{call} FILTER (WHERE {self.condition(scope, 1)})" if self.chance(0.2) else call
