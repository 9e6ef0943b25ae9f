-- Partitions by policy. A policy is the arguments of a trigger that does nothing, since a dump restores that after the data.
-- Bounds of any type are timestamptz here: one without a zone counts as being in UTC.

CREATE OR REPLACE FUNCTION colonnade._policy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

CREATE OR REPLACE FUNCTION colonnade._last_run(table_name regclass, OUT last_run timestamptz, OUT last_error text)
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_last_run';

CREATE OR REPLACE VIEW colonnade.policies AS
SELECT tgrelid::regclass AS table_name, lengths[1] AS every, lengths[2] AS keep, lengths[3] AS sort_after, lengths[4] AS ahead,
       arguments[5] AS time_zone, tgenabled IN ('O', 'A') AS enabled, run.*
FROM pg_trigger, string_to_array(encode(tgargs, 'escape'), E'\\000') arguments, colonnade._last_run(tgrelid) run, LATERAL (
  SELECT array_agg(CASE WHEN pg_input_is_valid(length, 'interval') THEN length::interval END ORDER BY place)
  FROM unnest(arguments[1:4]) WITH ORDINALITY a (length, place)) parsed (lengths)
WHERE tgfoid = 'colonnade._policy'::regproc;
COMMENT ON VIEW colonnade.policies IS 'each policy for partitions by time, with its last run';
GRANT SELECT ON colonnade.policies TO PUBLIC;

-- These have no settings of their own, and serve only the functions after them.

CREATE OR REPLACE FUNCTION colonnade._time_type(parent regclass) RETURNS regtype STABLE LANGUAGE plpgsql AS $$
DECLARE
  found_type regtype;
BEGIN
  IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = parent), 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', parent);
  END IF;
  SELECT opcintype INTO found_type FROM pg_partitioned_table JOIN pg_opclass c ON c.oid = partclass[0]
  WHERE partrelid = parent AND partstrat = 'r' AND partnatts = 1 AND opcdefault
    AND opcintype = ANY ('{timestamptz, timestamp, date}'::regtype[]);
  IF found_type IS NULL THEN
    RAISE wrong_object_type USING MESSAGE = format('table %s is not partitioned by a range of time', parent),
      HINT = 'It needs PARTITION BY RANGE on one timestamptz, timestamp or date.';
  END IF;
  RETURN found_type;
END $$;

-- Raises an error unless the user owns the table, and its one policy makes sense.
CREATE OR REPLACE FUNCTION colonnade._policy_of(parent regclass) RETURNS colonnade.policies STABLE LANGUAGE plpgsql AS $$
DECLARE
  time_type CONSTANT regtype = colonnade._time_type(parent);
  policy colonnade.policies;
BEGIN
  SELECT * INTO policy FROM colonnade.policies WHERE table_name = parent;
  IF (SELECT count(*) FROM colonnade.policies WHERE table_name = parent) <> 1 THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('table %s has no policy, or several', parent),
      HINT = 'Set one with colonnade.partition_by_time().';
  END IF;
  PERFORM colonnade._check_policy(policy, time_type);
  RETURN policy;
END $$;

CREATE OR REPLACE FUNCTION colonnade._check_policy(policy colonnade.policies, time_type regtype) RETURNS void
STABLE LANGUAGE plpgsql AS $$
DECLARE
  months CONSTANT interval = date_trunc('month', CASE WHEN isfinite(policy.every) THEN policy.every END);
  problem CONSTANT text = CASE
    WHEN num_nulls(months, policy.ahead, policy.time_zone) > 0 OR policy.every < '1 second'
      THEN '"every" must be at least a second, and finite'
    WHEN months <> '0' AND months::text <> policy.every::text THEN '"every" cannot have both months and days or hours'
    WHEN time_type = 'date'::regtype AND extract(epoch FROM policy.every - months) % 86400 <> 0
      THEN '"every" must be whole days for a date'
    WHEN EXISTS (SELECT FROM unnest(ARRAY[policy.keep, policy.sort_after, policy.ahead]) length
                 WHERE NOT isfinite(length) OR length < '0' OR now() - length > now())
      THEN '"keep", "sort_after" and "ahead" must be finite, and not negative' END;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = problem;
  END IF;
  PERFORM now() AT TIME ZONE policy.time_zone;
