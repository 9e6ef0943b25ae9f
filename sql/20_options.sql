
-- Table options. Each parameter after the first is named after an option.

CREATE OR REPLACE FUNCTION colonnade.set_options(
  table_name regclass,
  stripe_row_limit bigint DEFAULT NULL,
  compression text DEFAULT NULL,
  compression_level bigint DEFAULT NULL,
  encode_effort text DEFAULT NULL,
  encoding_sample_rows bigint DEFAULT NULL,
  bloom_filter text DEFAULT NULL,
  order_by text DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_set_options';
COMMENT ON FUNCTION colonnade.set_options IS 'set the options that are given, as ALTER TABLE ... SET does';

CREATE OR REPLACE FUNCTION colonnade.reset_options(
  table_name regclass,
  stripe_row_limit boolean DEFAULT NULL,
  compression boolean DEFAULT NULL,
  compression_level boolean DEFAULT NULL,
  encode_effort boolean DEFAULT NULL,
  encoding_sample_rows boolean DEFAULT NULL,
  bloom_filter boolean DEFAULT NULL,
  order_by boolean DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_reset_options';
COMMENT ON FUNCTION colonnade.reset_options IS 'reset the options that are given as true, or all if none is given';

CREATE OR REPLACE FUNCTION colonnade.options(table_name regclass) RETURNS TABLE (name text, value text, set_on regclass)
  LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 5 AS 'MODULE_PATHNAME', 'colonnade_options';
COMMENT ON FUNCTION colonnade.options IS 'the options that are set on a table, or that a partition inherits';
