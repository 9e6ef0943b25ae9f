
-- Putting another table in a partition's place, with all that belongs to the partition.

CREATE OR REPLACE FUNCTION colonnade._take_over(partition regclass, replacement regclass) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_take_over';

-- The views that name the partition.
CREATE OR REPLACE FUNCTION colonnade._views_on(partition regclass) RETURNS SETOF pg_class LANGUAGE sql STABLE AS $$
  SELECT * FROM pg_class WHERE relkind = 'v' AND oid IN (
    SELECT ev_class FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
    WHERE rulename = '_RETURN' AND (refclassid, refobjid) = ('pg_class'::regclass, partition))
$$;

-- While both tables exist, and the partition's name means the new one.
CREATE OR REPLACE FUNCTION colonnade._statements_to_hand_over(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', partition, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = partition AND contype IN ('c', 'n') AND connoinherit
  UNION ALL
  SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', objid::regclass, partition, attname)
  FROM pg_depend JOIN pg_sequence ON seqrelid = objid JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
  WHERE (classid, refclassid, refobjid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, partition, 'a')
  UNION ALL
  SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
                (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
                 FROM pg_options_to_table(reloptions)), pg_get_viewdef(oid))
  FROM colonnade._views_on(partition)
$$;

-- Once the new table is attached: the objects that went with the old table, ...
CREATE OR REPLACE FUNCTION colonnade._statements_to_recreate(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = partition AND tgparentid = 0 AND NOT tgisinternal
  UNION ALL
  SELECT concat_ws('; ', pg_get_statisticsobjdef(oid), format('ALTER STATISTICS %s OWNER TO %s', name, stxowner::regrole),
                   format('ALTER STATISTICS %s SET STATISTICS ', name) || stxstattarget,
                   format('COMMENT ON STATISTICS %s IS %L', name, obj_description(oid, 'pg_statistic_ext')))
  FROM pg_statistic_ext, format('%s.%I', stxnamespace::regnamespace, stxname) name WHERE stxrelid = partition
$$;

-- ... and then their settings and its own.
CREATE OR REPLACE FUNCTION colonnade._statements_to_adjust(partition regclass, new_kind text) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
  SELECT format('ALTER TABLE %s %s TRIGGER %I; COMMENT ON TRIGGER %3$I ON %1$s IS %L', partition,
                CASE tgenabled WHEN 'O' THEN 'ENABLE' WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA'
                               ELSE 'ENABLE ALWAYS' END, tgname, obj_description(oid, 'pg_trigger'))
  FROM pg_trigger WHERE tgrelid = partition AND NOT tgisinternal
  UNION ALL
  SELECT concat_ws('; ', format('ALTER TABLE %s ALTER %I SET STATISTICS ', partition, attname) || attstattarget,
                   (SELECT string_agg(format('ALTER TABLE %s ALTER %I SET (%I = %L)', partition, attname, option_name,
                                             option_value), '; ') FROM pg_options_to_table(attoptions)),
                   format('COMMENT ON COLUMN %s.%I IS ', partition, attname) || quote_literal(col_description(partition, attnum)))
  FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, partition) || quote_literal(obj_description(oid, 'pg_constraint'))
  FROM pg_constraint WHERE conrelid = partition AND contype = 'c'
  UNION ALL
  SELECT format('COMMENT ON %s %s IS %L', new_kind, partition, obj_description(partition, 'pg_class'))
  UNION ALL
  SELECT format('SECURITY LABEL FOR %L ON %s IS %L', provider,
                CASE objsubid WHEN 0 THEN format('%s %s', new_kind, partition) ELSE format('COLUMN %s.%I', partition, attname) END,
                label)
  FROM pg_seclabel LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
  WHERE (classoid, objoid) = ('pg_class'::regclass, partition)
$$;

-- While the partition is called this, its name is free for the new table.
CREATE OR REPLACE FUNCTION colonnade._name_in_switch(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT format('%s.colonnade_moved_%s', relnamespace::regnamespace, oid) FROM pg_class WHERE oid = partition
$$;

-- `to_create` makes a table of the partition's name, and `new_kind` is TABLE or FOREIGN TABLE.
CREATE OR REPLACE FUNCTION colonnade._statements_to_switch(partition regclass, to_create text, new_kind text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT concat_ws('; ',
    -- Readers lock a view before its tables, so we do too. LOCK would go on to the view's other tables.
    (SELECT string_agg(format('ALTER VIEW %s OWNER TO %s', oid::regclass, relowner::regrole), '; ')
     FROM colonnade._views_on(partition)),
    format('ALTER TABLE %s DETACH PARTITION %s', parent, partition),
    format('ALTER TABLE %s RENAME TO %I', partition, (parse_ident(old_table))[2]),
    to_create,
    format('ALTER TABLE %s OWNER TO %s', partition, relowner::regrole),
    (SELECT string_agg(statement, '; ') FROM colonnade._statements_to_hand_over(partition) statement),
    format('SELECT colonnade._take_over(%L, %L)', old_table, partition),
    format('DROP %s %s', CASE relkind WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END, old_table),
    format('ALTER TABLE %s ATTACH PARTITION %s %s', parent, partition, pg_get_expr(relpartbound, c.oid)),
    (SELECT string_agg(statement, '; ') FROM colonnade._statements_to_recreate(partition) statement),
    (SELECT string_agg(statement, '; ') FROM colonnade._statements_to_adjust(partition, new_kind) statement))
  FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid, CAST(inhparent AS regclass) parent,
    colonnade._name_in_switch(partition) old_table
  WHERE c.oid = partition
$$;

-- The foreign table inherits from the old one for a moment. That gives it the same columns in the same order, and defaults
-- and constraints that have not been through text, which ATTACH PARTITION might not recognize as the parent's.
CREATE OR REPLACE FUNCTION colonnade._statements_to_link(partition regclass, node name) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws('; ',
    format('CREATE FOREIGN TABLE %s () INHERITS (%s) SERVER %I OPTIONS (schema_name %L, table_name %L, updatable %L)',
           partition, old_table, node, nspname, relname, 'tRUE'),  -- The spelling is the mark of a move.
    format('ALTER FOREIGN TABLE %s NO INHERIT %s', partition, old_table),
    -- So that renaming a column here doesn't break the link.
    (SELECT format('ALTER FOREIGN TABLE %s ', partition) || string_agg(format('ALTER %I OPTIONS (column_name %1$L)', attname), ', ')
     FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped))
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, colonnade._name_in_switch(partition) old_table
  WHERE c.oid = partition
$$;

-- Under these settings, as in a restore, nothing is sent to the nodes or checked against their rows.
CREATE OR REPLACE FUNCTION colonnade._declare(statements text) RETURNS void LANGUAGE plpgsql
  SET search_path = '' SET row_security = off SET check_function_bodies = off
AS $$
BEGIN
  EXECUTE statements;
END $$;
