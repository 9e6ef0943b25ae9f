
-- Parquet and Arrow files. Each function checks privileges as COPY does, so anyone may call it.

CREATE OR REPLACE FUNCTION colonnade.import_parquet(
    table_name regclass, path text, columns text[] DEFAULT '{}', match_by text DEFAULT 'name', server text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_import_parquet';

CREATE OR REPLACE FUNCTION colonnade.import_arrow(
    table_name regclass, path text, columns text[] DEFAULT '{}', match_by text DEFAULT 'name', server text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_import_arrow';

CREATE OR REPLACE FUNCTION colonnade.export_parquet(
    table_name regclass, path text, compression text DEFAULT 'zstd', server text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_export_parquet';

CREATE OR REPLACE FUNCTION colonnade.export_arrow(
    table_name regclass, path text, compression text DEFAULT 'none', ipc_format text DEFAULT 'auto',
    server text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_export_arrow';

CREATE OR REPLACE FUNCTION colonnade.read_parquet(path text)
RETURNS SETOF record STRICT PARALLEL SAFE ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_parquet';

CREATE OR REPLACE FUNCTION colonnade.read_arrow(path text)
RETURNS SETOF record STRICT PARALLEL SAFE ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_arrow';

CREATE OR REPLACE FUNCTION colonnade.parquet_schema(path text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
STRICT ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_parquet_schema';

CREATE OR REPLACE FUNCTION colonnade.arrow_schema(path text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
STRICT ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_arrow_schema';

CREATE OR REPLACE FUNCTION colonnade.create_table_from(name text, path text)
RETURNS bigint STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_create_table_from';

-- These are forms of their own, since users' views may rest on the ones above.

CREATE OR REPLACE FUNCTION colonnade.read_parquet(path text, server text)
RETURNS SETOF record PARALLEL SAFE ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_parquet';

CREATE OR REPLACE FUNCTION colonnade.read_arrow(path text, server text)
RETURNS SETOF record PARALLEL SAFE ROWS 100000 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_read_arrow';

CREATE OR REPLACE FUNCTION colonnade.parquet_schema(path text, server text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_parquet_schema';

CREATE OR REPLACE FUNCTION colonnade.arrow_schema(path text, server text)
RETURNS TABLE (column_name text, data_type text, nullable boolean)
ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_arrow_schema';

CREATE OR REPLACE FUNCTION colonnade.create_table_from(name text, path text, server text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_create_table_from';

COMMENT ON FUNCTION colonnade.import_parquet IS 'loads Parquet files into a table, and returns the number of rows';
COMMENT ON FUNCTION colonnade.import_arrow IS 'loads Arrow files into a table, and returns the number of rows';
COMMENT ON FUNCTION colonnade.export_parquet IS 'writes a table to a Parquet file, and returns the number of rows';
COMMENT ON FUNCTION colonnade.export_arrow IS 'writes a table to an Arrow file, and returns the number of rows';
COMMENT ON FUNCTION colonnade.read_parquet(text) IS 'the rows of Parquet files';
COMMENT ON FUNCTION colonnade.read_arrow(text) IS 'the rows of Arrow files';
COMMENT ON FUNCTION colonnade.parquet_schema(text) IS 'the columns of Parquet files, with their SQL types';
COMMENT ON FUNCTION colonnade.arrow_schema(text) IS 'the columns of Arrow files, with their SQL types';
COMMENT ON FUNCTION colonnade.create_table_from(text, text) IS 'creates a table from Parquet or Arrow files, and loads it';
