
CREATE OR REPLACE FUNCTION colonnade.refuse_rows(rows bigint) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'colonnade_refuse_rows';
COMMENT ON FUNCTION colonnade.refuse_rows IS 'in plans, the error of a subquery that gives several rows for one value';
