
CREATE OR REPLACE FUNCTION colonnade.fetch(cursor refcursor, max_bytes bigint) RETURNS SETOF record
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_fetch';
COMMENT ON FUNCTION colonnade.fetch IS 'the next rows of a cursor, up to a number of bytes';