END $$;

CREATE OR REPLACE FUNCTION colonnade._partitions(parent regclass) RETURNS TABLE (partition regclass, during tstzrange)
STABLE LANGUAGE sql
BEGIN ATOMIC
  SELECT c.oid, tstzrange(nullif(ends[1], 'MINVALUE')::timestamptz, nullif(ends[2], 'MAXVALUE')::timestamptz)
  FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
       regexp_match(pg_get_expr(relpartbound, 0), '^FOR VALUES FROM \(''?(.*?)''?\) TO \(''?(.*?)''?\)$') ends
  WHERE inhparent = parent AND ends IS NOT NULL;
END;

-- As a bound: a moment, moved along the calendar of the policy's zone. A change of clocks makes no time look older.
CREATE OR REPLACE FUNCTION colonnade._shifted(policy colonnade.policies, time_type regtype, moment timestamptz, shift interval)
RETURNS timestamptz STABLE LANGUAGE sql
RETURN CASE WHEN time_type = 'timestamptz'::regtype THEN date_add(moment, shift, policy.time_zone)
            ELSE least(moment AT TIME ZONE policy.time_zone + shift,
                       CASE WHEN shift < '0' THEN date_add(moment, shift, policy.time_zone) AT TIME ZONE policy.time_zone END)
                 AT TIME ZONE 'UTC' END;

-- The parts of its periods, from `first` to `ahead`, that no partition has. Days and months follow the zone's calendar, and
-- anything else is of equal length.
CREATE OR REPLACE FUNCTION colonnade._missing_ranges(policy colonnade.policies, time_type regtype, first timestamptz)
RETURNS SETOF tstzrange STABLE LANGUAGE plpgsql AS $$
DECLARE
  most_periods CONSTANT int = 10000;
  seconds CONSTANT numeric = extract(epoch FROM policy.every);
  months CONSTANT int = 12 * extract(year FROM policy.every) + extract(month FROM policy.every);
  zone CONSTANT text = CASE WHEN time_type = 'timestamptz'::regtype THEN policy.time_zone ELSE 'UTC' END;
  is_local CONSTANT boolean = months > 0 OR seconds % 86400 = 0;
  origin CONSTANT timestamp = CASE WHEN months > 0 THEN '2000-01-01' ELSE '2000-01-03' END;  -- That is a Monday.
  wanted CONSTANT tstzrange = tstzrange(least(first, colonnade._shifted(policy, time_type, now(), '0')),
                                        colonnade._shifted(policy, time_type, now(), policy.ahead), '[]');
  usual_seconds CONSTANT numeric = CASE WHEN months > 0 THEN months * 2629746 ELSE seconds END;
  lowest CONSTANT numeric = floor((extract(epoch FROM lower(wanted)) - extract(epoch FROM origin AT TIME ZONE zone)) / usual_seconds);
  highest CONSTANT numeric = floor((extract(epoch FROM upper(wanted)) - extract(epoch FROM origin AT TIME ZONE zone)) / usual_seconds);
  taken CONSTANT tstzmultirange = (SELECT coalesce(range_agg(during), '{}') FROM colonnade._partitions(policy.table_name));
BEGIN
  IF highest - lowest >= most_periods THEN
    RAISE program_limit_exceeded USING MESSAGE = format('the policy would need more than %s partitions', most_periods);
  END IF;
  RETURN QUERY
    SELECT unnest(multirange(period) - taken)
    FROM (SELECT tstzrange(start, lead(start, 1, start) OVER (ORDER BY n))
          FROM generate_series(lowest - 1, highest + 2) n, LATERAL (
            SELECT CASE WHEN months > 0 THEN (origin + make_interval(months => (n * months)::int)) AT TIME ZONE zone
                        WHEN is_local THEN (origin + make_interval(days => (n * seconds / 86400)::int)) AT TIME ZONE zone
                        ELSE origin AT TIME ZONE zone + (n * seconds || ' s')::interval END) s (start)) periods (period)
    WHERE period && wanted;
END $$;

