-- Documents that are stored by their paths, with every type of leaf. Its contents must never change.
CREATE TABLE t AS
SELECT CASE i % 100 WHEN 0 THEN NULL WHEN 1 THEN to_jsonb(ARRAY[i]) ELSE jsonb_build_object(
  'id', i, 'price', nullif(i % 50, 7) / 4.0, 'user', jsonb_build_object('name', 'user ' || i % 9, 'is', i % 2 = 0, 'key ' || i, 1),
  'list', ARRAY[i % 3], 'mostly text', CASE WHEN i % 40 = 3 THEN '0' ELSE '"text"'::jsonb END) END AS doc
FROM generate_series(1, 1500) i;
