#include "exec/sets/set_expansion.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

std::vector<int> used_columns(const Driver& driver, int child_width) {
  List* expressions = driver.own_expressions();
  std::vector<int> columns = columns_of(pg_call([&] { return list_concat(expressions, driver.plan().custom_exprs); }));
  std::erase_if(columns, [=](int column) { return column >= child_width; });
  return columns;
}

}  // namespace

SetExpansion::SetExpansion(Driver& driver, PlanState* child, const ExpansionPlan& plan)
    : driver_(driver),
      plan_(plan),
      child_width_(width_of(child)),
      type_(driver.column_type(child_width_)),
      input_(driver, child, used_columns(driver, child_width_)),
      pieces_(driver.compiler().speculation()) {
  const CustomScan& node = driver.plan();
  const FuncExpr* shown = castNode(FuncExpr, items<TargetEntry>(node.custom_scan_tlist)[child_width_]->expr);
  pg_call([&, &state = driver.node()] {
    FuncExpr* call = &(*makeNode(FuncExpr) = *shown);
    call->args = node.custom_exprs;
    context_ = CreateExprContext(state.ps.state);
    context_->ecxt_scantuple = ExecStoreAllNullTuple(
        ExecInitExtraTupleSlot(state.ps.state, state.ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsVirtual));
    argument_memory_ = AllocSetContextCreate(CurrentMemoryContext, "colonnade set arguments", ALLOCSET_DEFAULT_SIZES);
    call_ = ExecInitFunctionResultSet(&call->xpr, context_, &state.ps);
  });
  arguments_.add_inputs(node.custom_exprs, 0, driver.node().ps);
  if (shown->funcid == F_UNNEST_ANYARRAY) element_type_ = ElementType::of(shown->funcresulttype);
  if (element_type_) array_ = driver.compiler().compile(items<Expr>(node.custom_exprs)[0]);
}

bool SetExpansion::read_batch() {
  if (pieces_.done()) {
    Batch* batch = input_.next();
    if (batch == nullptr) return false;
    pieces_.start(*batch, Rows::all(batch->size()));
  }
  parent_ = 0;
  parents_ = &pieces_.next(!driver_.demand().all_rows, [this](Batch& piece) {
    if (array_ != nullptr) arrays_ = array_->evaluate(piece);
  });
  array_ == nullptr ? arguments_.load(*parents_) : void(arrays_ = expand(arrays_, array_->type(), parents_->arena()));
  return true;
}

// False at the end of the present row's set. Server-style.
bool SetExpansion::next_value(NullableDatum& value) {
  if (!std::exchange(is_set_open_, true)) {
    MemoryContextReset(argument_memory_);
    arguments_.fill(context_->ecxt_scantuple, parent_);
  } else if (!call_->setArgsValid && call_->funcResultStore == nullptr) {
    return false;  // It gave a single value.
  }
  ResetExprContext(context_);
  ExprDoneCond state = ExprEndResult;
  MemoryContext outer = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
  value.value = ExecMakeFunctionResultSet(call_, context_, argument_memory_, &value.isnull, &state);
  MemoryContextSwitchTo(outer);
  return state != ExprEndResult;
}

// `append(takes_null)` adds the next value of the present set. At the set's end it gives false, and adds a NULL if
// asked to.
template <class Append>
uint32_t SetExpansion::take_values(uint32_t capacity, Append append) {
  auto* parents = arena_.array<uint16_t>(capacity);
  auto* ordinals = arena_.array<int64_t>(capacity);
  auto* is_empty = arena_.array<uint8_t>(capacity);
  uint32_t count = 0;
  while (count < capacity && parent_ < parents_->size() && arena_.bytes() < kExpansionBudget) {
    const bool takes_null = plan_.keeps_empty_sets && values_of_parent_ == 0;
    const bool has_value = append(takes_null);
    if (has_value || takes_null) {
      parents[count] = parent_;
      is_empty[count] = has_value ? 0 : 1;
      ordinals[count++] = ++values_of_parent_;
    }
    if (has_value) continue;
    ++parent_;
    values_of_parent_ = 0;
    is_set_open_ = false;
  }
  parent_rows_ = {parents, count};
  ordinals_ = with_nulls(Vector::of_words(ordinals, count), is_empty, arena_);
  return count;
}

Batch* SetExpansion::next() {
  for (uint32_t count = 0;;) {
    if ((parents_ == nullptr || parent_ == parents_->size()) && !read_batch()) {
      parents_ = nullptr;
      return nullptr;
    }
    arena_.reset();
    if (element_type_) {
      ElementCollector values(*element_type_, kBatchRows, arena_);
      count = take_values(kBatchRows, [&](bool takes_null) {
        if (!std::exchange(is_set_open_, true))
          elements_ = {arrays_.is_null(parent_) ? "" : arrays_.bytes_at(parent_), *element_type_};
        const bool has_value = !elements_.done();
        if (has_value || takes_null) values.append(has_value ? elements_.next() : std::nullopt);
        return has_value;
      });
      if (count > 0) values_ = values.finish();
    } else {
      // A consumer that may stop must get the values so far before another call can fail.
      const uint32_t capacity = driver_.demand().all_rows ? kBatchRows : 1;
      VectorBuilder values(type_, capacity, arena_);
      count = pg_call([&] {
        return take_values(capacity, [&](bool takes_null) {
          CHECK_FOR_INTERRUPTS();
          NullableDatum value{};
          const bool has_value = next_value(value);
          if (has_value || takes_null) values.append(value.value, value.isnull || !has_value);
          return has_value;
        });
      });
      if (count > 0) values_ = values.finish();
    }
    if (count == 0) continue;
    start(count, arena_, parents_->is_heavy());
    return this;
  }
}

std::optional<StoredColumn> SetExpansion::stored(int index, Rows rows, Arena& arena) {
  return index < child_width_ ? parents_->stored(index, compose(parent_rows_, rows, arena), arena) : std::nullopt;
}

Vector SetExpansion::fetch(int index, Rows rows, Arena& arena) {
  if (index < child_width_) return parents_->column(index, compose(parent_rows_, rows, arena), arena);
  return gather(index == child_width_ ? values_ : ordinals_, rows, arena);
}

void SetExpansion::rescan() {
  pg_call([this] { ReScanExprContext(context_); });
  pieces_.clear();
  parents_ = nullptr;
  values_of_parent_ = 0;
  is_set_open_ = false;
  input_.rescan();
}

}  // namespace colonnade::exec