-- It is attached rather than created in place, which would lock everyone out of the parent.
CREATE OR REPLACE FUNCTION colonnade._create_partition(policy colonnade.policies, during tstzrange) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  time_type CONSTANT regtype = colonnade._time_type(policy.table_name);
  local_start CONSTANT timestamp =
    lower(during) AT TIME ZONE CASE WHEN time_type = 'timestamptz'::regtype THEN policy.time_zone ELSE 'UTC' END;
  suffix text = regexp_replace(to_char(local_start, '"_p"YYYYMMDD_HH24MISS'), '_000000$|(?<=_\d{4})00$', '');
  parent pg_class;
  stem text;
  new_table text;
  identity_index name;
BEGIN
  SELECT * INTO parent FROM pg_class WHERE oid = policy.table_name;
  -- Attaching runs the functions in that one's constraints.
  IF EXISTS (SELECT FROM pg_partitioned_table, pg_partition_tree(nullif(partdefid, 0)) JOIN pg_class c ON c.oid = relid
             WHERE partrelid = parent.oid AND NOT pg_has_role(c.relowner, parent.relowner, 'USAGE')) THEN
    RAISE insufficient_privilege USING MESSAGE = format('the default partition of %s has another owner', policy.table_name);
  END IF;
  LOOP
    stem = parent.relname;
    WHILE octet_length(stem || suffix) > current_setting('max_identifier_length')::int LOOP
      stem = left(stem, -1);
    END LOOP;
    new_table = format('%s.%I', parent.relnamespace::regnamespace, stem || suffix);
    EXIT WHEN to_regclass(new_table) IS NULL;
    IF EXISTS (SELECT FROM colonnade._partitions(policy.table_name) p WHERE p.during @> _create_partition.during) THEN
      RETURN;
    END IF;
    suffix = suffix || '_';
  END LOOP;
  EXECUTE format(
    'CREATE %s TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE
                         INCLUDING COMPRESSION) %s %s',
    CASE parent.relpersistence WHEN 't' THEN 'TEMPORARY' END, new_table, policy.table_name,
    (SELECT format('USING %I', amname) FROM pg_am WHERE oid = coalesce(nullif(parent.relam, 0), (
       SELECT relam FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
       WHERE inhparent = parent.oid AND relam <> 0 ORDER BY c.oid DESC LIMIT 1))),
    (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = parent.reltablespace));
  EXECUTE format('ALTER TABLE %s OWNER TO %s %s %s', new_table, parent.relowner::regrole,
                 CASE parent.relreplident WHEN 'f' THEN ', REPLICA IDENTITY FULL' END,
                 CASE WHEN parent.relrowsecurity THEN ', ENABLE ROW LEVEL SECURITY' END);
  EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%L) TO (%L)',
                 policy.table_name, new_table, lower(during), upper(during));
  SELECT relname INTO identity_index
  FROM pg_index own JOIN pg_class c ON c.oid = own.indexrelid JOIN pg_inherits ON inhrelid = c.oid
  JOIN pg_index above ON above.indexrelid = inhparent
  WHERE own.indrelid = new_table::regclass AND above.indisreplident;
  IF FOUND THEN
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', new_table, identity_index);
  END IF;
END $$;

