-- Queries as analysts write them, on the tables of datasets.clicks(). Each runs unchanged on PostgreSQL and DuckDB, has
-- one right answer, and returns few rows.

-- visits: count
SELECT sum(CASE WHEN gap IS NULL OR gap > interval '30 min' THEN 1 ELSE 0 END)
FROM (SELECT ts - lag(ts) OVER (PARTITION BY person ORDER BY ts, id) AS gap FROM clicks) s;
-- visits: length
WITH marked AS (
    SELECT id, person, ts, CASE WHEN ts > lag(ts) OVER w + interval '30 min' THEN 1 ELSE 0 END AS is_new
    FROM clicks WINDOW w AS (PARTITION BY person ORDER BY ts, id)),
numbered AS (SELECT person, ts, sum(is_new) OVER (PARTITION BY person ORDER BY ts, id) AS visit FROM marked)
SELECT max(pages), count(*) FROM (SELECT count(*) AS pages FROM numbered GROUP BY person, visit) s;
-- visits: landing pages
SELECT page, count(*) FROM (SELECT DISTINCT ON (person, ts::date) page FROM clicks ORDER BY person, ts::date, ts, id) s
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
-- visits: next page
SELECT page, next, count(*) FROM (SELECT page, lead(page) OVER (PARTITION BY person ORDER BY id) AS next FROM clicks) s
WHERE next IS NOT NULL GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 5;
-- visits: first and last source
SELECT count(*) FROM (
    SELECT first_value(source) OVER w AS one, last_value(source) OVER w AS other FROM clicks
    WINDOW w AS (PARTITION BY person ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)) s
WHERE one <> other;
-- visits: paths
SELECT path, count(*) FROM (SELECT string_agg(kind, '>' ORDER BY id) AS path FROM clicks GROUP BY person, ts::date) s
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
-- visits: bursts
SELECT max(n) FROM (
    SELECT count(*) OVER (PARTITION BY person ORDER BY ts RANGE interval '10 min' PRECEDING) AS n FROM clicks) s;
-- visits: daily active
SELECT ts::date, count(DISTINCT person) FROM clicks GROUP BY 1 ORDER BY 1 LIMIT 5;

-- funnel: first times
SELECT count(viewed), count(*) FILTER (WHERE carted > viewed), count(*) FILTER (WHERE bought > carted AND carted > viewed)
FROM (SELECT min(ts) FILTER (WHERE kind = 'view') AS viewed, min(ts) FILTER (WHERE kind = 'cart') AS carted,
             min(ts) FILTER (WHERE kind = 'buy') AS bought FROM clicks GROUP BY person) s;
-- funnel: joined steps
WITH carted AS (SELECT person, min(ts) AS ts FROM clicks WHERE kind = 'cart' GROUP BY 1),
bought AS (
    SELECT c.person, min(b.ts) AS ts FROM carted c
    JOIN clicks b ON b.person = c.person AND b.kind = 'buy' AND b.ts > c.ts AND b.ts < c.ts + interval '1 day' GROUP BY 1)
SELECT (SELECT count(*) FROM carted), (SELECT count(*) FROM bought);
-- funnel: abandoned carts
SELECT count(*) FROM clicks c WHERE kind = 'cart' AND NOT EXISTS (
    SELECT 1 FROM clicks b WHERE b.person = c.person AND b.kind = 'buy' AND b.ts BETWEEN c.ts AND c.ts + interval '1 hour');
-- funnel: conversion by source
SELECT source, count(*), sum(CASE WHEN EXISTS (
    SELECT 1 FROM clicks b WHERE b.person = c.person AND b.kind = 'buy' AND b.ts > c.ts) THEN 1 ELSE 0 END)
FROM clicks c WHERE kind = 'cart' GROUP BY 1 ORDER BY 1;
-- funnel: views before buying
SELECT sum((SELECT count(*) FROM clicks v WHERE v.person = b.person AND v.kind = 'view' AND v.ts < b.ts))
FROM clicks b WHERE kind = 'buy';
-- funnel: last touch
SELECT c.source, sum(s.amount) FROM (
    SELECT kind, amount, max(CASE WHEN kind = 'view' THEN id END) OVER (PARTITION BY person ORDER BY id) AS touch
    FROM clicks) s JOIN clicks c ON c.id = s.touch WHERE s.kind = 'buy' GROUP BY 1 ORDER BY 1;
