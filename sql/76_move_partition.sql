
-- Moving a partition to a node, and back.
--
-- The node commits a complete copy first, and only then does the caller's transaction replace the partition with a
-- foreign one. Until that commits, the local partition is the attached one, and the copy is a leftover that the next
-- attempt replaces. The way back changes nothing on the node.

CREATE OR REPLACE FUNCTION colonnade._first_conflict(partition regclass) RETURNS text
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_first_conflict';
CREATE OR REPLACE FUNCTION colonnade._claim_copy(partition regclass, copy oid) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_claim_copy';

-- What needs the partition or its row type, is not part of it, and can't be pointed at another table.
CREATE OR REPLACE FUNCTION colonnade._dependents_of(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT pg_describe_object(classid, objid, objsubid)
  FROM pg_type t JOIN pg_depend d ON deptype = 'n' AND (refclassid, refobjid) IN (
    ('pg_class'::regclass, partition), ('pg_type'::regclass, t.oid), ('pg_type'::regclass, typarray))
  WHERE typrelid = partition
    AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid) = (d.classid, d.objid)
                    AND (own.refclassid, own.refobjid) = ('pg_class'::regclass, partition) AND own.deptype IN ('a', 'i'))
    AND NOT EXISTS (SELECT FROM pg_rewrite r JOIN colonnade._views_on(partition) v ON v.oid = ev_class
                    WHERE (r.tableoid, r.oid, rulename) = (classid, objid, '_RETURN') AND pg_has_role(relowner, 'USAGE'))
  UNION ALL
  SELECT pg_describe_object(refclassid, refobjid, 0) FROM pg_depend
  WHERE (classid, objid, deptype) = ('pg_class'::regclass, partition, 'e')
$$;

