
-- Making a complete copy of a partition on a node. It goes through dblink, on the same server and user mapping, since
-- postgres_fdw reaches a node only for a foreign table.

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

-- The one value that a query gives on the node, or null.
CREATE OR REPLACE FUNCTION colonnade._ask_node(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  answer text;
BEGIN
  EXECUTE format('SELECT * FROM %s.dblink(%L, $1) AS (answer text)', colonnade._schema_of('dblink'), 'colonnade_move')
    INTO answer USING query;
  RETURN answer;
END $$;

CREATE OR REPLACE FUNCTION colonnade._money_as_text(locale text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  outer_locale text := current_setting('lc_monetary');
  example text;
BEGIN
  PERFORM set_config('lc_monetary', locale, true);
  EXECUTE 'SELECT (-1234567.891)::money::text' INTO example;
  PERFORM set_config('lc_monetary', outer_locale, true);
  RETURN example;
END $$;

CREATE OR REPLACE FUNCTION colonnade._check_node(partition regclass, node name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  encoding text := colonnade._ask_node('SHOW server_encoding');
  obstacle text;
BEGIN
  IF colonnade._ask_node($q$SELECT pg_catalog.current_setting('colonnade.freeze_loads', true)$q$) IS NULL THEN
    obstacle := 'It does not run version 0.2 or later of colonnade.';
  ELSIF encoding NOT IN ('UTF8', getdatabaseencoding()) THEN
    obstacle := format('Its encoding, %s, is neither this database''s nor UTF8.', encoding);
  ELSIF EXISTS (SELECT FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                WHERE attrelid = partition AND 'money'::regtype IN (t.oid, typelem, typbasetype))
    AND colonnade._ask_node('SELECT (-1234567.891)::pg_catalog.money')
        <> (SELECT colonnade._money_as_text(reset_val) FROM pg_settings WHERE name = 'lc_monetary') THEN
    obstacle := 'Its lc_monetary differs, so values of type money would be misread.';
  END IF;
  IF obstacle IS NOT NULL THEN
    RAISE feature_not_supported USING MESSAGE = format('cannot move partition %s to or from node %I', partition, node),
      DETAIL = obstacle;
  END IF;
END $$;

-- Calls `work(partition)` within a transaction on the node, which ends with the connection unless it commits.
CREATE OR REPLACE FUNCTION colonnade._on_node(partition regclass, node name, work regproc) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
  result oid;
BEGIN
  PERFORM colonnade._dblink('connect', node);
  BEGIN
    PERFORM colonnade._check_node(partition, node);
    PERFORM colonnade._dblink('exec',
      'BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL ' || string_agg(setting, '; SET LOCAL '))
    FROM unnest(ARRAY['search_path = pg_catalog', 'standard_conforming_strings = on', 'lc_monetary = "C"', 'DateStyle = ISO',
                      'IntervalStyle = postgres', 'extra_float_digits = 3', 'xmloption = content', 'array_nulls = on',
                      'bytea_output = hex', 'idle_in_transaction_session_timeout = 0', 'colonnade.freeze_loads = on']) setting;
    EXECUTE format('SELECT %s($1)', work) INTO result USING partition;
  EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM colonnade._dblink('disconnect');
    RAISE;
  END;
  PERFORM colonnade._dblink('disconnect');
  RETURN result;
END $$;

CREATE OR REPLACE FUNCTION colonnade._pack_rows(source refcursor, bytes integer) RETURNS bytea
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_pack_rows';
CREATE OR REPLACE FUNCTION colonnade._unpack_rows(pack bytea) RETURNS SETOF record
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_unpack_rows';

CREATE OR REPLACE FUNCTION colonnade._send_rows(partition regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  names text;
  definitions text;
  source refcursor;
  pack bytea;
BEGIN
  SELECT string_agg(quote_ident(attname), ', '), string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ')
  INTO names, definitions
  FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped AND attgenerated = '';
  OPEN source NO SCROLL FOR EXECUTE format('SELECT %s FROM %s', names, partition);
  LOOP
    pack := colonnade._pack_rows(source, 32 * 1024 * 1024);
    EXIT WHEN pack IS NULL;
    PERFORM colonnade._dblink('exec', format(
      $q$INSERT INTO %s (%s) SELECT * FROM colonnade._unpack_rows(decode(%L, 'base64')) AS (%s)$q$,
      partition, names, encode(pack, 'base64'), definitions));
  END LOOP;
  CLOSE source;
END $$;

-- Makes and commits the copy on the node, and returns its OID there.
CREATE OR REPLACE FUNCTION colonnade._copy_to_node(partition regclass) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
  schema name := (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = partition);
  -- colonnade._claim_copy() replaces this comment. So a table that has it is attached nowhere.
  unclaimed text := (SELECT format('colonnade: unattached copy of table %s in database %s of cluster %s', partition::oid,
                                   d.oid, system_identifier)
                     FROM pg_control_system(), pg_database d WHERE datname = current_database());
  default_collation text;
  copy oid;
BEGIN
  PERFORM colonnade._dblink('exec', format('DO %L', format($prepare$
    BEGIN
      IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
      IF to_regnamespace(quote_ident(%1$L)) IS NULL THEN CREATE SCHEMA %1$I; END IF;
      -- A claim may be about to commit, so the comment counts only under the lock.
      IF obj_description(to_regclass(%2$L), 'pg_class') = %3$L THEN LOCK %2$s; END IF;
      IF obj_description(to_regclass(%2$L), 'pg_class') = %3$L THEN
        DROP TABLE %2$s;
      ELSIF obj_description(to_regclass(%2$L), 'pg_class') LIKE 'colonnade: %%' THEN
        RAISE duplicate_table USING MESSAGE = format('the node already has a table %%s from another move', %2$L),
          DETAIL = 'It may have rows that exist nowhere else.',
          HINT = 'If no coordinator uses it, drop or rename it on the node.';
      END IF;
    END $prepare$, schema, partition, unclaimed)));
  IF colonnade._ask_node(colonnade._locale_query()) IS NULL AND EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = partition AND attcollation = '"default"'::regcollation
  ) THEN
    PERFORM colonnade._dblink('exec', colonnade._collation_statement(schema));
    default_collation := colonnade._collation_name(schema);
  END IF;
  PERFORM colonnade._dblink('exec', colonnade._statement_to_create(partition, default_collation));
  PERFORM colonnade._send_rows(partition);
  PERFORM colonnade._dblink('exec', statement) FROM colonnade._statements_to_complete(partition) statement;
  copy := colonnade._ask_node(format('SELECT %L::regclass::oid', partition));
  PERFORM colonnade._dblink('exec', format('COMMENT ON TABLE %s IS %L; ANALYZE %1$s; COMMIT', partition, unclaimed));
  RETURN copy;
END $$;