-- funnel: during campaigns
SELECT count(*), sum(amount) FROM campaigns p JOIN clicks c ON c.ts BETWEEN p.starts AND p.ends AND c.source = p.source;

-- cohorts: retention
WITH firsts AS (SELECT person, date_trunc('week', min(ts)) AS week FROM clicks GROUP BY 1)
SELECT f.week, date_trunc('week', c.ts), count(DISTINCT person) FROM firsts f JOIN clicks c USING (person)
GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 10;
-- cohorts: by window
SELECT day - began, count(*) FROM (
    SELECT day, min(day) OVER (PARTITION BY person) AS began FROM (SELECT DISTINCT person, ts::date AS day FROM clicks) d) s
GROUP BY 1 ORDER BY 1 LIMIT 10;
-- cohorts: back the next day
WITH days AS (SELECT DISTINCT person, ts::date AS day FROM clicks)
SELECT a.day, count(*), count(b.person) FROM days a LEFT JOIN days b ON b.person = a.person AND b.day = a.day + 1
GROUP BY 1 ORDER BY 1 LIMIT 10;
-- cohorts: churned
SELECT count(*) FROM (
    SELECT person FROM clicks WHERE ts < '2025-02-01' EXCEPT SELECT person FROM clicks WHERE ts >= '2025-02-01') s;
-- cohorts: loyal
SELECT count(*) FROM (
    SELECT person, page FROM clicks WHERE ts < '2025-02-01' INTERSECT SELECT person, page FROM clicks WHERE ts >= '2025-02-01') s;
-- cohorts: never bought
SELECT count(*) FROM people WHERE person NOT IN (SELECT person FROM clicks WHERE kind = 'buy');
-- cohorts: deciles
SELECT tile, sum(spent) FROM (
    SELECT spent, ntile(10) OVER (ORDER BY spent, person) AS tile
    FROM (SELECT person, sum(amount) AS spent FROM clicks WHERE kind = 'buy' GROUP BY 1) p) s GROUP BY 1 ORDER BY 1;
-- cohorts: weekly active
SELECT d, count(DISTINCT person) FROM generate_series(timestamp '2025-01-08', timestamp '2025-01-12', interval '1 day') s (d)
JOIN clicks ON ts >= d - interval '7 days' AND ts < d GROUP BY 1 ORDER BY 1;

-- islands: streaks
SELECT max(days) FROM (
    SELECT count(*) AS days FROM (
        SELECT person, day - (row_number() OVER (PARTITION BY person ORDER BY day))::int AS island
        FROM (SELECT DISTINCT person, ts::date AS day FROM clicks) d) i GROUP BY person, island) s;
-- islands: runs of one page
SELECT count(*) FROM (
    SELECT DISTINCT person, page, row_number() OVER (PARTITION BY person ORDER BY id)
           - row_number() OVER (PARTITION BY person, page ORDER BY id) FROM clicks) s;
