
CREATE FUNCTION colonnade.handler(internal) RETURNS table_am_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_handler';

CREATE ACCESS METHOD colonnade TYPE TABLE HANDLER colonnade.handler;
COMMENT ON ACCESS METHOD colonnade IS 'columnar table access method';