-- Lets the next locks wait a moment. Queries would queue behind them, and a parallel dump fail, so it first makes sure that
-- those who have locked a table are quick.
CREATE OR REPLACE FUNCTION colonnade._wait_briefly(locked regclass, is_overdue boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  milliseconds CONSTANT int = CASE WHEN is_overdue THEN 1000 ELSE 100 END;
  holders text[];
BEGIN
  FOR waited IN 0 .. milliseconds BY 50 LOOP
    holders = ARRAY(SELECT virtualtransaction FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()
                    WHERE relation = locked AND granted AND pid IS DISTINCT FROM pg_backend_pid()
                      AND (waited = 0 OR virtualtransaction = ANY (holders)));
    IF holders = '{}' THEN
      PERFORM set_config('lock_timeout', milliseconds::text, true);
      RETURN;
    END IF;
    PERFORM pg_sleep(0.05);
  END LOOP;
  RAISE lock_not_available USING MESSAGE = format('a long transaction is using %s', locked);
END $$;

CREATE OR REPLACE FUNCTION colonnade._words_of(step text) RETURNS text[] IMMUTABLE LANGUAGE sql
RETURN string_to_array(translate(step, '()"', ''), ',');

-- Whether deleting its rows does no more than dropping it would, and nothing stands in the way of that.
CREATE OR REPLACE FUNCTION colonnade._may_be_emptied(partition regclass) RETURNS boolean STABLE LANGUAGE sql
RETURN NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D' AND evtevent NOT IN ('login', 'table_rewrite')) AND NOT EXISTS (
  SELECT FROM pg_partition_tree(partition) JOIN pg_class c ON c.oid = relid
  WHERE relkind = 'f' OR relhasrules OR NOT pg_has_role(relowner, 'USAGE')
     OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 8 <> 0)  -- It fires on DELETE.
     OR EXISTS (WITH RECURSIVE dropped (class, id) AS (  -- With its indexes, sequences, types and so on.
                  SELECT c.tableoid, c.oid
                  UNION
                  SELECT classid, objid FROM pg_depend JOIN dropped ON (refclassid, refobjid) = (class, id)
                  WHERE deptype IN ('a', 'i', 'S'))
                SELECT FROM pg_depend JOIN dropped ON (refclassid, refobjid) = (class, id)
                WHERE deptype = 'n' AND (classid, objid) NOT IN (TABLE dropped)
                UNION ALL
                SELECT FROM pg_depend JOIN dropped ON (classid, objid) = (class, id) WHERE deptype = 'e')
     OR EXISTS (SELECT FROM pg_publication p, pg_get_publication_tables(pubname::text) published
                WHERE published.relid = c.oid OR published.relid IN (SELECT pg_partition_ancestors(c.oid))));

