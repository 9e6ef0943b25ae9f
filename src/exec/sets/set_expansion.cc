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
    element_type_.element_type = shown->funcresulttype;
    get_typlenbyvalalign(shown->funcresulttype, &element_type_.typlen, &element_type_.typbyval,
                         &element_type_.typalign);
  });
  for (const int column : columns_of(node.custom_exprs)) arguments_.add(column, column, driver.column_type(column));
  if (shown->funcid == F_UNNEST_ANYARRAY) array_ = driver.compiler().compile(items<Expr>(node.custom_exprs)[0]);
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
  if (array_ == nullptr) arguments_.load(*parents_);
  return true;
}

// These two are server-style, and false at the end of the present row's set.
bool SetExpansion::next_element(NullableDatum& value) {
  if (!std::exchange(is_set_open_, true)) {
    if (arrays_->is_null(parent_)) return false;
    array_arena_.reset();
    MemoryContextReset(argument_memory_);
    MemoryContext outer = MemoryContextSwitchTo(argument_memory_);
    elements_ = array_create_iterator(DatumGetArrayTypeP(to_datum(*arrays_, parent_, array_->type(), array_arena_)), 0,
                                      &element_type_);
    MemoryContextSwitchTo(outer);
  }
  return array_iterate(elements_, &value.value, &value.isnull);
}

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

Batch* SetExpansion::next() {
  // A consumer that may stop must get the values so far before another call can fail.
  const uint32_t capacity = array_ == nullptr && !driver_.demand().all_rows ? 1 : kBatchRows;
  for (;;) {
    if ((parents_ == nullptr || parent_ == parents_->size()) && !read_batch()) {
      parents_ = nullptr;
      return nullptr;
    }
    arena_.reset();
    VectorBuilder values(type_, capacity, arena_);
    auto* parents = arena_.array<uint16_t>(capacity);
    auto* ordinals = arena_.array<int64_t>(capacity);
    auto* is_empty = arena_.array<uint8_t>(capacity);
    uint32_t count = 0;
    pg_call([&] {
      while (count < capacity && parent_ < parents_->size() && arena_.bytes() < kExpansionBudget) {
        CHECK_FOR_INTERRUPTS();
        NullableDatum value{};
        const bool has_value = array_ != nullptr ? next_element(value) : next_value(value);
        if (has_value || (plan_.keeps_empty_sets && values_of_parent_ == 0)) {
          values.append(value.value, value.isnull || !has_value);
          parents[count] = parent_;
          is_empty[count] = has_value ? 0 : 1;
          ordinals[count++] = ++values_of_parent_;
        }
        if (has_value) continue;
        ++parent_;
        values_of_parent_ = 0;
        is_set_open_ = false;
      }
    });
    if (count == 0) continue;
    parent_rows_ = {parents, count};
    values_ = values.finish();
    ordinals_ = with_nulls(Vector::of_words(ordinals, count), is_empty, arena_);
    start(count, arena_, parents_->is_heavy());
    return this;
  }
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
