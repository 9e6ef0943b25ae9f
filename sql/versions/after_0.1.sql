-- Removes what the numbered parts have just put out of use.

DROP FUNCTION colonnade._table_summary;