-- A hash of what the cold partitions have been through, and then each step, as the text of a row. `failed_step` is the last
-- run's first failure to create one, or empty.
CREATE OR REPLACE FUNCTION colonnade._policy_steps(parent regclass, failed_step text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  policy CONSTANT colonnade.policies = colonnade._policy_of(parent);
  time_type CONSTANT regtype = colonnade._time_type(parent);
  present CONSTANT timestamptz = colonnade._shifted(policy, time_type, now(), '0');
  oldest CONSTANT timestamptz = colonnade._shifted(policy, time_type, now(), -policy.keep);
  cold CONSTANT regclass[] = ARRAY(
    WITH RECURSIVE tree (id) AS (
      SELECT partition::oid FROM colonnade._partitions(parent)
      WHERE upper(during) <= colonnade._shifted(policy, time_type, now(), -policy.sort_after)
        AND (upper(during) <= oldest) IS NOT TRUE
      UNION ALL
      SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id)
    SELECT id FROM tree JOIN pg_class c ON c.oid = id JOIN pg_am a ON a.oid = relam
    WHERE amname = 'colonnade' AND relkind = 'r' ORDER BY id);
  -- After a long pause, the time since the last partition needs some too.
  first CONSTANT timestamptz = coalesce(oldest, greatest(
    least(coalesce((SELECT max(upper(during)) FROM colonnade._partitions(parent) WHERE lower(during) <= present), present),
          (colonnade._words_of(failed_step))[2]::timestamptz),
    present - least(policy.every, '1 year') * 1000));
BEGIN
  IF NOT policy.enabled THEN
    RETURN '{0}';
  END IF;
  RETURN (SELECT hashtextextended(concat(string_agg(concat_ws(
            ' ', id, pg_relation_filenode(id), pg_stat_get_tuples_inserted(id), pg_stat_get_tuples_updated(id),
            pg_stat_get_tuples_deleted(id)), ','), (SELECT string_agg(o::text, '') FROM colonnade.options(parent) o WHERE cold <> '{}')), 0)
          FROM unnest(cold) id)::text
    || ARRAY(SELECT ('create', lower(r), upper(r))::text FROM colonnade._missing_ranges(policy, time_type, first) r
             ORDER BY upper(r) <= present AND oldest IS NOT NULL, r)
    || ARRAY(SELECT (action, partition::oid)::text FROM colonnade._partitions(parent), unnest('{drop, empty}'::text[]) action
             WHERE upper(during) <= oldest ORDER BY action, during)
    || ARRAY(SELECT (action, id::oid)::text FROM unnest(cold) id, unnest('{sort, compact}'::text[]) action ORDER BY id, action DESC);
END $$;

-- Empty, or else the SQLSTATE and message of its failure.
CREATE OR REPLACE FUNCTION colonnade._take_step(parent regclass, step text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  words CONSTANT text[] = colonnade._words_of(step);
  subject regclass;
  policy colonnade.policies;
  time_type regtype;
  ends timestamptz;
BEGIN
  -- This is long enough for autovacuum to give way, and holds up no query.
  SET LOCAL lock_timeout = '3s';
  IF words[1] IN ('create', 'drop', 'empty') THEN
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);
    policy = colonnade._policy_of(parent);
    time_type = colonnade._time_type(parent);
    IF NOT policy.enabled OR (SELECT pg_get_userbyid(relowner) <> current_user FROM pg_class WHERE oid = parent) THEN
      RETURN '{}';
    END IF;
  END IF;
  IF words[1] = 'create' THEN
    PERFORM colonnade._wait_briefly((SELECT partdefid FROM pg_partitioned_table WHERE partrelid = parent),
                                    words[2]::timestamptz <= colonnade._shifted(policy, time_type, now(), 2 * policy.every));
    PERFORM colonnade._create_partition(policy, tstzrange(words[2]::timestamptz, words[3]::timestamptz));
    RETURN '{}';
  END IF;
  SELECT oid INTO subject FROM pg_class WHERE oid = words[2]::oid;
  IF subject IS NULL THEN
    RETURN '{}';
  ELSIF words[1] = 'drop' THEN
    IF (SELECT relkind <> 'f' FROM pg_class WHERE oid = subject) THEN
      EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', subject);
    END IF;
    SELECT upper(during) INTO ends FROM colonnade._partitions(parent) WHERE partition = subject;
    IF ends <= colonnade._shifted(policy, time_type, now(), -policy.keep) THEN
      PERFORM colonnade._wait_briefly(parent, ends <= colonnade._shifted(policy, time_type, now(), -policy.keep - policy.every));
      EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', parent, subject);
      EXECUTE format('DROP %s TABLE %s', (SELECT 'FOREIGN' FROM pg_foreign_table WHERE ftrelid = subject), subject);
    END IF;
  ELSIF words[1] = 'empty' THEN
    SELECT upper(during) INTO ends FROM colonnade._partitions(parent) WHERE partition = subject;
    IF ends <= colonnade._shifted(policy, time_type, now(), -policy.keep - policy.every) AND colonnade._may_be_emptied(subject) THEN
      EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', subject);
      IF colonnade._may_be_emptied(subject) THEN  -- Whoever held the lock may have changed that.
        EXECUTE format('DELETE FROM %s', subject);
      END IF;
    END IF;
  ELSIF words[1] = 'sort' THEN
    PERFORM colonnade.recluster(subject) FROM colonnade.table_summary(subject) WHERE sortedness < 1;
  ELSE
    PERFORM colonnade.compact(subject) FROM colonnade.table_summary(subject) WHERE dead_rows + unsealed_rows > rows / 50;
  END IF;
  RETURN '{}';
EXCEPTION WHEN OTHERS THEN
  RETURN ARRAY[SQLSTATE, format('could not %s %s of %s: %s', words[1],
                                coalesce('partition ' || subject, 'the partition from ' || words[2]), parent, SQLERRM)];
END $$;

CREATE OR REPLACE FUNCTION colonnade.partition_by_time(
  table_name regclass, every interval DEFAULT '1 day', keep interval DEFAULT NULL, sort_after interval DEFAULT NULL,
  ahead interval DEFAULT NULL, time_zone text DEFAULT NULL, start timestamptz DEFAULT NULL
) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  parent CONSTANT regclass = table_name;
  policy colonnade.policies;
  time_type regtype;
  oldest timestamptz;
  first timestamptz;
BEGIN
  IF parent IS NULL THEN
    RAISE null_value_not_allowed USING MESSAGE = 'the table must not be NULL';
  END IF;
  time_type = colonnade._time_type(parent);
  EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);
  SELECT p.* INTO policy FROM colonnade.policies p WHERE p.table_name = parent;
  policy = (parent, every, keep, sort_after, coalesce(ahead, 4 * every),
            coalesce(time_zone, policy.time_zone, current_setting('TimeZone')), policy.enabled IS NOT FALSE, NULL, NULL);
  -- AT TIME ZONE would take these for abbreviations, which have no summer time.
  policy.time_zone = coalesce(
    '{"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}'::jsonb
    ->> upper(policy.time_zone), policy.time_zone);
  PERFORM colonnade._check_policy(policy, time_type);
  oldest = colonnade._shifted(policy, time_type, now(), -keep);
  first = colonnade._shifted(policy, time_type, start, '0');
  IF first < oldest OR NOT isfinite(start) THEN
    RAISE invalid_parameter_value USING MESSAGE = '"start" must be finite, and not longer ago than "keep"';
  END IF;
  RETURN colonnade._set_policy(policy, coalesce(oldest, first));
