#include "exec/expr/by_paths.h"

#include "exec/kernels/documents.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"
#include "vector/scaled.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

using codec::JsonType;
using codec::LeafState;
using codec::NodeType;
using Kind = PathUse::Kind;

Paths paths_of(const List* lists) {
  Paths paths;
  for (const List* keys : items<List>(lists)) {
    codec::Path& path = paths.emplace_back();
    for (const String* key : items<String>(keys)) path.emplace_back(key->sval);
  }
  return paths;
}

// Integers become numerics.
Vector values_of(const StoredColumn& split, const Leaf& leaf, Arena& arena) {
  Vector values = split.batch->column(leaf.values, split.rows, arena);
  if (leaf.type == NodeType::kNumber && leaf.has_integers) values.form = Form::kScaled;
  return values;
}

// Null if none has it.
const uint8_t* rows_in_state(const StoredColumn& split, const Leaf& leaf, LeafState state, Arena& arena) {
  if (leaf.greatest_state < state) return nullptr;
  const int64_t* states = split.batch->column(leaf.states, split.rows, arena).words;
  auto* flags = arena.array<uint8_t>(split.rows.size);
  for (uint32_t row = 0; row < split.rows.size; ++row) flags[row] = states[row] == int64_t(state) ? 1 : 0;
  return flags;
}

Rows flagged(const uint8_t* flags, uint32_t size, Arena& arena) {
  return flags == nullptr ? Rows{} : rows_where(size, arena, [flags](uint32_t row) { return flags[row] != 0; });
}

// Empty unless the column's rows are stored by their paths.
std::optional<StoredColumn> split_documents(Batch& batch, int column) {
  const std::optional<StoredColumn> stored = batch.stored(column, Rows::all(batch.size()), batch.arena());
  return stored && stored->batch->has_split_documents(stored->column) ? stored : std::nullopt;
}

}  // namespace

bool is_document(Oid type) {
  return type == JSONBOID || (type >= FirstGenbkiObjectId && pg_call([type] { return getBaseType(type); }) == JSONBOID);
}

std::optional<Paths> paths_used(void* tree, const Var& column, const PlanState& node) {
  if (!is_document(column.vartype)) return std::nullopt;
  List* paths = NIL;
  const bool is_whole = pg_call([&] {
    return uses_whole_documents(tree, column, node.state->es_param_list_info,
                                [&](Node* /*node*/, const PathUse& use) { paths = list_concat(paths, use.paths); });
  });
  return is_whole ? std::nullopt : std::optional(paths_of(paths));
}

Vector column_at_paths(Batch& batch, int column, const std::optional<Paths>& paths) {
  const auto split = paths ? split_documents(batch, column) : std::nullopt;
  return split ? split->batch->pruned(split->column, *paths, split->rows, batch.arena()) : batch.column(column);
}

LeafConversion::LeafConversion(NodeType leaf, bool is_text) : Expression(kByteaType), leaf_(leaf), is_text_(is_text) {
  mark_costly();
}

Vector LeafConversion::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const Vector& values = batch.column(0);
  auto* results = arena.filled(values.size, arena.copy(""));
  for (uint32_t row = 0; row < values.size; ++row) {
    if (values.is_null(row)) continue;
    if (leaf_ == NodeType::kBoolean) {
      const bool is_true = values.words[row] != 0;
      results[row] = is_text_ ? arena.copy(is_true ? "true" : "false")
                              : as_document({is_true ? JsonType::kTrue : JsonType::kFalse}, arena);
    } else if (leaf_ == NodeType::kString) {
      results[row] = as_document({JsonType::kString, values.bytes_at(row)}, arena);
    } else if (is_text_) {
      results[row] = decimal_text({displayed_word(values, row), values.display_scale(row)}, arena);
    } else {
      results[row] =
          number_as_document(values.has_words() ? numeric_bytes(values, row, arena) : values.bytes[row], arena);
    }
  }
  return with_nulls(Vector::of_bytes(results, values.size), values.nulls, arena);
}

