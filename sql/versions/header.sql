\echo Use "CREATE EXTENSION colonnade" or "ALTER EXTENSION colonnade UPDATE" to load this file. \quit
