#include "text_copy/line_converter.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/miscnodes.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::text_copy {

LineConverter::LineConverter(CopyFromState state)
    : state_(state),
      descriptor_(RelationGetDescr(state->rel)),
      defaults_(state->defmap, std::exchange(state->num_defaults, 0)),
      types_(descriptor_->natts),
      columns_(types_.size()),
      unlisted_(types_.size()) {
  for (int i = 0; i < descriptor_->natts; ++i) {
    if (TupleDescAttr(descriptor_, i)->attisdropped) continue;
    types_[i] = ValueType::of(TupleDescAttr(descriptor_, i)->atttypid);
    if (list_member_int(state->attnumlist, i + 1)) continue;
    const Expr* expression = state->defexprs[i] != nullptr ? state->defexprs[i]->expr : nullptr;
    if (expression == nullptr) {
      unlisted_[i] = all_null(types_[i], 1, constants_);
    } else if (IsA(expression, Const)) {
      const auto* constant = reinterpret_cast<const Const*>(expression);
      unlisted_[i] = from_datum(constant->constvalue, constant->constisnull, types_[i], constants_);
    }
  }
}

// An input function that can't report its error softly raises it here, with the context that PostgreSQL would give.
bool LineConverter::append_value(RowWise& column, uint32_t row, ExprContext* context) const {
  const int index = column.attribute;
  Datum value = 0;
  bool is_null = false;
  if (column.fields == nullptr) {
    value = ExecEvalExpr(state_->defexprs[index], context, &is_null);
  } else {
    is_null = column.fields->nulls[row] != 0;
    const std::string_view field = column.fields->values[row];
    char* text = is_null ? nullptr : pnstrdup(field.data(), field.size());
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor_, index);
    ErrorSaveContext soft_error{.type = T_ErrorSaveContext};
    state_->cur_attname = NameStr(attribute.attname);
    state_->cur_attval = text;
    const bool is_valid = InputFunctionCallSafe(&state_->in_functions[index], text, state_->typioparams[index],
                                                attribute.atttypmod, reinterpret_cast<Node*>(&soft_error), &value);
    state_->cur_attname = state_->cur_attval = nullptr;
    if (!is_valid) return false;
  }
  column.values.append(value, is_null);
  return true;
}

uint32_t LineConverter::convert(const Lines& lines, ExprContext* context, Arena& arena) {
  row_wise_.clear();
  for (int place = 0; place < list_length(state_->attnumlist); ++place) {
    const int index = list_nth_int(state_->attnumlist, place) - 1;
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor_, index);
    const FieldParser parse = parser_for(attribute.atttypid);
    const auto parsed =
        parse != nullptr ? parse(lines.columns[place], lines.count, attribute.atttypmod, arena) : std::nullopt;
    if (parsed) columns_[index] = *parsed;
    if (!parsed) row_wise_.push_back({index, &lines.columns[place], {types_[index], lines.count, arena}});
  }
  for (int index = 0; index < descriptor_->natts; ++index) {
    if (unlisted_[index].size > 0) columns_[index] = repeat(unlisted_[index], lines.count, arena);
  }
  for (const int index : defaults_) {
    if (unlisted_[index].size == 0) row_wise_.push_back({index, nullptr, {types_[index], lines.count, arena}});
  }
  if (row_wise_.empty()) return lines.count;

  const size_t most_bytes = arena.bytes() + kExpansionBudget;
  MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  for (; row_ < lines.count && arena.bytes() <= most_bytes; ++row_) {
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    if (!std::ranges::all_of(row_wise_, [&](RowWise& column) { return append_value(column, row_, context); })) break;
  }
  MemoryContextSwitchTo(outer);
  const uint32_t count = std::exchange(row_, 0);
  for (RowWise& column : count > 0 ? std::span<RowWise>(row_wise_) : std::span<RowWise>())
    columns_[column.attribute] = column.values.finish();
  return count;
}

bool LineConverter::draws_from_sequence() const {
  return std::ranges::any_of(defaults_, [this](int index) {
    return contain_volatile_functions(reinterpret_cast<Node*>(state_->defexprs[index]->expr));
  });
}

void LineConverter::fill_row(uint32_t row, Datum* values, bool* nulls, Arena& arena) const {
  for (int index = 0; index < descriptor_->natts; ++index) {
    nulls[index] = columns_[index].size == 0 || columns_[index].is_null(row);
    if (!nulls[index]) values[index] = to_datum(columns_[index], row, types_[index], arena);
  }
}

void LineConverter::add_defaults(ExprContext* context, Datum* values, bool* nulls) const {
  for (const int index : defaults_) values[index] = ExecEvalExpr(state_->defexprs[index], context, &nulls[index]);
}

}  // namespace colonnade::text_copy