END $$;
COMMENT ON FUNCTION colonnade.partition_by_time IS 'sets a policy that creates, sorts and drops partitions, and returns how many it created';

CREATE OR REPLACE FUNCTION colonnade._set_policy(policy colonnade.policies, first timestamptz) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  -- Each takes several locks until the transaction ends.
  most CONSTANT integer = current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int / 8;
  missing CONSTANT tstzrange[] = ARRAY(
    SELECT r FROM colonnade._missing_ranges(policy, colonnade._time_type(policy.table_name), first) r
    ORDER BY abs(extract(epoch FROM lower(r) - now())));
  trigger_name CONSTANT name = coalesce(
    (SELECT min(tgname) FROM pg_trigger WHERE tgrelid = policy.table_name AND tgfoid = 'colonnade._policy'::regproc),
    'colonnade_policy');
BEGIN
  IF cardinality(missing) > most AND policy.keep IS NULL AND first IS NOT NULL THEN
    RAISE program_limit_exceeded USING MESSAGE = format('one call can create only %s partitions', most),
      HINT = 'Go back with "start" in several calls.';
  END IF;
  PERFORM colonnade._create_partition(policy, r) FROM unnest(missing[:most]) r;
  EXECUTE format(
    'CREATE OR REPLACE TRIGGER %I AFTER TRUNCATE ON %s EXECUTE FUNCTION colonnade._policy(%L, %L, %L, %L, %L)', trigger_name,
    policy.table_name, policy.every, concat(policy.keep), concat(policy.sort_after), policy.ahead, policy.time_zone);
  IF NOT policy.enabled THEN
    EXECUTE format('ALTER TABLE %s DISABLE TRIGGER %I', policy.table_name, trigger_name);
  END IF;
  RETURN least(cardinality(missing), most);
END $$;

CREATE OR REPLACE FUNCTION colonnade.remove_policy(table_name regclass) RETURNS boolean STRICT LANGUAGE plpgsql AS $$
DECLARE
  trigger_name name;
BEGIN
  FOR trigger_name IN SELECT tgname FROM pg_trigger WHERE tgrelid = table_name AND tgfoid = 'colonnade._policy'::regproc LOOP
    EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, table_name);
  END LOOP;
  RETURN FOUND;
END $$;
COMMENT ON FUNCTION colonnade.remove_policy IS 'removes a policy, keeps the partitions, and returns whether there was one';

CREATE OR REPLACE PROCEDURE colonnade.maintain(table_name regclass) LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_maintain';
COMMENT ON PROCEDURE colonnade.maintain IS 'carries out a policy now';

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{partition_by_time, remove_policy}'::text[] LOOP
    EXECUTE format('ALTER FUNCTION colonnade.%I SET search_path = pg_catalog, pg_temp', name);
  END LOOP;
  FOREACH name IN ARRAY '{_policy_steps, _take_step, _set_policy}'::text[] LOOP
    EXECUTE format('ALTER FUNCTION colonnade.%I SET search_path = pg_catalog, pg_temp SET TimeZone = UTC SET DateStyle = ISO
                    SET IntervalStyle = iso_8601', name);
  END LOOP;
  -- So that what it sets ends with it.
  ALTER FUNCTION colonnade._take_step SET lock_timeout = 0;
  ALTER FUNCTION colonnade._set_policy SET lock_timeout = '2s';
END $$;
