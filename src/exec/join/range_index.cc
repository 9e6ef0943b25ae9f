#include "exec/join/range_index.h"

#include "pg/boundary.h"
#include "vector/simd.h"
#include "vector/sort/coarse_words.h"
#include "vector/sort/radix_sort.h"

extern "C" {
#include "catalog/pg_operator_d.h"
}

namespace colonnade::exec {
namespace {

constexpr int kBlockBits = 4;
constexpr uint32_t kFewRowsPerKey = 4;

}  // namespace

RangeIndex::RangeIndex(Compiler& compiler, std::span<const RangeBound> bounds, std::span<Expr* const> operands,
                       int probe_width)
    : speculation_(compiler.speculation()), pieces_(speculation_) {
  for (size_t i = 0; i < bounds.size(); ++i)
    bounds_.push_back(
        {bounds[i], compiler.compile(operands[2 * i]), compiler.compile(operands[2 * i + 1], probe_width)});
}

void RangeIndex::push_down(Operator& probe, const std::function<bool()>& is_complete) {
  for (Bound& bound : bounds_) {
    const auto column = bound.probe->column();
    if (!column || bound.rule.domain != Domain::kInteger || bound.rule.null_is_open) continue;
    bound.operand = Vector::of_words(&bound.limit, 1);
    const auto operand = [this, is_complete, &bound] { return is_built() && is_complete() ? &bound.operand : nullptr; };
    probe.add_runtime_filter(
        *column,
        {Domain::kInteger, bound.rule.build_is_less ? Sign::kGreaterOrEqual : Sign::kLessOrEqual, false, operand});
  }
}

// PostgreSQL evaluates a condition only for the pairs that reach it. So a row for which an operand would fail gets the
// word that meets all others.
void RangeIndex::evaluate(const Bound& bound, bool of_build, Batch& batch, int64_t* words) {
  const int64_t meets_all = of_build ? INT64_MIN : INT64_MAX;
  const int64_t of_null = bound.rule.null_is_open ? meets_all : ~meets_all;
  const int64_t flip = bound.rule.build_is_less ? 0 : -1;
  const int64_t step = !of_build && bound.rule.is_strict && bound.rule.domain == Domain::kInteger ? 1 : 0;
  Expression& operand = of_build ? *bound.build : *bound.probe;
  Vector values;
  const auto compute = [&](Batch& piece) { values = operand.evaluate(piece); };
  const auto store = [&](Arena& arena) {
    const int64_t* coarse = coarse_words(expand(values, operand.type(), arena), bound.rule.domain, arena);
    for (uint32_t row = 0; row < values.size; ++row) words[row] = std::max(coarse[row] ^ flip, INT64_MIN + step) - step;
    for (uint32_t row = 0; values.nulls != nullptr && row < values.size; ++row)
      words[row] = values.nulls[row] != 0 ? of_null : words[row];
    words += values.size;
  };

  const int64_t* first = words;
  for (pieces_.start(batch, Rows::all(batch.size()));
       !pieces_.done() && pieces_.attempt(true, compute) == Speculation::Outcome::kDone;)
    store(pieces_.piece().arena());
  Arena arena;
  for (auto row = static_cast<uint16_t>(words - first); row < batch.size(); ++row, arena.reset()) {
    Selection selection;
    if (speculation_.attempt(selection.of(batch, {&row, 1}, arena), true, compute) == Speculation::Outcome::kDone) {
      store(arena);
    } else {
      *words++ = meets_all;
    }
  }
}

void RangeIndex::build(JoinTable& table) {
  rows_.clear();
  const uint32_t size = table.rows().size();
  const uint32_t key_count = table.index().size();
  if (bounds_.empty() || key_count == 0 || size <= (key_count > 1 ? kFewRowsPerKey * key_count : 0)) return;

  Arena arena;
  const std::array words{arena.array<int64_t>(size), arena.array<int64_t>(bounds_.size() > 1 ? size : 0)};
  RowStore::Reader reader;
  reader.open(table.rows());
  for (uint32_t first = 0; Batch* batch = reader.next(); first += batch->size()) {
    for (size_t i = 0; i < bounds_.size(); ++i) evaluate(bounds_[i], true, *batch, words[i] + first);
  }
  for (size_t i = 0; i < bounds_.size(); ++i)
    bounds_[i].limit = simd::min_max(words[i], size).first ^ (bounds_[i].rule.build_is_less ? 0 : -1);

  // A row whose key is NULL comes after all others.
  auto* keys = arena.filled<int64_t>(size, key_count);
  key_starts_.assign(key_count + 1, 0);
  for (uint32_t key = 0; key < key_count; ++key) {
    uint32_t count = 0;
    for (uint32_t row = table.first(key); row != JoinTable::kNoRow; row = table.next(row), ++count) keys[row] = key;
    key_starts_[key + 1] = key_starts_[key] + count;
  }
  Ordering ascending(Int8LessOperator, InvalidOid, kBigintType);
  const std::array columns{SortColumn{Vector::of_words(keys, size), &ascending},
                           SortColumn{Vector::of_words(words[0], size), &ascending}};
  const std::span<const uint32_t> sorted = radix_sort(columns, arena);
  rows_.append(sorted.data(), size);
  const auto arrange = [&](const int64_t* by_row, GrowingArray<int64_t>& by_place) {
    by_place.clear();
    std::ranges::transform(sorted, by_place.extend(size), [=](uint32_t row) { return by_row[row]; });
  };
  arrange(words[0], firsts_);
  if (bounds_.size() == 1) return;
  minima_.resize(1);
  arrange(words[1], minima_[0]);
  find_minima();
}

void RangeIndex::find_minima() {
  running_minima_.clear();
  running_minima_.extend(rows_.size());
  for (size_t key = 0; key + 1 < key_starts_.size(); ++key) {
    int64_t least = INT64_MAX;
    for (uint32_t place = key_starts_[key]; place < key_starts_[key + 1]; ++place)
      running_minima_[place] = least = std::min(least, minima_[0][place]);
  }
  while (minima_.back().size() > 1) {
    GrowingArray<int64_t> blocks;
    const GrowingArray<int64_t>& below = minima_.back();
    blocks.assign(((below.size() - 1) >> kBlockBits) + 1, INT64_MAX);
    for (size_t i = 0; i < below.size(); ++i) blocks[i >> kBlockBits] = std::min(blocks[i >> kBlockBits], below[i]);
    minima_.push_back(std::move(blocks));
  }
}

// Climbs to the largest block that begins at the place, and goes down into the first that has a row.
uint32_t RangeIndex::skip_from(uint32_t place, uint32_t end, int64_t second) const {
  size_t level = 0;
  for (uint64_t next = place; next < end;) {
    if (minima_[level][next >> kBlockBits * level] <= second) {
      if (level-- == 0) return next;
      continue;
    }
    next += uint64_t{1} << kBlockBits * level;
    level = std::min<size_t>(std::countr_zero(next) / kBlockBits, minima_.size() - 1);
  }
  return JoinTable::kNoRow;
}

// Of a stretch of one key's places: from the first that meets the second bound, those that meet the first.
std::pair<uint32_t, uint32_t> RangeIndex::narrow(uint32_t begin, uint32_t end, int64_t first, int64_t second) const {
  end = end_of(firsts_.data(), begin, end, [=](int64_t word) { return word <= first; });
  if (bounds_.size() > 1)
    begin = end_of(running_minima_.data(), begin, end, [=](int64_t word) { return word > second; });
  return {begin, end};
}

uint32_t* RangeIndex::find(Batch& probe, const uint32_t* key_numbers) {
  Arena& arena = probe.arena();
  const uint32_t size = probe.size();
  const std::array words{arena.array<int64_t>(size), arena.filled<int64_t>(size, 0)};
  for (size_t i = 0; i < bounds_.size(); ++i) evaluate(bounds_[i], false, probe, words[i]);
  probe_seconds_ = words[1];

  // Where all rows have one key, the batch's greatest words narrow every search.
  std::optional<std::pair<uint32_t, uint32_t>> common;
  if (key_starts_.size() == 2) {
    common = narrow(0, key_starts_[1], simd::min_max(words[0], size).second, simd::min_max(words[1], size).second);
    if (common->first == common->second) return nullptr;
  }
  auto* cursors = arena.array<uint32_t>(size);
  auto* ends = arena.array<uint32_t>(size);
  for (uint32_t row = 0; row < size; ++row) {
    const uint32_t key = key_numbers[row];
    if (key == KeyIndex::kAbsent) {
      cursors[row] = JoinTable::kNoRow;
      ends[row] = 0;
    } else if (row > 0 && key == key_numbers[row - 1] && words[0][row] == words[0][row - 1] &&
               words[1][row] == words[1][row - 1]) {
      cursors[row] = cursors[row - 1];
      ends[row] = ends[row - 1];
    } else {
      const auto [from, to] = common.value_or(std::pair(key_starts_[key], key_starts_[key + 1]));
      const auto [begin, end] = narrow(from, to, words[0][row], words[1][row]);
      cursors[row] = next_from(begin, ends[row] = end, words[1][row]);
    }
  }
  ends_ = ends;
  return cursors;
}

}  // namespace colonnade::exec
