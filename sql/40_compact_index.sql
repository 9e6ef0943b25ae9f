-- The compact index. Its operator families are whole copies of the built-in B-trees' default ones: the planner takes two
-- operators to agree only if they are in just the same families.

CREATE OR REPLACE FUNCTION colonnade.index_handler(internal) RETURNS index_am_handler
  LANGUAGE c AS 'MODULE_PATHNAME', 'colonnade_index_handler';

DO $$
DECLARE
  btree CONSTANT oid = (SELECT oid FROM pg_am WHERE amname = 'btree');
  first_user_oid CONSTANT oid = 16384;
  family record;
  class record;
  members text;
BEGIN
  IF EXISTS (SELECT FROM pg_am WHERE amname = 'colonnade_index' AND amhandler = 'colonnade.index_handler'::regproc) THEN
    RETURN;
  END IF;
  CREATE ACCESS METHOD colonnade_index TYPE INDEX HANDLER colonnade.index_handler;
  COMMENT ON ACCESS METHOD colonnade_index IS 'compressed ordered index for colonnade tables';

  FOR family IN
    SELECT oid, opfname FROM pg_opfamily
    WHERE opfmethod = btree AND oid < first_user_oid AND oid IN (SELECT opcfamily FROM pg_opclass WHERE opcdefault)
  LOOP
    EXECUTE format('CREATE OPERATOR FAMILY colonnade.%I USING colonnade_index', family.opfname);
    FOR class IN SELECT * FROM pg_opclass WHERE opcfamily = family.oid AND opcdefault AND oid < first_user_oid LOOP
      EXECUTE format(
        'CREATE OPERATOR CLASS colonnade.%I DEFAULT FOR TYPE %s USING colonnade_index FAMILY colonnade.%I AS STORAGE %2$s',
        class.opcname, class.opcintype::regtype, family.opfname);
    END LOOP;
    SELECT string_agg(member, ', ') INTO members FROM (
      SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator) FROM pg_amop
      WHERE amopfamily = family.oid AND oid < first_user_oid
      UNION ALL
      SELECT format('FUNCTION %s (%s, %s) %s', amprocnum, amproclefttype::regtype, amprocrighttype::regtype, amproc::regprocedure)
      FROM pg_amproc WHERE amprocfamily = family.oid AND amprocnum <= 2 AND oid < first_user_oid) m (member);
    EXECUTE format('ALTER OPERATOR FAMILY colonnade.%I USING colonnade_index ADD %s', family.opfname, members);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION colonnade.compact_keys(table_name regclass, compact boolean DEFAULT true) RETURNS integer
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'colonnade_compact_keys';
COMMENT ON FUNCTION colonnade.compact_keys IS 'turn a table''s B-trees into compact indexes or back, and count them';
