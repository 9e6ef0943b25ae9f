
-- Insight. The functions behind the views return nothing that the caller may not read.

CREATE OR REPLACE FUNCTION colonnade.table_summary(table_name regclass)
  RETURNS TABLE (rows bigint, unsealed_rows bigint, dead_rows bigint, row_groups bigint, table_bytes bigint,
                 index_bytes bigint, heap_bytes bigint, sortedness double precision, unsealed_bytes bigint)
  LANGUAGE c STRICT COST 10000 ROWS 1 AS 'MODULE_PATHNAME', 'colonnade_table_summary';
COMMENT ON FUNCTION colonnade.table_summary IS 'one row of colonnade.tables';

CREATE OR REPLACE FUNCTION colonnade.segments(table_name regclass)
  RETURNS TABLE (relation regclass, first_row bigint, rows bigint, frozen boolean, column_name text, bytes bigint,
                 encodings text[], minimum text, maximum text)
  LANGUAGE c STRICT COST 100 ROWS 100 AS 'MODULE_PATHNAME', 'colonnade_segments';
COMMENT ON FUNCTION colonnade.segments IS 'each column of each row group, and with no column name the whole group';

CREATE OR REPLACE FUNCTION colonnade._paths(table_name regclass) RETURNS TABLE (column_name text, path text[], bytes bigint)
  LANGUAGE c STRICT COST 100 ROWS 100 AS 'MODULE_PATHNAME', 'colonnade_paths';

CREATE OR REPLACE FUNCTION colonnade.estimate(table_name regclass)
  RETURNS TABLE (column_name text, heap_bytes bigint, bytes bigint, encodings text[])
  LANGUAGE c STRICT ROWS 10 AS 'MODULE_PATHNAME', 'colonnade_estimate';
COMMENT ON FUNCTION colonnade.estimate IS 'the size that each column of a heap table, or an index, would have, from a sample';

CREATE OR REPLACE VIEW colonnade.candidates AS
SELECT c.oid::regclass AS table_name, c.relkind = 'p' AS partitioned
FROM pg_class c
WHERE (c.relkind = 'p' OR c.relam = (SELECT oid FROM pg_am WHERE amname = 'colonnade'))
  AND NOT pg_is_other_temp_schema(c.relnamespace);
COMMENT ON VIEW colonnade.candidates IS 'internal: the tables that the other views ask about';

CREATE OR REPLACE VIEW colonnade.tables AS
SELECT t.table_name, t.partitioned, s.*
FROM colonnade.candidates t, colonnade.table_summary(t.table_name) s;
COMMENT ON VIEW colonnade.tables IS 'each colonnade table, and each partitioned table that has some';

CREATE OR REPLACE VIEW colonnade.columns AS
SELECT t.table_name, c.*, (
  SELECT jsonb_object_agg(path::text, bytes)
  FROM (SELECT path, sum(p.bytes) AS bytes FROM colonnade._paths(t.table_name) p
        WHERE 'paths' = ANY (c.encodings) AND p.column_name = c.column_name GROUP BY path) sums) AS paths
FROM colonnade.candidates t, LATERAL (
  SELECT column_name, sum(bytes) FILTER (WHERE place = 1)::bigint AS bytes,
         round(8 * sum(bytes) FILTER (WHERE place = 1) / sum(rows) FILTER (WHERE place = 1), 2) AS bits_per_value,
         array_agg(DISTINCT encoding) AS encodings
  FROM colonnade.segments(t.table_name), unnest(encodings) WITH ORDINALITY e (encoding, place)
  GROUP BY column_name) c;
COMMENT ON VIEW colonnade.columns IS 'the sealed values of each column';

CREATE OR REPLACE VIEW colonnade.row_groups AS
SELECT t.table_name, g.*
FROM colonnade.candidates t, LATERAL (
  SELECT relation, first_row, rows, max(bytes) AS bytes, frozen,
         coalesce(jsonb_object_agg(column_name, jsonb_build_object('min', minimum, 'max', maximum))
                    FILTER (WHERE minimum IS NOT NULL), '{}') AS bounds
  FROM colonnade.segments(t.table_name)
  GROUP BY relation, first_row, rows, frozen) g;
COMMENT ON VIEW colonnade.row_groups IS 'each row group, with the bounds of its numbers and times';
