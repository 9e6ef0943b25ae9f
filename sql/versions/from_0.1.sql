
-- Removes what version 0.1 had, and the numbered parts that follow don't replace in place.
