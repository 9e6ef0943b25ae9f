
-- Making a local copy of a moved partition. Its options and indexes are those that it has on the node.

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

CREATE OR REPLACE FUNCTION colonnade._receive_rows(partition regclass, copy regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  names text;
  names_on_node text;
  definitions text;
  pack bytea;
BEGIN
  SELECT string_agg(quote_ident(attname), ', '), string_agg(quote_ident(coalesce(option_value, attname)), ', '),
         string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ')
  INTO names, names_on_node, definitions
  FROM pg_attribute LEFT JOIN pg_options_to_table(attfdwoptions) ON option_name = 'column_name'
  WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped AND attgenerated = '';
  PERFORM colonnade._dblink('exec', format('SET LOCAL row_security = off; DECLARE source NO SCROLL CURSOR FOR SELECT %s FROM %s',
                                           names_on_node, colonnade._name_on_node(partition)));
  LOOP
    pack := colonnade._ask_node($q$SELECT colonnade._pack_rows('source', 32 * 1024 * 1024)$q$);
    EXIT WHEN pack IS NULL;
    EXECUTE format('INSERT INTO %s (%s) SELECT * FROM colonnade._unpack_rows($1) AS (%s)', copy, names, definitions) USING pack;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION colonnade._copy_from_node(partition regclass) RETURNS regclass LANGUAGE plpgsql AS $$
DECLARE
  copy text := colonnade._name_in_switch(partition) || '_copy';
  source text := colonnade._name_on_node(partition);
  options text;
  indexes text[];  -- With their names, and without.
  later text;
BEGIN
  PERFORM colonnade._dblink('exec', format($q$SET LOCAL lock_timeout = '1 min'; LOCK %s IN ACCESS SHARE MODE$q$, source));
  options := colonnade._ask_node(format('SELECT colonnade._option_list(%L)', source));
  indexes := ARRAY(SELECT colonnade._ask_node(format(
    $q$SELECT string_agg(s, '; ') FROM colonnade._statements_to_index(%L, %L, %L) s$q$, source, copy, with_names))
    FROM unnest(ARRAY[true, false]) with_names);

  EXECUTE format(
    'CREATE %s TABLE %s (LIKE %s INCLUDING CONSTRAINTS INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING STORAGE
                         INCLUDING COMPRESSION) USING colonnade %s',
    CASE colonnade._ask_node(format('SELECT colonnade._persistence(%L)', source)) WHEN 'UNLOGGED' THEN 'UNLOGGED' END,
    copy, partition,
    (SELECT format('TABLESPACE %I', spcname) FROM pg_inherits JOIN pg_class c ON c.oid = inhparent
     JOIN pg_tablespace t ON t.oid = reltablespace WHERE inhrelid = partition));
  -- Old rows need not meet what is NOT VALID. The switch adds what is NO INHERIT.
  EXECUTE coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I', copy, conname), '; '), '')
  FROM pg_constraint WHERE conrelid = partition AND (connoinherit OR NOT convalidated);
  later := string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s', copy, conname, pg_get_constraintdef(oid)), '; ')
  FROM pg_constraint WHERE conrelid = partition AND NOT connoinherit AND NOT convalidated;

  PERFORM colonnade._rename_columns(partition, copy, true);
  EXECUTE coalesce(format('ALTER TABLE %s SET ', copy) || options, '');
  PERFORM colonnade._rename_columns(partition, copy, false);
  PERFORM colonnade._receive_rows(partition, copy);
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