-- islands: missing ids
SELECT count(*) FROM (SELECT id, lead(id) OVER (ORDER BY id) AS next FROM clicks WHERE kind <> 'buy') s WHERE next > id + 1;
-- islands: merged periods
SELECT count(*) FROM (
    SELECT ts, max(ts + interval '1 ms' * millis) OVER (
        PARTITION BY page ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy FROM clicks) s
WHERE busy IS NULL OR ts > busy;
-- islands: empty minutes
SELECT count(*) FROM generate_series(timestamp '2025-01-01', timestamp '2025-01-03', interval '1 min') s (m)
WHERE NOT EXISTS (SELECT 1 FROM clicks WHERE kind = 'buy' AND ts >= m AND ts < m + interval '1 min');
-- islands: overlapping campaigns
SELECT count(*) FROM campaigns a JOIN campaigns b ON a.starts < b.ends AND b.starts < a.ends AND a.id < b.id;
-- islands: carried forward
SELECT sum(known) FROM (
    SELECT max(amount) OVER (PARTITION BY person, n) AS known
    FROM (SELECT person, amount, count(amount) OVER (PARTITION BY person ORDER BY id) AS n FROM clicks) c) s;

-- duplicates: keep the latest
SELECT count(*), sum(id) FROM (
    SELECT id, row_number() OVER (PARTITION BY person, page ORDER BY ts DESC, id DESC) AS n FROM clicks) s WHERE n = 1;
-- duplicates: count them
SELECT count(*) FROM (SELECT count(*) OVER (PARTITION BY person, page, kind) AS n FROM clicks) s WHERE n > 1;
-- duplicates: by the greatest id
SELECT sum(millis) FROM clicks WHERE id IN (SELECT max(id) FROM clicks GROUP BY person, page);
-- duplicates: no later one
SELECT count(*) FROM clicks a WHERE NOT EXISTS (SELECT 1 FROM clicks b WHERE b.person = a.person AND b.id > a.id);
-- duplicates: equal to the maximum
SELECT count(*) FROM clicks a WHERE millis = (SELECT max(millis) FROM clicks b WHERE b.person = a.person);
-- duplicates: union
SELECT count(*) FROM (SELECT person, page FROM clicks WHERE kind = 'view' UNION SELECT person, page FROM clicks WHERE millis > 900) s;
-- duplicates: except all
SELECT count(*) FROM (SELECT person FROM clicks WHERE kind = 'view' EXCEPT ALL SELECT person FROM clicks WHERE kind = 'cart') s;
-- duplicates: pairs not in
SELECT count(*) FROM clicks WHERE (person, id % 7) NOT IN (SELECT person, id % 7 FROM clicks WHERE kind = 'buy');

-- reports: running total
SELECT day, sum(total) OVER (ORDER BY day), total - lag(total, 7) OVER (ORDER BY day)
FROM (SELECT ts::date AS day, sum(amount) AS total FROM clicks GROUP BY 1) s ORDER BY 1 DESC LIMIT 5;
-- reports: share of the total
SELECT country, round(100 * sum(amount) / sum(sum(amount)) OVER (), 2) FROM clicks JOIN people USING (person)
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
-- reports: top three of each
SELECT sum(n) FROM (
    SELECT count(*) AS n, dense_rank() OVER (PARTITION BY country ORDER BY count(*) DESC) AS place
    FROM clicks JOIN people USING (person) GROUP BY country, page) s WHERE place <= 3;
-- reports: cube
SELECT count(*), sum(n) FROM (
    SELECT count(*) AS n, sum(amount) FROM clicks JOIN people USING (person) GROUP BY CUBE (country, source, kind, plan)) s;
-- reports: quartiles
SELECT source, percentile_cont(0.25) WITHIN GROUP (ORDER BY millis), percentile_cont(0.75) WITHIN GROUP (ORDER BY millis)
FROM clicks GROUP BY 1 ORDER BY 1;
-- reports: outliers
SELECT count(*) FROM (
    SELECT millis, avg(millis::float8) OVER w AS mean, stddev(millis::float8) OVER w AS spread
    FROM clicks WINDOW w AS (PARTITION BY page ORDER BY id ROWS 99 PRECEDING)) s WHERE millis > mean + 1.90001 * spread;
-- reports: sliding maximum
SELECT sum(worst) FROM (SELECT max(millis) OVER (ORDER BY id ROWS 199 PRECEDING) AS worst FROM clicks) s;
-- reports: price bands
SELECT low, count(*) FROM clicks JOIN (SELECT n * 25 AS low, n * 25 + 25 AS high FROM generate_series(0, 39) s (n)) b
ON millis >= low AND millis < high GROUP BY 1 ORDER BY 1 LIMIT 5;
-- reports: a late page
SELECT id FROM clicks ORDER BY page, millis, id OFFSET 500000 LIMIT 3;
-- reports: tags
SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM clicks) s GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
-- reports: lists
SELECT max(array_length(pages, 1)) FROM (SELECT array_agg(DISTINCT page) AS pages FROM clicks GROUP BY person) s;
-- reports: looked up
SELECT (SELECT country FROM people p WHERE p.person = c.person), count(*) FROM clicks c GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
