\echo Use "CREATE EXTENSION colonnade" to load this file. \quit

GRANT USAGE ON SCHEMA colonnade TO PUBLIC;
