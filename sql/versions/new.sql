
-- What only a new installation runs. An update must not grant again what an administrator has revoked.

CREATE FUNCTION colonnade.handler(internal) RETURNS table_am_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_handler';

CREATE ACCESS METHOD colonnade TYPE TABLE HANDLER colonnade.handler;
COMMENT ON ACCESS METHOD colonnade IS 'columnar table access method';

GRANT USAGE ON SCHEMA colonnade TO PUBLIC;
GRANT SELECT ON colonnade.progress, colonnade.tables, colonnade.columns, colonnade.row_groups TO PUBLIC;
