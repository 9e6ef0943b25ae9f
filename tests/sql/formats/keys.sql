-- A compact index, with blocks, loose entries and free pages. Its contents must never change.
CREATE TABLE t AS
SELECT nullif(i % 4, 3) AS kind, i * 1000::bigint + abs(hashint4(i)) % 9 * 10 AS id, 'note ' || i % 300 AS note, nullif(i % 9, 0) / 4.0 AS price
FROM generate_series(1, 12000) i;
-- colonnade only: CREATE UNIQUE INDEX t_key ON t USING colonnade_index (kind, id DESC, note) INCLUDE (price);
DELETE FROM t WHERE kind = 1;
VACUUM t;
INSERT INTO t SELECT i % 3, i, repeat('long', i * i), i FROM generate_series(1, 30) i;
