"""Regular expressions and LIKE."""

import random

import pytest

from support.vectors import SERIAL, check

CHARACTERS = ["a", "a", "b", "/", r"\.", ".", "[ab]", "[^a/]", "[a-c.-]", r"\w", r"\d", r"\S", r"[\s1]", "é", " "]
CHARACTERS += ["A", "[^B]", "[[:upper:]1]", "[^[:alpha:]]", r"\n", "ab", "a/b"]
COUNTS = ["", "", "", "*", "*", "+", "?", "{2}", "{1,2}", "{2,}", "{0}"] * 3 + ["*?", "+?"]
ODDITIES = [
    "(?i)",
    "a*?",
    "(a)*",
    "(?i)Ab",
    "(?i)*ab",
    "(?x)a b",
    "***=a.",
    "ab(?#c)*",
    r"\x61b",
    r"\141ab",
    "ab{,",
    "a{b|1}",
    "[]|]ab",
    "[[.a.]|]ab",
    "aé?b",
    "ab(",
    r"\m",
    "[[:alpha:]]",
    "[]a]",
    "(?=a)",
    "é+",
    r"\1",
    "{",
    "a{3,2}",
    "(",
    "[b-a]",
    "\\",
]


def random_pattern(rng, depth=2):
    pieces = []
    for _ in range(rng.randrange(1 if depth == 2 else 0, 5)):
        if depth > 0 and rng.random() < 0.35:
            pieces.append(
                f"({rng.choice(['', '', '?:'])}{random_pattern(rng, depth - 1)}){rng.choice(['', '', '?'] * 3 + ['+'])}"
            )
        elif rng.random() < 0.15:
            pieces.append(rng.choice([*"^$||", r"\m", r"\M", r"\y"]))
        else:
            character = rng.choice(CHARACTERS)
            pieces.append(character + (rng.choice(COUNTS) if character.isascii() else ""))
    return "".join(pieces)


@pytest.fixture
def texts(twin):
    """The first vector has only ASCII."""
    rng = random.Random(1)
    values = ["".join(rng.choices("aaabbAB/. 1\n" + "é日" * (i > 1100), k=rng.randrange(9))) for i in range(2200)]
    twin.execute("CREATE TABLE t AS SELECT nullif(text, 'b') AS text FROM unnest(%s::text[]) text", [values])
    twin.execute("ANALYZE t")
    twin.set(**SERIAL)
    return twin


def digest_of(*values):
    return f"SELECT {', '.join(f'sum(hashtext(text || ({value})::text))' for value in values)} FROM t"


def uses_of(pattern):
    return digest_of(
        f"text ~ '{pattern}'",
        f"text !~* '{pattern}'",
        f"regexp_count(text, '{pattern}')",
        f"regexp_substr(text, '{pattern}')",
        f"regexp_match(text, '{pattern}', 'i')",
        f"substring(text FROM '{pattern}')",
        rf"regexp_replace(text, '{pattern}', '<\&\\\x>', 'g')",
        rf"regexp_replace(text, '{pattern}', '<\1|\2|\3>')",
    )


def test_random_regular_expressions(texts, pattern_count=150):
    rng = random.Random(2)
    by_kernel = 0
    for _ in range(pattern_count):
        query = uses_of(random_pattern(rng))
        texts.execute(query)
        ascii_only = query.replace("FROM t", "FROM t WHERE octet_length(text) = length(text)")
        by_kernel += "beyond its kernel" not in str(texts.plan(ascii_only, analyze=True).explained)
    assert by_kernel > pattern_count / 5


def test_what_the_kernel_leaves_to_postgresql(texts):
    for pattern in ODDITIES:
        texts.compare(uses_of(pattern))
    texts.execute(digest_of("repeat(text, 50) ~ 'a*a*a*a*a*c'", "regexp_replace(text, '', repeat('x', 999), 'g')"))
    texts.execute(digest_of("regexp_replace(text, 'A', text, 'gi')", "regexp_replace(text, 'a', nullif(text, 'a'))"))


def test_a_host_name_is_taken_by_the_kernel(sales):
    query = r"SELECT regexp_replace(url, '^https?://(?:a\.)?([^/]+)/.*$', '\1'), count(*) FROM sale GROUP BY 1"
    check(sales, query, "Aggregate")
    assert "kernel" not in str(sales.plan(query, analyze=True).explained)


def test_like_finds_nothing_across_two_values(texts):
    for pattern in ("%ab%", "%a_b/%1%", "a%é%", "%aaa%", "%%", "_%b%b"):
        check(texts, digest_of(f"text LIKE '{pattern}'", f"upper(text) NOT ILIKE '{pattern}'", "length(text)"), "Scan")
