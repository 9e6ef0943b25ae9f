\echo Use "CREATE EXTENSION colonnade" or "ALTER EXTENSION colonnade UPDATE" to load this file. \quit

-- The server puts our schema on the path, where someone else's function could be a closer match than the built-in one.
-- So every name of ours needs its schema. The setting ends with the script.
SET LOCAL search_path = pg_catalog, pg_temp;
