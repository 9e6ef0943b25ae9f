
-- Maintenance. Each function takes a colonnade table or a partitioned one, and checks that the caller may maintain it.

CREATE OR REPLACE FUNCTION colonnade.vacuum_sorted(table_name regclass, columns text DEFAULT NULL) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_vacuum_sorted';
COMMENT ON FUNCTION colonnade.vacuum_sorted IS 'rewrite a table sorted by these columns, or by its order_by';

CREATE OR REPLACE FUNCTION colonnade.cluster(table_name regclass, columns text) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_cluster';
COMMENT ON FUNCTION colonnade.cluster(regclass, text) IS 'rewrite a table in the Z-order of these columns';

CREATE OR REPLACE FUNCTION colonnade.recluster(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_recluster';
COMMENT ON FUNCTION colonnade.recluster IS 'move the rows that are out of order, and count them';

CREATE OR REPLACE FUNCTION colonnade.compact(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_compact';
COMMENT ON FUNCTION colonnade.compact IS 'seal, merge and encode again with the present options, and count the rows';

CREATE OR REPLACE FUNCTION colonnade.prewarm(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_prewarm';
COMMENT ON FUNCTION colonnade.prewarm IS 'read a table into shared buffers, and count its pages';

CREATE OR REPLACE FUNCTION colonnade.verify(table_name regclass) RETURNS TABLE (relation regclass, block bigint, problem text)
  LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'colonnade_verify';
COMMENT ON FUNCTION colonnade.verify IS 'a row for each problem in the stored structure';

-- The numbers are those of src/access/progress.h.
CREATE OR REPLACE VIEW colonnade.progress AS
SELECT pid, relid::regclass AS table_name,
       (ARRAY['vacuum_sorted', 'cluster', 'recluster', 'compact'])[param20] AS operation,
       (ARRAY['reading', 'sorting', 'writing', 'indexing', 'shrinking'])[param19] AS phase,
       param17 AS rows_done, nullif(param18, 0) AS rows_total
FROM unnest(ARRAY['CLUSTER', 'VACUUM']) command, pg_stat_get_progress_info(command)
WHERE param20 > 0 AND datid = (SELECT oid FROM pg_database WHERE datname = current_database());
COMMENT ON VIEW colonnade.progress IS 'the maintenance functions that are running in this database';
