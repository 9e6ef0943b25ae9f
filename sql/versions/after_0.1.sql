-- Removes what the numbered parts have just put out of use.

DROP FUNCTION colonnade._table_summary;

-- A new form of a function gets the privileges that an administrator has set on the old one.
DO $$
DECLARE
  pair record;
  privilege record;
BEGIN
  FOR pair IN
    SELECT new.oid::regprocedure AS function, old.proacl
    FROM pg_proc new JOIN pg_proc old USING (pronamespace, prosrc)
    WHERE pronamespace = 'colonnade'::regnamespace AND 'server' = ANY (new.proargnames)
      AND old.pronargs = new.pronargs - 1 AND old.proacl IS NOT NULL
  LOOP
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', pair.function);
    FOR privilege IN SELECT * FROM aclexplode(pair.proacl) LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s %s', pair.function,
                     CASE privilege.grantee WHEN 0 THEN 'PUBLIC' ELSE privilege.grantee::regrole::text END,
                     CASE WHEN privilege.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
  END LOOP;
END $$;

DROP FUNCTION colonnade._import_parquet, colonnade._import_arrow, colonnade._export_parquet, colonnade._export_arrow;
