-- Foreign tables over Parquet and Arrow files and Iceberg tables.

CREATE OR REPLACE FUNCTION colonnade._files_handler() RETURNS fdw_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_files_handler';
CREATE OR REPLACE FUNCTION colonnade._files_validator(text[], oid) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_files_validator';

DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_foreign_data_wrapper WHERE fdwhandler = 'colonnade._files_handler'::regproc) THEN
    RETURN;
  END IF;
  CREATE FOREIGN DATA WRAPPER colonnade_files HANDLER colonnade._files_handler VALIDATOR colonnade._files_validator;
  CREATE SERVER colonnade_local FOREIGN DATA WRAPPER colonnade_files;
  GRANT USAGE ON FOREIGN SERVER colonnade_local TO pg_read_server_files;
  COMMENT ON SERVER colonnade_local IS 'files on the server''s own disks';
END $$;

CREATE OR REPLACE FUNCTION colonnade.create_foreign_table_from(
    name text, path text, server text DEFAULT NULL, snapshot text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_create_foreign_table_from';
COMMENT ON FUNCTION colonnade.create_foreign_table_from IS 'creates a foreign table over files or an Iceberg table';
