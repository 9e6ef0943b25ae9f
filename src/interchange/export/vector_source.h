// The rows of a colonnade table, for an export: a column of a vector at a time. Ordinary C++.
#pragma once

#include "interchange/export/collector.h"

namespace colonnade::interchange {

void collect_vectors(Relation table, Collector& collector);

}  // namespace colonnade::interchange
