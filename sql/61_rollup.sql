-- Rollups. Their keys are only told apart, so one class with no operators serves all types.

CREATE OR REPLACE FUNCTION colonnade._rollup_handler(internal) RETURNS index_am_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_rollup_handler';

DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_am WHERE amhandler = 'colonnade._rollup_handler'::regproc) THEN
    RETURN;
  END IF;
  CREATE ACCESS METHOD colonnade_rollup TYPE INDEX HANDLER colonnade._rollup_handler;
  COMMENT ON ACCESS METHOD colonnade_rollup IS 'partial aggregates for each row group of a colonnade table';
  CREATE OPERATOR CLASS colonnade.rollup_ops DEFAULT FOR TYPE anyelement USING colonnade_rollup AS STORAGE anyelement;
END $$;
