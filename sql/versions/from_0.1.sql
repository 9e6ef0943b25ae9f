
-- Removes what version 0.1 had, and the numbered parts that follow don't replace in place.

-- It returns one more column. The view stays, for the sake of whatever depends on it.
ALTER FUNCTION colonnade.table_summary RENAME TO _table_summary;

DROP FUNCTION colonnade._column_definition, colonnade._statement_to_create, colonnade._check_movable,
  colonnade._copy_to_node, colonnade._has_used, colonnade._transactions_on, colonnade._wait_for_older_snapshots;