ByPaths::ByPaths(const PathUse& use, int column, Expression* general, Expression* for_pruned, Conversions conversions)
    : Expression(general->type()),
      kind_(use.kind),
      column_(column),
      paths_(paths_of(use.paths)),
      leaves_(paths_of(use.leaves)),
      subject_keys_(list_length(use.subject)),
      general_(general),
      for_pruned_(for_pruned),
      conversions_(conversions),
      assembler_(type()) {
  mark_long_values(general->may_outgrow_batch());
  const auto has_terms = [&](const codec::Path& path) { return add_terms(path, use.operand); };
  if (kind_ == Kind::kContains && (leaves_.empty() || !std::ranges::all_of(leaves_, has_terms))) kind_ = Kind::kOther;
  mark_costly(kind_ == Kind::kOther);
}

bool ByPaths::add_terms(const codec::Path& path, std::string_view operand) {
  codec::JsonValue value{JsonType::kContainer, operand};
  for (const std::string& key : std::span(path).subspan(subject_keys_))
    value = codec::Document(value.bytes).find(key).value_or(value);
  if (value.type == JsonType::kString) {
    terms_.push_back({NodeType::kString, Vector::of_bytes(constants_.filled(1, constants_.copy(value.bytes)), 1)});
  } else if (value.type == JsonType::kFalse || value.type == JsonType::kTrue) {
    terms_.push_back({NodeType::kBoolean,
                      Vector::of_words(constants_.filled<int64_t>(1, value.type == JsonType::kTrue ? 1 : 0), 1)});
  } else if (const auto number = value.type == JsonType::kNumber ? number_in(value) : std::nullopt;
             number && number->scale <= kMaxScale) {
    terms_.push_back({NodeType::kNumber, {1, Form::kScaled, uint8_t(number->scale)}});
    terms_.back().value.words = constants_.filled(1, number->unscaled);
  } else {
    return false;
  }
  return true;
}

Vector ByPaths::on_pruned(Batch& batch) {
  const auto split = split_documents(batch, column_);
  if (!split) return general_->evaluate(batch);
  WithColumn pruned(batch, column_, split->batch->pruned(split->column, paths_, split->rows, batch.arena()));
  return for_pruned_->evaluate(pruned);
}

std::optional<Vector> ByPaths::access(const StoredColumn& split, const Leaf& leaf, Arena& arena) {
  const bool is_text = kind_ == Kind::kText;
  if (is_text && leaf.type == NodeType::kAny) return std::nullopt;
  Vector values = values_of(split, leaf, arena);
  if (is_text && leaf.type == NodeType::kNumber && !values.has_words()) return std::nullopt;
  if (leaf.type != (is_text ? NodeType::kString : NodeType::kAny)) {
    ReadyBatch scalars;
    values = conversions_.at(size_t(leaf.type) - size_t(NodeType::kString))
                 ->evaluate(scalars.of({&values, 1}, values.size, arena));
  }
  const Rows nulls =
      flagged(is_text ? nullptr : rows_in_state(split, leaf, LeafState::kJsonNull, arena), values.size, arena);
  if (nulls.size == 0) return values;
  assembler_.add(Rows::all(values.size), values);
  assembler_.add(nulls, Vector::of_bytes(arena.filled(nulls.size, as_document({JsonType::kNull}, arena)), nulls.size));
  return assembler_.finish(values.size, arena);
}

