
-- Moving a partition to a node.
--
-- The node commits a complete copy first, and only then does the caller's transaction replace the partition with a
-- foreign one. Until that commits, the local partition is the attached one, and the copy is a leftover that the next
-- attempt replaces. postgres_fdw can't run DDL, so the copy goes through dblink, on the same server and user mapping.

CREATE OR REPLACE FUNCTION colonnade._schema_of(extension name) RETURNS regnamespace LANGUAGE plpgsql STABLE AS $$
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
CREATE OR REPLACE FUNCTION colonnade._dblink(action text, argument text DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT %s.%I(%L%s)', colonnade._schema_of('dblink'), 'dblink_' || action, 'colonnade_move',
                 CASE WHEN argument IS NOT NULL THEN ', $1' END) USING argument;
END $$;

-- Raises the error that a move would end in, before any row is copied.
CREATE OR REPLACE FUNCTION colonnade._check_movable(partition regclass, node name) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION colonnade._send_rows(partition regclass) RETURNS void LANGUAGE plpgsql AS $$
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
CREATE OR REPLACE FUNCTION colonnade._copy_to_node(partition regclass, node name) RETURNS void LANGUAGE plpgsql AS $$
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
CREATE OR REPLACE FUNCTION colonnade._has_used(node name) RETURNS boolean LANGUAGE plpgsql AS $$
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
CREATE OR REPLACE FUNCTION colonnade._transactions_on(node name) RETURNS TABLE (virtualtransaction text, pid integer)
LANGUAGE sql AS $$
  SELECT DISTINCT virtualtransaction, pid
  FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation JOIN pg_foreign_server s ON s.oid = ftserver
  WHERE srvname = node AND pid <> pg_backend_pid() AND granted AND mode <> 'AccessExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
$$;

-- postgres_fdw keeps one snapshot of a node for a whole transaction. To one that is older than the copy, the new
-- partition would look empty, so those transactions must end before it is attached.
CREATE OR REPLACE FUNCTION colonnade._wait_for_older_snapshots(node name) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION colonnade.move_partition(partition regclass, node name) RETURNS void LANGUAGE plpgsql STRICT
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
