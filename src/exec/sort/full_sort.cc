#include "exec/sort/full_sort.h"

namespace colonnade::exec {

FullSort::FullSort(Driver& driver, PlanState* child, const SortPlan& plan)
    : driver_(driver),
      input_(driver, child, first_columns(width_of(child))),
      sorter_(driver.node().ps, driver.store_for(first_columns(width_of(child))), plan.keys,
              work_mem_bytes() / (plan.leading_keys > 0 ? 2 : 1)) {
  if (plan.leading_keys > 0)
    first_rows_.emplace(sorter_, plan.keys.first(plan.leading_keys), plan.wanted_rows, work_mem_bytes() / 2);
}

Batch* FullSort::next() {
  if (!std::exchange(computed_, true)) read_input();
  return sorter_.next();
}

void FullSort::read_input() {
  first_rows_ ? first_rows_->filter(input_, std::bind_front(&Sorter::add, &sorter_)) : sorter_.add_all(input_);

  wanted_ = kAllPlaces[0];
  if (LimitState* limit = driver_.limit_above()) {
    if (!limit->noCount && limit->limitOption != LIMIT_OPTION_WITH_TIES)
      wanted_.end = static_cast<uint64_t>(limit->offset) + limit->count;
    // Outputs that can fail are computed for the skipped rows too.
    if (driver_.hazard() < Hazard::kErrors) wanted_.begin = limit->position = limit->offset;
  }
  sorter_.sort({&wanted_, 1});
}

void FullSort::rescan() {
  if (computed_ && !sorter_.has_spilled() && driver_.limit_above() == nullptr && input_.can_be_replayed())
    return sorter_.rewind();
  end();
  computed_ = false;
  input_.rescan();
}

}  // namespace colonnade::exec
