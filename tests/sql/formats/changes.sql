-- A table with what format 2 added to changed rows. Its contents must never change.
CREATE TABLE t AS SELECT i AS id, hashint4(i) AS place, 0 AS level, md5(i::text) || md5((-i)::text) AS noise
FROM generate_series(1, 9000) i;
-- A patch.
VACUUM t;
UPDATE t SET level = 1 WHERE id % 100 = 0;
VACUUM (TRUNCATE false) t;
-- Followed sets, of an update that was rolled back.
BEGIN; UPDATE t SET level = 2 WHERE id <= 3000; ROLLBACK;
-- Scattered sets.
INSERT INTO t SELECT i, hashint4(i) FROM generate_series(9001, 10000) i;
-- colonnade only: ALTER TABLE t SET (order_by = 'id');
INSERT INTO t SELECT 20000 + hashint4(i) % 5000, i FROM generate_series(1, 1000) i;
-- colonnade only: SELECT colonnade.recluster('t');
