#pragma once

#include <span>

#include "exec/sort/sort_key.h"
#include "planner/vector/explainer.h"

namespace colonnade::planner {

// Ordinary C++.
void explain_sort_keys(std::span<const exec::SortKey> keys, const Explainer& out);

}  // namespace colonnade::planner
