#include "exec/expr/memoized.h"

#include "pg/boundary.h"
#include "vector/datums.h"
#include "vector/scan_source.h"

namespace colonnade::exec {
namespace {

Vector entries_of(const CodedColumn& column, uint32_t piece) {
  const std::span<const std::string_view> entries = column.segment->dictionary_piece(piece);
  return Vector::of_bytes(entries.data(), entries.size());
}

}  // namespace

Memoized::Memoized(Expression* expression, Expression* key, const CacheBudget& budget, const Speculation& speculation)
    : Expression(expression->type()),
      expression_(adopt(expression)),
      key_(key),
      budget_(budget),
      speculation_(speculation),
      cache_(0),
      results_(expression->type()),
      by_entry_(expression->type()) {}

void Memoized::release_memory() {
  cache_.release_memory();
  results_ = ColumnStore(type());
  by_entry_ = ColumnStore(type());
  dictionary_ = 0;
  piece_arena_ = {};
}

bool Memoized::add_results(int column, const Vector& values) {
  ReadyBatch piece;
  const std::span columns(piece_arena_.filled(column + 1, values), column + 1);
  const Vector results = expression_->evaluate(piece.of(columns, values.size, piece_arena_));
  if (speculation_.has_failed()) return false;
  has_null_entry_ = by_entry_.size() > 0 && (has_null_entry_ || results.nulls != nullptr);
  by_entry_.append(results, piece_arena_);
  return true;
}

// Codes are given out as values first appear, so the entries up to a vector's greatest are mostly those seen so far.
std::optional<Vector> Memoized::evaluate_by_entries(Batch& batch) {
  const std::optional<int> index = key_->column();
  if (!index || can_fail() || runs_subquery() || may_outgrow_batch() || !type().by_value()) return std::nullopt;
  Arena& arena = batch.arena();
  const std::optional<StoredColumn> stored = batch.stored(*index, Rows::all(batch.size()), arena);
  // The entries of a vector's other rows are read too.
  if (!stored || batch.size() < stored->batch->size() - stored->batch->size() / 16) return std::nullopt;
  const std::optional<CodedColumn> column = stored->batch->coded(stored->column, stored->rows, arena);
  if (!column) return std::nullopt;
  const Vector& codes = column->codes;
  if (std::exchange(dictionary_, codes.dictionary) != codes.dictionary) {
    rows_seen_ = 0;
    by_entry_.clear();
  }
  const auto wanted = static_cast<uint64_t>(bounds_of(codes).max) + 1;
  rows_seen_ += codes.size;
  if (wanted > rows_seen_ + kBatchRows || wanted * sizeof(int64_t) > budget_.share() / 2) return std::nullopt;
  while (by_entry_.size() <= wanted) {
    check_interrupts();
    piece_arena_.reset();
    if (!add_results(*index, by_entry_.size() == 0 ? all_null(kByteaType, 1, piece_arena_)
                                                   : entries_of(*column, by_entry_.size() / kBatchRows)))
      return std::nullopt;
  }
  auto* __restrict places = arena.array<uint32_t>(codes.size);
  for (uint32_t row = 0; row < codes.size; ++row) places[row] = codes.words[row] + 1;
  for (uint32_t row = 0; codes.nulls != nullptr && row < codes.size; ++row)
    places[row] *= codes.nulls[row] == 0 ? 1 : 0;
  Vector results = by_entry_.all(arena);
  if (codes.nulls == nullptr && !has_null_entry_) results.nulls = nullptr;
  return gather(results, std::span<const uint32_t>(places, codes.size), arena);
}

Vector Memoized::evaluate(Batch& batch) {
  if (const auto results = evaluate_by_entries(batch)) return *results;
  Arena& arena = batch.arena();
  const Vector keys = key_->evaluate(batch);
  if (speculation_.has_failed()) return all_null(type(), batch.size(), arena);
  const std::span<const Vector> key(&keys, 1);
  constexpr size_t kMaxCacheBytes = size_t{4} << 20;
  cache_.set_max_bytes(std::min(budget_.share() / 2, kMaxCacheBytes));
  if (results_.bytes() > budget_.share() / 2) release_memory();
  const DenseCache::Fit fit = cache_.cover(key);
  if (fit == DenseCache::Fit::kNone) return expression_->evaluate(batch);
  if (fit == DenseCache::Fit::kFresh) results_.clear();

  const uint32_t* entries = cache_.look_up(key, arena, [&](Rows unknown) {
    const uint32_t* added = consecutive(results_.size(), unknown.size, arena).data();
    Selection selection;
    results_.append(expand(expression_->evaluate(selection.of(batch, unknown)), type(), arena), arena);
    return added;
  });
  if (speculation_.has_failed()) cache_.forget();
  const std::span<const uint32_t> rows(entries, batch.size());
  return type().physical == PhysicalType::kBytes ? results_.codes(rows, arena) : results_.gather(rows, arena);
}

}  // namespace colonnade::exec
