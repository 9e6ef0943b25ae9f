-- Aggregates and window functions for time series. Those whose names begin with an underscore serve them, or rollups.

DO $$
DECLARE
  f record;
  time_type text;
  name text;
BEGIN
  FOR f IN
    SELECT * FROM (VALUES
      ('timed_combine', 'internal, internal', 'internal'),
      ('timed_serialize', 'internal', 'bytea STRICT'),
      ('timed_deserialize', 'bytea, internal', 'internal STRICT'),
      ('sketch_combine', 'internal, internal', 'internal'),
      ('sketch_serialize', 'internal', 'bytea STRICT'),
      ('sketch_deserialize', 'bytea, internal', 'internal STRICT'),
      ('sketch_count', 'internal', 'bigint'),
      ('sketch_real', 'internal', 'float8'),
      ('distinct_step', 'internal, anyelement', 'internal'),
      ('distinct_step', 'internal, anyelement, bytea', 'internal'),
      ('quantile_step', 'internal, float8, float8', 'internal'),
      ('quantile_step', 'internal, float8, float8, bytea', 'internal'),
      ('spread_step', 'internal, float8, float8, bytea', 'internal'),
      ('spread_sketch', 'bigint, float8, float8', 'bytea STRICT'),
      ('spread_of_sums', 'bigint, numeric, numeric, integer', 'numeric STRICT')) plain (name, arguments, result)
    UNION ALL
    SELECT timed.name, 'internal, anyelement, ' || type, result
    FROM (VALUES ('first_step', 'internal'), ('last_step', 'internal'), ('timed_finish', 'anyelement')) timed (name, result),
         unnest('{timestamptz, timestamp, date, bigint}'::text[]) type
  LOOP
    EXECUTE format('CREATE OR REPLACE FUNCTION colonnade.%I(%s) RETURNS %s IMMUTABLE PARALLEL SAFE LANGUAGE c AS %L, %L',
                   '_' || f.name, f.arguments, f.result, 'MODULE_PATHNAME', 'colonnade_' || f.name);
  END LOOP;

  FOREACH time_type IN ARRAY '{timestamptz, timestamp, date, bigint}'::text[] LOOP
    FOREACH name IN ARRAY '{first, last}'::text[] LOOP
      EXECUTE format(
        'CREATE OR REPLACE AGGREGATE colonnade.%1$I(value anyelement, "time" %2$s) (
           STYPE = internal, SSPACE = 64, SFUNC = colonnade._%1$s_step, COMBINEFUNC = colonnade._timed_combine,
           SERIALFUNC = colonnade._timed_serialize, DESERIALFUNC = colonnade._timed_deserialize,
           FINALFUNC = colonnade._timed_finish, FINALFUNC_EXTRA, PARALLEL = SAFE);
         COMMENT ON AGGREGATE colonnade.%1$I(anyelement, %2$s) IS %3$L', name, time_type, format('the value at the %s time', name));
    END LOOP;
    EXECUTE format(
      'CREATE OR REPLACE FUNCTION colonnade.interpolate(value float8, "time" %1$s) RETURNS float8
         WINDOW IMMUTABLE PARALLEL SAFE LANGUAGE c AS %2$L, ''colonnade_interpolate'';
       COMMENT ON FUNCTION colonnade.interpolate(float8, %1$s) IS %3$L',
      time_type, 'MODULE_PATHNAME', 'the value, or for NULL one between its neighbours');
  END LOOP;

  FOR f IN
    SELECT * FROM (VALUES
      ('approx_count_distinct', 'value anyelement', 'distinct', 'count', 'the number of distinct values, within about 1%'),
      ('approx_percentile', 'value float8, fraction float8', 'quantile', 'real', 'a percentile, within 1% of its value'),
      ('_merged_count_distinct', 'anyelement, bytea', 'distinct', 'count', NULL),
      ('_merged_percentile', 'float8, float8, bytea', 'quantile', 'real', NULL),
      ('_merged_spread', 'float8, float8, bytea', 'spread', 'real', NULL)) sketch (name, arguments, step, finish, comment)
  LOOP
    EXECUTE format(
      'CREATE OR REPLACE AGGREGATE colonnade.%1$I(%2$s) (
         STYPE = internal, SSPACE = 4096, SFUNC = colonnade._%3$s_step, COMBINEFUNC = colonnade._sketch_combine,
         SERIALFUNC = colonnade._sketch_serialize, DESERIALFUNC = colonnade._sketch_deserialize,
         FINALFUNC = colonnade._sketch_%4$s, PARALLEL = SAFE);
       COMMENT ON AGGREGATE colonnade.%1$I(%2$s) IS %5$L', f.name, f.arguments, f.step, f.finish, f.comment);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION colonnade.locf(value anyelement) RETURNS anyelement
  WINDOW IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_locf';
COMMENT ON FUNCTION colonnade.locf IS 'the latest value that is not NULL, up to this row';

CREATE OR REPLACE FUNCTION colonnade.interpolate(value float8) RETURNS float8
  WINDOW IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_interpolate';
COMMENT ON FUNCTION colonnade.interpolate(float8) IS 'the same for rows that are evenly spaced';