std::optional<Vector> ByPaths::test(const StoredColumn& split, const uint8_t*& misfits, Arena& arena) {
  const uint32_t size = split.rows.size;
  auto* __restrict holds = arena.filled<int64_t>(size, 1);
  const auto require = [&](auto condition) {
    for (uint32_t row = 0; row < size; ++row) holds[row] &= condition(row) ? 1 : 0;
  };
  for (size_t i = 0; i < leaves_.size(); ++i) {
    const std::optional<Leaf> leaf = split.batch->leaf(split.column, leaves_[i]);
    if (!leaf || (kind_ == Kind::kContains && leaf->type != terms_[i].type)) return std::nullopt;
    misfits = either(misfits, rows_in_state(split, *leaf, LeafState::kInRemainder, arena), size, arena);
    const uint8_t* absent = split.batch->null_flags(leaf->values, split.rows, arena);
    if (is_nested()) misfits = either(misfits, absent, size, arena);
    const uint8_t* json_nulls =
        kind_ == Kind::kHasKey ? rows_in_state(split, *leaf, LeafState::kJsonNull, arena) : nullptr;
    if (absent != nullptr)
      require([=](uint32_t row) { return absent[row] == 0 || (json_nulls != nullptr && json_nulls[row] != 0); });
    if (kind_ == Kind::kHasKey) continue;
    Vector values = values_of(split, *leaf, arena);
    Vector wanted = terms_[i].value;
    if (leaf->type == NodeType::kNumber && !align_scales(values, wanted, arena)) return std::nullopt;
    leaf->type == NodeType::kString
        ? require([&](uint32_t row) { return same_bytes(values.bytes_at(row), wanted.bytes[0]); })
        : require([&](uint32_t row) { return values.words[row] == wanted.words[0]; });
  }
  return with_nulls(Vector::of_booleans(holds, size), split.batch->null_flags(split.column, split.rows, arena), arena);
}

Vector ByPaths::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const auto split = kind_ == Kind::kOther ? std::nullopt : split_documents(batch, column_);
  std::optional<Vector> results;
  const uint8_t* misfits = nullptr;
  if (split && kind_ > Kind::kText) {
    results = test(*split, misfits, arena);
  } else if (const auto leaf = split ? split->batch->leaf(split->column, paths_[0]) : std::nullopt) {
    results = access(*split, *leaf, arena);
    misfits = rows_in_state(*split, *leaf, LeafState::kInRemainder, arena);
  }
  if (!results) return on_pruned(batch);
  const Rows others = flagged(misfits, batch.size(), arena);
  if (others.size == 0) return *results;
  Selection selection;
  assembler_.add(Rows::all(batch.size()), *results);
  assembler_.add(others, on_pruned(selection.of(batch, others)));
  return assembler_.finish(batch.size(), arena);
}

CastByPath::CastByPath(const NumberCast& cast, int column, Expression* general)
    : Expression(general->type()),
      column_(column),
      path_(paths_of(cast.access.paths)[0]),
      is_of_text_(cast.access.kind == Kind::kText),
      general_(general) {
  mark_long_values(general->may_outgrow_batch());
}

bool CastByPath::takes_as_numbers(const Leaf& leaf) const {
  return leaf.type == NodeType::kNumber &&
         leaf.greatest_state <= (is_of_text_ || pg::kCastsJsonNull ? LeafState::kJsonNull : LeafState::kAbsent);
}

// A text with decimals is no integer, though a number is rounded to one.
std::optional<Vector> CastByPath::from_numbers(Vector numbers, Arena& arena) const {
  if (type() == kNumericType) return numbers;
  const bool is_float = type().physical == PhysicalType::kFloat;
  if (!is_float && is_of_text_ && numbers.scale > 0) return std::nullopt;
  const Oid function = is_float ? F_FLOAT8_NUMERIC : F_INT8_NUMERIC;
  Result result = find_numeric_kernel(function).value_or(Kernel{}).run(
      {function, InvalidOid, type(), numbers.size, {&numbers, 1}, numbers.nulls, arena});
  if (result) result->nulls = numbers.nulls;
  if (result) result->constant = false;
  return result;
}

Vector CastByPath::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const auto split = split_documents(batch, column_);
  const auto leaf = split ? split->batch->leaf(split->column, path_) : std::nullopt;
  if (leaf && takes_as_numbers(*leaf)) {
    const Vector numbers = values_of(*split, *leaf, arena);
    if (const auto results = numbers.has_words() ? from_numbers(numbers, arena) : std::nullopt) return *results;
  }
  return general_->evaluate(batch);
}

}  // namespace colonnade::exec
