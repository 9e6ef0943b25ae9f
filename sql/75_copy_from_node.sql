
-- Making a local copy of a moved partition. Its rows come through the foreign table, and its options and indexes are
-- those that it has on the node.

-- Swaps the names that the copy's columns have here for those on the node, or back.
CREATE OR REPLACE FUNCTION colonnade._rename_columns(partition regclass, copy regclass, as_on_node boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  statement text;
BEGIN
  -- In two rounds, since a name may have gone from one column to another.
  FOR statement IN
    SELECT format('ALTER TABLE %s RENAME %I TO %I', copy, names[round], names[round + 1])
    FROM pg_attribute, pg_options_to_table(attfdwoptions), generate_series(1, 2) round,
      LATERAL (SELECT CASE WHEN as_on_node THEN ARRAY[attname::text, 'colonnade_' || attnum, option_value]
                           ELSE ARRAY[option_value, 'colonnade_' || attnum, attname::text] END) steps (names)
    WHERE attrelid = partition AND NOT attisdropped AND option_name = 'column_name' AND option_value <> attname ORDER BY round
  LOOP
    EXECUTE statement;
  END LOOP;
END $$;

-- Of a table on a node, as a string that names it there.
CREATE OR REPLACE FUNCTION colonnade._name_on_node(partition regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT string_agg(quote_ident(option_value), '.' ORDER BY option_name) FROM pg_foreign_table, pg_options_to_table(ftoptions)
  WHERE ftrelid = partition AND option_name IN ('schema_name', 'table_name')
$$;

CREATE OR REPLACE FUNCTION colonnade._copy_from_node(partition regclass, node name) RETURNS regclass LANGUAGE plpgsql AS $$
DECLARE
  copy text := colonnade._name_in_switch(partition) || '_copy';
  source text := colonnade._name_on_node(partition);
  columns text := (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
                   WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped AND attgenerated = '');
  options text;
  indexes text[];  -- With their names, and without.
  later text;
BEGIN
  PERFORM colonnade._dblink('connect', node);
  BEGIN
    PERFORM colonnade._check_node(partition, node);
    PERFORM colonnade._dblink('exec', 'SET search_path = pg_catalog; SET standard_conforming_strings = on; '
                                      'SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; '
                                      'SET lock_timeout = ''1 min''');
    options := colonnade._ask_node(format('SELECT colonnade._option_list(%L)', source));
    indexes := ARRAY(SELECT colonnade._ask_node(format(
      $q$SELECT string_agg(s, '; ') FROM colonnade._statements_to_index(%L, %L, %L) s$q$, source, copy, with_names))
      FROM unnest(ARRAY[true, false]) with_names);
  EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM colonnade._dblink('disconnect');
    RAISE;
  END;
  PERFORM colonnade._dblink('disconnect');

  EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING CONSTRAINTS INCLUDING DEFAULTS INCLUDING GENERATED '
                 'INCLUDING STORAGE INCLUDING COMPRESSION) USING colonnade', copy, partition);
  -- Old rows need not meet what is NOT VALID. The switch adds what is NO INHERIT.
  EXECUTE coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I', copy, conname), '; '), '')
  FROM pg_constraint WHERE conrelid = partition AND (connoinherit OR NOT convalidated);
  later := string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s', copy, conname, pg_get_constraintdef(oid)), '; ')
  FROM pg_constraint WHERE conrelid = partition AND NOT connoinherit AND NOT convalidated;

  PERFORM colonnade._rename_columns(partition, copy, true);
  EXECUTE coalesce(format('ALTER TABLE %s SET ', copy) || options, '');
  PERFORM colonnade._rename_columns(partition, copy, false);
  -- The node prints money as a new session here would.
  PERFORM set_config('lc_monetary', reset_val, true) FROM pg_settings WHERE name = 'lc_monetary';
  EXECUTE format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s', copy, columns, partition);
  PERFORM set_config('lc_monetary', 'C', true);
  EXECUTE coalesce(later, '');
  PERFORM colonnade._rename_columns(partition, copy, true);
  BEGIN
    EXECUTE coalesce(indexes[1], '');
  EXCEPTION WHEN duplicate_table THEN
    EXECUTE indexes[2];
  END;
  PERFORM colonnade._rename_columns(partition, copy, false);
  RETURN copy;
END $$;
