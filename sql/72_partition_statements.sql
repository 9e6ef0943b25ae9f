
-- The statements that colonnade.move_partition() runs, and under its settings: names come out with their schema.
-- Functions whose names start with an underscore are not part of the interface.

CREATE OR REPLACE FUNCTION colonnade._column_definition(a pg_attribute) RETURNS text LANGUAGE sql STABLE AS $$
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
CREATE OR REPLACE FUNCTION colonnade._statement_to_create(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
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
CREATE OR REPLACE FUNCTION colonnade._statements_to_complete(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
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
CREATE OR REPLACE FUNCTION colonnade._statements_to_switch(partition regclass, node name) RETURNS text LANGUAGE sql STABLE AS $$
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
