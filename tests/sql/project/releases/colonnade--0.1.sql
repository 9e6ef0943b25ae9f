\echo Use "CREATE EXTENSION colonnade" to load this file. \quit

GRANT USAGE ON SCHEMA colonnade TO PUBLIC;

CREATE FUNCTION colonnade.handler(internal) RETURNS table_am_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_handler';

CREATE ACCESS METHOD colonnade TYPE TABLE HANDLER colonnade.handler;
COMMENT ON ACCESS METHOD colonnade IS 'columnar table access method';

-- Table options. Each parameter after the first is named after an option.

CREATE FUNCTION colonnade.set_options(
  table_name regclass,
  stripe_row_limit bigint DEFAULT NULL,
  compression text DEFAULT NULL,
  compression_level bigint DEFAULT NULL,
  encode_effort text DEFAULT NULL,
  encoding_sample_rows bigint DEFAULT NULL,
  bloom_filter text DEFAULT NULL,
  order_by text DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_set_options';
COMMENT ON FUNCTION colonnade.set_options IS 'set the options that are given, as ALTER TABLE ... SET does';

CREATE FUNCTION colonnade.reset_options(
  table_name regclass,
  stripe_row_limit boolean DEFAULT NULL,
  compression boolean DEFAULT NULL,
  compression_level boolean DEFAULT NULL,
  encode_effort boolean DEFAULT NULL,
  encoding_sample_rows boolean DEFAULT NULL,
  bloom_filter boolean DEFAULT NULL,
  order_by boolean DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_reset_options';
COMMENT ON FUNCTION colonnade.reset_options IS 'reset the options that are given as true, or all if none is given';

CREATE FUNCTION colonnade.options(table_name regclass) RETURNS TABLE (name text, value text, set_on regclass)
  LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 5 AS 'MODULE_PATHNAME', 'colonnade_options';
COMMENT ON FUNCTION colonnade.options IS 'the options that are set on a table, or that a partition inherits';

-- Maintenance. Each function takes a colonnade table or a partitioned one, and checks that the caller may maintain it.

CREATE FUNCTION colonnade.vacuum_sorted(table_name regclass, columns text DEFAULT NULL) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_vacuum_sorted';
COMMENT ON FUNCTION colonnade.vacuum_sorted IS 'rewrite a table sorted by these columns, or by its order_by';

CREATE FUNCTION colonnade.cluster(table_name regclass, columns text) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_cluster';
COMMENT ON FUNCTION colonnade.cluster(regclass, text) IS 'rewrite a table in the Z-order of these columns';

CREATE FUNCTION colonnade.recluster(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_recluster';
COMMENT ON FUNCTION colonnade.recluster IS 'move the rows that are out of order, and count them';

CREATE FUNCTION colonnade.compact(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_compact';
COMMENT ON FUNCTION colonnade.compact IS 'seal, merge and encode again with the present options, and count the rows';

CREATE FUNCTION colonnade.prewarm(table_name regclass) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_prewarm';
COMMENT ON FUNCTION colonnade.prewarm IS 'read a table into shared buffers, and count its pages';

CREATE FUNCTION colonnade.verify(table_name regclass) RETURNS TABLE (relation regclass, block bigint, problem text)
  LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'colonnade_verify';
COMMENT ON FUNCTION colonnade.verify IS 'a row for each problem in the stored structure';

-- The numbers are those of src/access/progress.h.
CREATE VIEW colonnade.progress AS
SELECT pid, relid::regclass AS table_name,
       (ARRAY['vacuum_sorted', 'cluster', 'recluster', 'compact'])[param20] AS operation,
       (ARRAY['reading', 'sorting', 'writing', 'indexing', 'shrinking'])[param19] AS phase,
       param17 AS rows_done, nullif(param18, 0) AS rows_total
FROM unnest(ARRAY['CLUSTER', 'VACUUM']) command, pg_stat_get_progress_info(command)
WHERE param20 > 0 AND datid = (SELECT oid FROM pg_database WHERE datname = current_database());
COMMENT ON VIEW colonnade.progress IS 'the maintenance functions that are running in this database';
GRANT SELECT ON colonnade.progress TO PUBLIC;

-- Insight. The functions behind the views return nothing that the caller may not read.

CREATE FUNCTION colonnade.table_summary(table_name regclass)
  RETURNS TABLE (rows bigint, unsealed_rows bigint, dead_rows bigint, row_groups bigint, table_bytes bigint,
                 index_bytes bigint, heap_bytes bigint, sortedness double precision)
  LANGUAGE c STRICT COST 10000 ROWS 1 AS 'MODULE_PATHNAME', 'colonnade_table_summary';
COMMENT ON FUNCTION colonnade.table_summary IS 'one row of colonnade.tables';

CREATE FUNCTION colonnade.segments(table_name regclass)
  RETURNS TABLE (relation regclass, first_row bigint, rows bigint, frozen boolean, column_name text, bytes bigint,
                 encodings text[], minimum text, maximum text)
  LANGUAGE c STRICT COST 100 ROWS 100 AS 'MODULE_PATHNAME', 'colonnade_segments';
COMMENT ON FUNCTION colonnade.segments IS 'each column of each row group, and with no column name the whole group';

CREATE FUNCTION colonnade.estimate(table_name regclass)
  RETURNS TABLE (column_name text, heap_bytes bigint, bytes bigint, encodings text[])
  LANGUAGE c STRICT ROWS 10 AS 'MODULE_PATHNAME', 'colonnade_estimate';
COMMENT ON FUNCTION colonnade.estimate IS 'the size that each column of a heap table would have, from a sample';

CREATE VIEW colonnade.candidates AS
SELECT c.oid::regclass AS table_name, c.relkind = 'p' AS partitioned
FROM pg_class c
WHERE (c.relkind = 'p' OR c.relam = (SELECT oid FROM pg_am WHERE amname = 'colonnade'))
  AND NOT pg_is_other_temp_schema(c.relnamespace);
COMMENT ON VIEW colonnade.candidates IS 'internal: the tables that the other views ask about';

CREATE VIEW colonnade.tables AS
SELECT t.table_name, t.partitioned, s.*
FROM colonnade.candidates t, colonnade.table_summary(t.table_name) s;
COMMENT ON VIEW colonnade.tables IS 'each colonnade table, and each partitioned table that has some';

CREATE VIEW colonnade.columns AS
SELECT t.table_name, c.*
FROM colonnade.candidates t, LATERAL (
  SELECT column_name, sum(bytes) FILTER (WHERE place = 1)::bigint AS bytes,
         round(8 * sum(bytes) FILTER (WHERE place = 1) / sum(rows) FILTER (WHERE place = 1), 2) AS bits_per_value,
         array_agg(DISTINCT encoding) AS encodings
  FROM colonnade.segments(t.table_name), unnest(encodings) WITH ORDINALITY e (encoding, place)
  GROUP BY column_name) c;
COMMENT ON VIEW colonnade.columns IS 'the sealed values of each column';

CREATE VIEW colonnade.row_groups AS
SELECT t.table_name, g.*
FROM colonnade.candidates t, LATERAL (
  SELECT relation, first_row, rows, max(bytes) AS bytes, frozen,
         coalesce(jsonb_object_agg(column_name, jsonb_build_object('min', minimum, 'max', maximum))
                    FILTER (WHERE minimum IS NOT NULL), '{}') AS bounds
  FROM colonnade.segments(t.table_name)
  GROUP BY relation, first_row, rows, frozen) g;
COMMENT ON VIEW colonnade.row_groups IS 'each row group, with the bounds of its numbers and times';

GRANT SELECT ON colonnade.tables, colonnade.columns, colonnade.row_groups TO PUBLIC;

-- Parquet and Arrow files. Each function checks privileges as COPY does, so anyone may call it.

CREATE FUNCTION colonnade.import_parquet(
    table_name regclass, path text, columns text[] DEFAULT '{}', match_by text DEFAULT 'name')
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_import_parquet';

CREATE FUNCTION colonnade.import_arrow(
    table_name regclass, path text, columns text[] DEFAULT '{}', match_by text DEFAULT 'name')
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_import_arrow';

CREATE FUNCTION colonnade.export_parquet(table_name regclass, path text, compression text DEFAULT 'zstd')
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_export_parquet';

CREATE FUNCTION colonnade.export_arrow(
    table_name regclass, path text, compression text DEFAULT 'none', ipc_format text DEFAULT 'auto')
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_export_arrow';

CREATE FUNCTION colonnade.read_parquet(path text)
RETURNS SETOF record STRICT PARALLEL RESTRICTED ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_parquet';

CREATE FUNCTION colonnade.read_arrow(path text)
RETURNS SETOF record STRICT PARALLEL RESTRICTED ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_arrow';

CREATE FUNCTION colonnade.parquet_schema(path text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
STRICT ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_parquet_schema';

CREATE FUNCTION colonnade.arrow_schema(path text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
STRICT ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_arrow_schema';

CREATE FUNCTION colonnade.create_table_from(name text, path text)
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_create_table_from';

COMMENT ON FUNCTION colonnade.import_parquet IS 'loads Parquet files into a table, and returns the number of rows';
COMMENT ON FUNCTION colonnade.import_arrow IS 'loads Arrow files into a table, and returns the number of rows';
COMMENT ON FUNCTION colonnade.export_parquet IS 'writes a table to a Parquet file, and returns the number of rows';
COMMENT ON FUNCTION colonnade.export_arrow IS 'writes a table to an Arrow file, and returns the number of rows';
COMMENT ON FUNCTION colonnade.read_parquet IS 'the rows of Parquet files';
COMMENT ON FUNCTION colonnade.read_arrow IS 'the rows of Arrow files';
COMMENT ON FUNCTION colonnade.parquet_schema IS 'the columns of a Parquet file, with their SQL types';
COMMENT ON FUNCTION colonnade.arrow_schema IS 'the columns of an Arrow file, with their SQL types';
COMMENT ON FUNCTION colonnade.create_table_from IS 'creates a table from Parquet or Arrow files, and loads it';

CREATE FUNCTION colonnade.fetch(cursor refcursor, max_bytes bigint) RETURNS SETOF record
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_fetch';
COMMENT ON FUNCTION colonnade.fetch IS 'the next rows of a cursor, up to a number of bytes';

-- A node is a foreign server of postgres_fdw, whose validator keeps user names and passwords out of it.
CREATE FUNCTION colonnade.add_node(
  node name,
  host text,
  port integer DEFAULT 5432,
  dbname text DEFAULT current_database(),
  options jsonb DEFAULT '{}'
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  extension name;
  server_options jsonb;
BEGIN
  IF num_nulls(node, host, port, dbname, options) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'the arguments of add_node must not be null';
  END IF;
  IF jsonb_typeof(options) <> 'object' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'options must be a JSON object',
      HINT = 'An example is {"sslmode": "require", "batch_size": 500}.';
  END IF;

  FOR extension IN VALUES ('postgres_fdw'), ('dblink') EXCEPT SELECT extname FROM pg_extension LOOP
    EXECUTE format('CREATE EXTENSION %I SCHEMA colonnade', extension);
  END LOOP;

  server_options := jsonb_build_object('host', host, 'port', port, 'dbname', dbname,
                                       'fetch_size', 1, 'async_capable', true, 'batch_size', 1000)
    || options
    -- The caller's own settings for the node come later, and so win.
    || jsonb_build_object('options', concat_ws(' ', '-c colonnade.fetch_bytes=2MB', options ->> 'options'));
  EXECUTE format('CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (%s)', node,
                 (SELECT string_agg(format('%I %L', key, value), ', ')
                  FROM jsonb_each_text(jsonb_strip_nulls(server_options))));
END $$;
COMMENT ON FUNCTION colonnade.add_node IS 'create a foreign server for partitions, with settings that make it fast';

-- The statements that colonnade.move_partition() runs, and under its settings: names come out with their schema.
-- Functions whose names start with an underscore are not part of the interface.

CREATE FUNCTION colonnade._column_definition(a pg_attribute) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws(' ', quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
    'COLLATE ' || nullif(a.attcollation, t.typcollation)::regcollation,
    CASE a.attgenerated
      WHEN 's' THEN format('GENERATED ALWAYS AS (%s) STORED', pg_get_expr(d.adbin, d.adrelid))
      WHEN 'v' THEN format('GENERATED ALWAYS AS (%s) VIRTUAL', pg_get_expr(d.adbin, d.adrelid))
    END,
    CASE WHEN a.attnotnull THEN 'NOT NULL' END)
  FROM pg_type t LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
  WHERE t.oid = a.atttypid
$$;

-- On the node, before the rows: a colonnade table with the partition's columns and options.
CREATE FUNCTION colonnade._statement_to_create(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
  WITH options AS (
    SELECT name, value FROM colonnade.options(partition)
    UNION
    SELECT option_name, option_value FROM pg_class, pg_options_to_table(reloptions) WHERE oid = partition
  )
  SELECT concat(
    format('CREATE TABLE %s (%s) USING colonnade', partition,
           (SELECT string_agg(colonnade._column_definition(a), ', ' ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped)),
    (SELECT ' WITH (' || string_agg(format('%I = %L', name, value), ', ') || ')' FROM options))
$$;

-- On the node, after the rows: constraints and indexes.
CREATE FUNCTION colonnade._statements_to_complete(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', partition, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = partition AND contype IN ('c', 'p', 'u', 'x')
  UNION ALL
  SELECT pg_get_indexdef(indexrelid) FROM pg_index
  WHERE indrelid = partition AND indisvalid AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
  UNION ALL
  -- postgres_fdw lets an UPDATE put a row outside its partition's bounds, where queries would miss it. A hash bound
  -- can't be stated without the parent, and a default partition's bound changes with its siblings.
  SELECT format('ALTER TABLE %s ADD CONSTRAINT partition_bounds CHECK (%s)', partition, bounds)
  FROM pg_get_partition_constraintdef(partition) bounds
  WHERE NOT EXISTS (SELECT FROM pg_partition_ancestors(partition) JOIN pg_class ON oid = relid
                    WHERE pg_get_expr(relpartbound, oid) ~ '^(DEFAULT|FOR VALUES WITH)')
$$;

-- Here: a foreign partition takes the partition's place, with its name, defaults, comment, owner and privileges.
CREATE FUNCTION colonnade._statements_to_switch(partition regclass, node name) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws('; ',
    format('DROP TABLE %s', partition),
    format('CREATE FOREIGN TABLE %s PARTITION OF %s %s SERVER %I OPTIONS (schema_name %L, table_name %L)',
           partition, inhparent::regclass, pg_get_expr(relpartbound, c.oid), node, nspname, relname),
    -- So that renaming a column here doesn't break the link.
    (SELECT string_agg(format('ALTER FOREIGN TABLE %s ALTER %I OPTIONS (column_name %2$L)', partition, attname), '; ')
     FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped),
    (SELECT string_agg(format('ALTER FOREIGN TABLE %s ALTER %I SET DEFAULT %s',
                              partition, attname, pg_get_expr(adbin, adrelid)), '; ')
     FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
     WHERE adrelid = partition AND attgenerated = ''),
    format('COMMENT ON FOREIGN TABLE %s IS %L', partition, obj_description(partition, 'pg_class')),
    format('ALTER FOREIGN TABLE %s OWNER TO %s', partition, relowner::regrole),
    (SELECT string_agg(format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, partition,
                              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                              CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '; ')
     FROM (SELECT relacl, ''
           UNION ALL
           SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = partition AND NOT attisdropped
          ) AS lists (acl, columns), aclexplode(acl)))
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_inherits ON inhrelid = c.oid
  WHERE c.oid = partition
$$;

-- Moving a partition to a node.
--
-- The node commits a complete copy first, and only then does the caller's transaction replace the partition with a
-- foreign one. Until that commits, the local partition is the attached one, and the copy is a leftover that the next
-- attempt replaces. postgres_fdw can't run DDL, so the copy goes through dblink, on the same server and user mapping.

CREATE FUNCTION colonnade._schema_of(extension name) RETURNS regnamespace LANGUAGE plpgsql STABLE AS $$
DECLARE
  schema oid := (SELECT extnamespace FROM pg_extension WHERE extname = extension);
BEGIN
  IF schema IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('move_partition needs the extension %s', extension),
      HINT = 'colonnade.add_node() creates it.';
  END IF;
  RETURN schema;
END $$;

-- Calls dblink_connect, dblink_exec or dblink_disconnect for our connection.
CREATE FUNCTION colonnade._dblink(action text, argument text DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT %s.%I(%L%s)', colonnade._schema_of('dblink'), 'dblink_' || action, 'colonnade_move',
                 CASE WHEN argument IS NOT NULL THEN ', $1' END) USING argument;
END $$;

-- Raises the error that a move would end in, before any row is copied.
CREATE FUNCTION colonnade._check_movable(partition regclass, node name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  obstacle text := (
    SELECT format('trigger %I', tgname) FROM pg_trigger
    WHERE tgrelid = partition AND tgparentid = 0 AND NOT tgisinternal
    UNION ALL SELECT format('foreign key %I', conname) FROM pg_constraint
              WHERE partition IN (conrelid, confrelid) AND contype = 'f'
    UNION ALL SELECT format('rule %I', rulename) FROM pg_rewrite WHERE ev_class = partition
    UNION ALL SELECT 'row-level security' FROM pg_class WHERE oid = partition AND relrowsecurity
    UNION ALL SELECT format('publication %I', pubname) FROM pg_publication p, pg_get_publication_tables(pubname)
              WHERE relid IN (SELECT pg_partition_ancestors(partition))
    LIMIT 1);
BEGIN
  IF obstacle IS NOT NULL THEN
    RAISE feature_not_supported USING MESSAGE = format('cannot move partition %s', partition),
      DETAIL = format('Its %s would stop working.', obstacle), HINT = 'Remove that first.';
  END IF;
  -- PostgreSQL knows best what else is in the way, such as a view or a unique index on the parent. So rehearse.
  EXECUTE colonnade._statements_to_switch(partition, node);
  RAISE SQLSTATE 'CLUND';
EXCEPTION WHEN SQLSTATE 'CLUND' THEN
  RETURN;
END $$;

CREATE FUNCTION colonnade._send_rows(partition regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  columns text := (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
                   WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped AND attgenerated = '');
  source refcursor;
  batch text[];
BEGIN
  OPEN source NO SCROLL FOR EXECUTE format('SELECT (p.*)::text FROM %s p', partition);
  LOOP
    batch := ARRAY(SELECT * FROM colonnade.fetch(source, 32 * 1024 * 1024) AS (line text));
    EXIT WHEN batch = '{}';
    PERFORM colonnade._dblink('exec',
      format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM unnest(%3$L::%1$s[])', partition, columns, batch));
  END LOOP;
  CLOSE source;
END $$;

-- Makes a complete copy on the node, in one transaction there.
CREATE FUNCTION colonnade._copy_to_node(partition regclass, node name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = partition);
  -- Once a move succeeds, the partition's OID is gone. So a table with this comment is attached nowhere.
  origin text := (SELECT format('colonnade: copy of table %s in database %s of cluster %s, timeline %s', partition::oid,
                                d.oid, system_identifier, timeline_id)
                  FROM pg_control_system(), pg_control_checkpoint(), pg_database d WHERE datname = current_database());
BEGIN
  PERFORM colonnade._dblink('connect', node);
  BEGIN
    PERFORM colonnade._dblink('exec', format('BEGIN; SET LOCAL %s', string_agg(setting, '; SET LOCAL ')))
    FROM unnest(ARRAY['search_path = pg_catalog', 'standard_conforming_strings = on', 'lc_monetary = ''C''',
                      'IntervalStyle = postgres', 'xmloption = content', 'array_nulls = on']) setting;
    PERFORM colonnade._dblink('exec', format('DO %L', format($prepare$
      BEGIN
        IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
        IF to_regnamespace(%1$L) IS NULL THEN CREATE SCHEMA %1$s; END IF;
        IF obj_description(to_regclass(%2$L), 'pg_class') = %3$L THEN DROP TABLE %2$s; END IF;
      END $prepare$, schema, partition, origin)));
    PERFORM colonnade._dblink('exec', colonnade._statement_to_create(partition));
    PERFORM colonnade._send_rows(partition);
    PERFORM colonnade._dblink('exec', statement) FROM colonnade._statements_to_complete(partition) statement;
    PERFORM colonnade._dblink('exec', format('COMMENT ON TABLE %s IS %L; ANALYZE %1$s; COMMIT', partition, origin));
  EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM colonnade._dblink('disconnect');
    RAISE;
  END;
  PERFORM colonnade._dblink('disconnect');
END $$;

-- Whether this transaction has used the node. On 17, postgres_fdw doesn't say, but closes only idle connections.
CREATE FUNCTION colonnade._has_used(node name) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  schema regnamespace := colonnade._schema_of('postgres_fdw');
  connections text := format('SELECT (to_jsonb(c) ->> ''used_in_xact'')::boolean AS is_used
                              FROM %s.postgres_fdw_get_connections() c WHERE server_name = $1', schema);
  has_used boolean;
BEGIN
  EXECUTE format('SELECT %s.postgres_fdw_disconnect($1) FROM (%s) c WHERE is_used IS NULL', schema, connections)
    USING node;
  EXECUTE format('SELECT EXISTS (SELECT FROM (%s) c WHERE is_used IS NOT false)', connections) INTO has_used USING node;
  RETURN has_used;
END $$;

-- The other transactions in this database that have used one of the node's foreign tables.
CREATE FUNCTION colonnade._transactions_on(node name) RETURNS TABLE (virtualtransaction text, pid integer)
LANGUAGE sql AS $$
  SELECT DISTINCT virtualtransaction, pid
  FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation JOIN pg_foreign_server s ON s.oid = ftserver
  WHERE srvname = node AND pid <> pg_backend_pid() AND granted AND mode <> 'AccessExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
$$;

-- postgres_fdw keeps one snapshot of a node for a whole transaction. To one that is older than the copy, the new
-- partition would look empty, so those transactions must end before it is attached.
CREATE FUNCTION colonnade._wait_for_older_snapshots(node name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  older text[] := ARRAY(SELECT virtualtransaction FROM colonnade._transactions_on(node));
  awaited integer[];
BEGIN
  LOOP
    WITH RECURSIVE chain (pid) AS (
      SELECT pid FROM colonnade._transactions_on(node) WHERE virtualtransaction = ANY (older)
      UNION
      SELECT unnest(pg_blocking_pids(pid)) FROM chain
    ) SELECT array_agg(pid) INTO awaited FROM chain;
    EXIT WHEN awaited IS NULL;
    IF pg_backend_pid() = ANY (awaited) THEN
      RAISE deadlock_detected USING MESSAGE = 'deadlock detected', HINT = 'Call move_partition again.',
        DETAIL = format('The move waits for a transaction that uses node %I, which waits for the move.', node);
    END IF;
    PERFORM pg_sleep(0.02);
  END LOOP;
END $$;

CREATE FUNCTION colonnade.move_partition(partition regclass, node name) RETURNS void LANGUAGE plpgsql STRICT
  SET search_path = pg_catalog, pg_temp
  -- Every row, in a text form that any server reads back exactly.
  SET row_security = off
  SET standard_conforming_strings = on
  SET DateStyle = ISO
  SET IntervalStyle = postgres
  SET extra_float_digits = 3
  SET lc_monetary = 'C'
AS $$
DECLARE
  partition_name text := partition;
  parent regclass := (SELECT inhparent FROM pg_inherits JOIN pg_class ON oid = inhrelid
                      WHERE oid = partition AND relispartition AND relkind IN ('r', 'f') AND relpersistence <> 't');
  present_node name;
BEGIN
  IF parent IS NULL THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a leaf partition of a permanent table', partition);
  END IF;
  -- An older snapshot would miss rows that were committed while we waited for the locks.
  IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
    RAISE invalid_transaction_state USING MESSAGE = 'move_partition must run at isolation level READ COMMITTED';
  END IF;

  -- Writers wait at the parent, and so find the foreign partition afterwards. Readers go on until the switch.
  EXECUTE format('LOCK ONLY %s IN EXCLUSIVE MODE', parent);
  partition := partition_name;  -- Another move may have replaced it meanwhile.
  present_node := (SELECT srvname FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
                   WHERE ftrelid = partition);
  IF present_node = node THEN
    RETURN;
  ELSIF present_node IS NOT NULL THEN
    RAISE feature_not_supported USING MESSAGE = format('partition %s is already on node %I', partition, present_node),
      HINT = 'Bring its rows back into a local partition first.';
  END IF;
  IF colonnade._has_used(node) THEN
    RAISE invalid_transaction_state USING MESSAGE = format('this transaction has already used node %I', node),
      DETAIL = 'Its snapshot of the node would not show the moved rows.', HINT = 'Move in a new transaction.';
  END IF;
  EXECUTE format('LOCK %s IN EXCLUSIVE MODE', partition);

  PERFORM colonnade._check_movable(partition, node);
  PERFORM colonnade._copy_to_node(partition, node);
  PERFORM colonnade._wait_for_older_snapshots(node);
  EXECUTE colonnade._statements_to_switch(partition, node);
END $$;
COMMENT ON FUNCTION colonnade.move_partition IS 'move a partition to a node, and attach it as a foreign partition';
