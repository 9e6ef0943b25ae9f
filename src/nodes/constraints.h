// Makes a moved partition's rows obey the constraints and bounds that a statement gave it. PostgreSQL takes that on
// trust for a foreign table, and plans by it. Server-style.
//
// The scripts are PL/pgSQL statements, or none.
#pragma once

#include "nodes/shape.h"

namespace colonnade::nodes {

// Whether `after` promises something new about the rows that are there.
bool adds_valid_constraint(const Shape& before, const Shape& after);

// To run before the columns change, and after.
char* script_to_loosen(Relation partition, const Shape& before, const Shape& after);
char* script_to_tighten(Relation partition, const Shape& before, const Shape& after);

// Tests the rows against the new checks that don't go to the node. Call it once the node has the new columns.
void validate_local_checks(Relation partition, const Shape& before, const Shape& after);

void validate_bounds(Relation partition);

// The parent's exclusion constraints, which PostgreSQL passes over for a foreign partition.
char* script_to_add_exclusions(Relation partition);
char* script_to_drop_exclusion(Oid partition, Oid constraint);

}  // namespace colonnade::nodes
