
-- The statements that make a partition's copy on a node. They are made under the settings of
-- colonnade.move_partition(), so names come out with their schema.
-- Functions whose names start with an underscore are not part of the interface.

CREATE OR REPLACE FUNCTION colonnade._check_goes_to_node(partition regclass, check_constraint oid) RETURNS boolean
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'colonnade_check_goes_to_node';
CREATE OR REPLACE FUNCTION colonnade._locale_query() RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'colonnade_locale_query';
CREATE OR REPLACE FUNCTION colonnade._collation_name(schema name) RETURNS text
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'colonnade_collation_name';
CREATE OR REPLACE FUNCTION colonnade._collation_statement(schema name) RETURNS text
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'colonnade_collation_statement';

-- `default_collation` stands for this database's, on a node that has another. Otherwise it is null.
CREATE OR REPLACE FUNCTION colonnade._column_definition(a pg_attribute, default_collation text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT concat_ws(' ', quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
    'COLLATE ' || coalesce(CASE a.attcollation WHEN '"default"'::regcollation THEN default_collation END,
                           nullif(a.attcollation, t.typcollation)::regcollation::text),
    CASE a.attgenerated
      WHEN 's' THEN format('GENERATED ALWAYS AS (%s) STORED', pg_get_expr(d.adbin, d.adrelid))
      WHEN 'v' THEN format('GENERATED ALWAYS AS (%s) VIRTUAL', pg_get_expr(d.adbin, d.adrelid))
    END,
    CASE WHEN a.attnotnull AND NOT EXISTS (
      SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated
    ) THEN 'NOT NULL' END)
  FROM pg_type t LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
  WHERE t.oid = a.atttypid
$$;

-- As WITH and SET take them. Null if there are none.
CREATE OR REPLACE FUNCTION colonnade._option_list(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT '(' || string_agg(format('%I = %L', name, value), ', ') || ')' FROM (
    SELECT name, value FROM colonnade.options(partition)
    UNION
    SELECT option_name, option_value FROM pg_class, pg_options_to_table(reloptions) WHERE oid = partition) options
$$;

CREATE OR REPLACE FUNCTION colonnade._persistence(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END FROM pg_class WHERE oid = partition
$$;

-- Before the rows: a colonnade table with the partition's columns and options.
CREATE OR REPLACE FUNCTION colonnade._statement_to_create(partition regclass, default_collation text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT concat(
    format('CREATE %s TABLE %s (%s) USING colonnade', colonnade._persistence(partition), partition,
           (SELECT string_agg(colonnade._column_definition(a, default_collation), ', ' ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped)),
    ' WITH ' || colonnade._option_list(partition))
$$;

-- What gives `copy` the partition's indexes, and what rests on them.
CREATE OR REPLACE FUNCTION colonnade._statements_to_index(partition regclass, copy text, with_names boolean) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
  SELECT format('ALTER TABLE %s ADD %s %s', copy, CASE WHEN with_names THEN format('CONSTRAINT %I', conname) END,
                -- A constraint's text leaves out the options of its index.
                CASE WHEN contype <> 'x' AND
                          (SELECT amname = 'colonnade_index' FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = conindid)
                     THEN regexp_replace(pg_get_constraintdef(oid), '( DEFERRABLE( INITIALLY DEFERRED)?)?$', ' WITH (compact)\1')
                     ELSE pg_get_constraintdef(oid) END)
  FROM pg_constraint
  WHERE conrelid = partition AND contype IN ('p', 'u', 'x')
  UNION ALL
  SELECT concat(verb, CASE WHEN with_names THEN quote_ident(relname) END, ' ON ', copy,
                substr(pg_get_indexdef(indexrelid), length(format('%s%I ON %s', verb, relname, partition)) + 1))
  FROM pg_index JOIN pg_class ON oid = indexrelid, format('CREATE %sINDEX ', CASE WHEN indisunique THEN 'UNIQUE ' END) verb
  WHERE indrelid = partition AND indisvalid
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
  UNION ALL
  SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', copy, CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END)
  FROM pg_class WHERE oid = partition AND relreplident IN ('f', 'n')
  UNION ALL
  SELECT statement
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid
  LEFT JOIN pg_constraint key ON conindid = indexrelid AND contype <> 'f', unnest(ARRAY[
    CASE WHEN indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', copy, relname) END,
    format('COMMENT ON INDEX %I.%I IS ', (parse_ident(copy))[1], relname) || quote_literal(obj_description(c.oid, 'pg_class')),
    format('COMMENT ON CONSTRAINT %I ON %s IS ', relname, copy) || quote_literal(obj_description(key.oid, 'pg_constraint'))]) statement
  WHERE with_names AND indrelid = partition AND indisvalid AND statement IS NOT NULL
$$;

-- After the rows: constraints and indexes.
CREATE OR REPLACE FUNCTION colonnade._statements_to_complete(partition regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', partition, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = partition AND colonnade._check_goes_to_node(partition, oid)
  UNION ALL
  SELECT colonnade._statements_to_index(partition, partition::text, true)
$$;