-- Raises the error that a move would end in. It only reads catalogs, and so blocks nobody.
CREATE OR REPLACE FUNCTION colonnade._check_movable(partition regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  refusal text := format('cannot move partition %s', partition);
  obstacle text;
BEGIN
  obstacle := coalesce(colonnade._first_conflict(partition), (
    SELECT format('A foreign table can''t have its %s.', what) FROM (
      SELECT format('constraint trigger %I', tgname) FROM pg_trigger
      WHERE tgrelid = partition AND tgconstraint <> 0 AND NOT tgisinternal
      UNION ALL SELECT format('foreign key %I', conname) FROM pg_constraint
                WHERE partition IN (conrelid, confrelid) AND contype = 'f'
      UNION ALL SELECT format('rule %I', rulename) FROM pg_rewrite WHERE ev_class = partition
      UNION ALL SELECT 'row-level security' FROM pg_class WHERE oid = partition AND relrowsecurity
      UNION ALL SELECT format('policy %I', polname) FROM pg_policy WHERE polrelid = partition
    ) obstacles (what) LIMIT 1), (
    SELECT 'It is being detached.' FROM pg_inherits WHERE inhrelid = partition AND inhdetachpending));
  IF obstacle IS NOT NULL THEN
    RAISE feature_not_supported USING MESSAGE = refusal, DETAIL = obstacle;
  END IF;

  obstacle := (SELECT indexrelid::regclass FROM pg_index JOIN pg_inherits ON inhparent = indrelid
               WHERE inhrelid = partition AND indisunique LIMIT 1);
  IF obstacle IS NOT NULL THEN
    RAISE wrong_object_type USING MESSAGE = refusal,
      DETAIL = format('A table with a foreign partition can''t have the unique index %s.', obstacle),
      HINT = 'Give each partition a unique index of its own. That moves with it.';
  END IF;

  obstacle := (SELECT * FROM colonnade._dependents_of(partition) LIMIT 1);
  IF obstacle IS NOT NULL THEN
    RAISE dependent_objects_still_exist USING MESSAGE = refusal, DETAIL = format('The %s depends on it.', obstacle),
      HINT = 'Drop that first, and create it again afterwards.';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION colonnade._check_caller(partition regclass, parent regclass, node name) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  unowned regclass := (SELECT oid FROM pg_class WHERE oid IN (partition, parent) AND NOT pg_has_role(relowner, 'USAGE') LIMIT 1);
  schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
  IF unowned IS NOT NULL THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', unowned);
  END IF;
  IF NOT has_schema_privilege(schema, 'CREATE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for schema %s', schema);
  END IF;
  -- dblink would take any other name for a connection string.
  IF node IS NOT NULL AND NOT EXISTS (
    SELECT FROM pg_foreign_server JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
    JOIN pg_proc p ON p.oid = fdwhandler WHERE srvname = node AND proname = 'postgres_fdw_handler') THEN
    RAISE undefined_object USING MESSAGE = format('node %I does not exist', node), HINT = 'colonnade.add_node() adds one.';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION colonnade._is_moved(partition regclass) RETURNS boolean
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'colonnade_is_moved';

CREATE OR REPLACE FUNCTION colonnade._bring_back(partition regclass, parent regclass, node name) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  left_behind text := colonnade._name_on_node(partition);
  copy regclass;
BEGIN
  IF NOT colonnade._is_moved(partition) THEN
    RAISE wrong_object_type USING MESSAGE = format('partition %s was not made by a move', partition);
  END IF;
  -- The node has not committed those changes, and shows them only to the connection that made them.
  IF EXISTS (SELECT FROM pg_locks WHERE (pid, relation) = (pg_backend_pid(), partition)
             AND mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock', 'ExclusiveLock')) THEN
    RAISE object_in_use USING MESSAGE = format('this transaction has already changed or locked partition %s', partition),
      HINT = 'Move it in a transaction of its own.';
  END IF;
  -- LOCK reaches a foreign table only by way of its parent.
  EXECUTE format('LOCK %s IN EXCLUSIVE MODE', parent);
  PERFORM colonnade._check_movable(partition);
  copy := colonnade._on_node(partition, node, 'colonnade._copy_from_node');
  PERFORM colonnade._declare(colonnade._statements_to_switch(
    partition, format('ALTER TABLE %s RENAME TO %I', copy, relname), 'TABLE')) FROM pg_class WHERE oid = partition;
  EXECUTE format('ANALYZE %s', copy);
  RAISE NOTICE 'table % stays on node %', left_behind, quote_ident(node)
    USING HINT = 'Drop it there once this transaction has committed.';
END $$;

CREATE OR REPLACE FUNCTION colonnade.move_partition(partition regclass, node name) RETURNS void LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp
  -- Every row, in a text form that any server reads back exactly.
  SET row_security = off
  SET standard_conforming_strings = on
  SET DateStyle = ISO
  SET IntervalStyle = postgres
  SET extra_float_digits = 3
  SET lc_monetary = 'C'
  SET array_nulls = on
  SET xmloption = content
AS $$
DECLARE
  partition_name text := partition;
  parent regclass := (SELECT inhparent FROM pg_inherits JOIN pg_class ON oid = inhrelid
                      WHERE oid = partition AND relispartition AND relkind IN ('r', 'f') AND relpersistence <> 't');
  present_node name;
  copy oid;
BEGIN
  IF partition IS NULL THEN
    RETURN;
  ELSIF parent IS NULL THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a leaf partition of a permanent table', partition);
  END IF;
  -- An older snapshot would miss rows that were committed while we waited for the locks.
  IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
    RAISE invalid_transaction_state USING MESSAGE = 'move_partition must run at isolation level READ COMMITTED';
  END IF;
  PERFORM colonnade._check_caller(partition, parent, node);

  -- Writers wait at the parent, and so find the foreign partition afterwards. Readers go on until the switch.
  EXECUTE format('LOCK ONLY %s IN EXCLUSIVE MODE', parent);
  partition := partition_name;  -- Another move may have replaced it meanwhile.
  present_node := (SELECT srvname FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
                   WHERE ftrelid = partition);
  IF present_node IS NOT DISTINCT FROM node THEN
    RETURN;
  ELSIF present_node IS NOT NULL THEN
    PERFORM colonnade._bring_back(partition, parent, present_node);
    partition := partition_name;
  END IF;
  IF node IS NULL THEN
    RETURN;
  END IF;
  EXECUTE format('LOCK %s IN EXCLUSIVE MODE', partition);

  PERFORM colonnade._check_movable(partition);
  copy := colonnade._on_node(partition, node, 'colonnade._copy_to_node');
  -- Again, since the locks don't keep out everything, such as a publication of all tables.
  PERFORM colonnade._check_movable(partition);
  PERFORM colonnade._declare(colonnade._statements_to_switch(
    partition, colonnade._statements_to_link(partition, node), 'FOREIGN TABLE'));
  PERFORM colonnade._claim_copy(partition_name::regclass, copy);
END $$;
COMMENT ON FUNCTION colonnade.move_partition IS 'move a partition to a node, or with NULL bring it back';
