#include "planner/vector/sort_keys.h"

#include "pg/boundary.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

void explain_sort_keys(std::span<const exec::SortKey> keys, const Explainer& out) {
  std::vector<std::string> texts;
  for (const exec::SortKey& key : keys) {
    bool descends = false;
    pg_call([&] { get_equality_op_for_ordering_op(key.op, &descends); });
    std::string text = out.column_text(key.column) + (descends ? " DESC" : "");
    if (key.nulls_first != descends) text += key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    texts.push_back(text);
  }
  out.list("Sort Key", texts);
}

}  // namespace colonnade::planner
