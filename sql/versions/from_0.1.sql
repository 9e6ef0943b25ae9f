
-- Removes what version 0.1 had, and the numbered parts that follow don't replace in place.

-- It returns one more column. The view stays, for the sake of whatever depends on it.
ALTER FUNCTION colonnade.table_summary RENAME TO _table_summary;

-- These take one more argument. The old ones stay until their privileges have been carried over.
ALTER FUNCTION colonnade.import_parquet RENAME TO _import_parquet;
ALTER FUNCTION colonnade.import_arrow RENAME TO _import_arrow;
ALTER FUNCTION colonnade.export_parquet RENAME TO _export_parquet;
ALTER FUNCTION colonnade.export_arrow RENAME TO _export_arrow;

DROP FUNCTION colonnade._column_definition, colonnade._statement_to_create, colonnade._check_movable,
  colonnade._copy_to_node, colonnade._has_used, colonnade._transactions_on, colonnade._wait_for_older_snapshots,
  colonnade._statements_to_switch;
