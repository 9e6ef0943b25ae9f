
-- A node is a foreign server of postgres_fdw, whose validator keeps user names and passwords out of it.
CREATE OR REPLACE FUNCTION colonnade.add_node(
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
