#include "exec/aggregate/collection.h"

#include "exec/sort/sorter.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_operator_d.h"
}

namespace colonnade::exec {
namespace {

// Steps through a list of places.
class PlaceCursor {
 public:
  explicit PlaceCursor(std::span<const Places> places) : places_(places) {}

  uint64_t next() {
    if (place_ == places_[0].end) places_ = places_.subspan(1);
    place_ = std::max(place_, places_[0].begin);
    return place_++;
  }

 private:
  std::span<const Places> places_;
  uint64_t place_ = 0;
};

// Passes sorted rows to one reducer, and stores the values of their groups.
class Reducing {
 public:
  // Without `wanted`, it takes all rows that it is given.
  Reducing(const Reduction& reduction, std::optional<std::vector<Places>> wanted, const uint64_t* counts,
           Spool& results, std::vector<uint32_t>& ends)
      : type_(reduction.result_type),
        reducer_(*reduction.reducer),
        is_distinct_(reduction.is_distinct),
        wanted_(std::move(wanted)),
        counts_(counts),
        results_(results),
        ends_(ends) {}

  bool wants_places() const { return wanted_.has_value(); }
  bool wants_repeats() const { return is_distinct_ || reducer_.wants_repeats(); }

  void add(Batch& batch, int group_column, const uint64_t* places, const uint8_t* repeats) {
    const auto is_wanted = [&](uint32_t row) {
      while (!still_wanted_.empty() && still_wanted_[0].end <= places[row]) still_wanted_ = still_wanted_.subspan(1);
      return !still_wanted_.empty() && still_wanted_[0].begin <= places[row];
    };
    const Rows rows = wants_places() ? rows_where(batch.size(), batch.arena(), is_wanted)
                                     : rows_not_null(is_distinct_ ? repeats : nullptr, batch.size(), batch.arena());
    if (rows.size == 0) return;
    Selection selection;
    Batch& taken = selection.of(batch, rows);
    reducer_.load(taken, repeats);
    const int64_t* groups = taken.column(group_column).words;
    for (uint32_t begin = 0, end = 0; begin < rows.size; begin = end) {
      while (end < rows.size && groups[end] == groups[begin]) ++end;
      finish_groups_before(groups[begin]);
      pg_call([&] { reducer_.add(begin, end); });
    }
  }

  void finish_groups_before(uint32_t end) {
    for (; next_group_ < end; ++next_group_) {
      if (!builder_) builder_.emplace(type_, kBatchRows, arena_);
      pg_call([this] {
        CHECK_FOR_INTERRUPTS();
        const NullableDatum value = reducer_.finish(counts_[next_group_]);
        builder_->append(value.value, value.isnull);
        reducer_.restart();
      });
      if (++size_ == kBatchRows || arena_.bytes() > kExpansionBudget) flush();
    }
  }

  void flush() {
    if (!builder_) return;
    const Vector values = builder_->finish();
    results_.append_chunk({&values, 1}, size_);
    ends_.push_back((ends_.empty() ? 0 : ends_.back()) + std::exchange(size_, 0));
    builder_.reset();
    arena_.reset();
  }

 private:
  ValueType type_;
  Reducer& reducer_;
  bool is_distinct_;
  std::optional<std::vector<Places>> wanted_;
  std::span<const Places> still_wanted_ = wanted_ ? *wanted_ : std::span<const Places>();
  const uint64_t* counts_;
  Spool& results_;
  std::vector<uint32_t>& ends_;
  uint32_t next_group_ = 0;
  uint32_t size_ = 0;
  std::optional<VectorBuilder> builder_;
  Arena arena_;
};

}  // namespace

Collection::Collection(PlanState& node, std::span<const ValueType> types, size_t memory_limit)
    : node_(node), width_(static_cast<int>(types.size())), memory_limit_(memory_limit), spilled_(node) {
  for (int i = 0; i < width_; ++i) rows_.add_column(i, types[i]);
  rows_.add_column(width_, kBigintType);
}

size_t Collection::add_reduction(Reduction reduction) {
  outputs_.emplace_back(std::move(reduction), node_, memory_limit_ / 3);
  return outputs_.size() - 1;
}

void Collection::add(std::span<const Vector> arguments, Groups groups, Arena& arena) {
  auto* numbers = arena.array<int64_t>(groups.size);
  std::copy_n(groups.numbers, groups.size, numbers);
  if (groups.single) {
    counts_[groups[0]] += groups.size;
  } else {
    for (uint32_t row = 0; row < groups.size; ++row) ++counts_[groups[row]];
  }
  const std::span columns(arena.array<Vector>(width_ + 1), width_ + 1);
  std::ranges::copy(arguments, columns.begin());
  columns.back() = Vector::of_words(numbers, groups.size).within({0, static_cast<int64_t>(counts_.size()) - 1});
  ReadyBatch batch;
  rows_.append(batch.of(columns, groups.size, arena));
}

void Collection::spill() {
  RowStore::Reader reader;
  for (reader.open(rows_); Batch* batch = reader.next();)
    spilled_.append_chunk(rows_.columns_of(*batch), batch->size());
  rows_.clear();
}

void Collection::for_each_part(const std::function<void(const RowStore& rows)>& use) {
  if (!spilled_.empty()) spill();
  for (Spool::Reader reader(spilled_); Batch* batch = reader.next();) {
    rows_.append(*batch);
    if (rows_.bytes() < memory_limit_ / 4) continue;
    use(rows_);
    rows_.clear();
  }
  use(rows_);
}

void Collection::clear() {
  rows_.clear();
  spilled_.clear();
  counts_.clear();
  for (Output& output : outputs_) {
    output.results.clear();
    output.ends.clear();
    output.loaded_chunk = SIZE_MAX;
  }
}

size_t Collection::chunk_of(Output& output, uint32_t group) {
  if (output.ends.empty()) reduce_in_order(output.reduction.order);
  return std::ranges::upper_bound(output.ends, group) - output.ends.begin();
}

uint32_t Collection::groups_for_batch(uint32_t first) {
  uint32_t count = kBatchRows;
  for (Output& output : outputs_) {
    const size_t chunk = chunk_of(output, first);
    count = std::min(count, output.ends[chunk] - first);
  }
  return count;
}

Vector Collection::results(size_t reduction, std::span<const uint32_t> groups, Arena& arena) {
  Output& output = outputs_[reduction];
  const size_t chunk = chunk_of(output, groups[0]);
  if (std::exchange(output.loaded_chunk, chunk) != chunk) output.results.read(chunk, output.chunk);
  const std::span places(arena.array<uint32_t>(groups.size()), groups.size());
  for (size_t i = 0; i < groups.size(); ++i) places[i] = groups[i] - (chunk == 0 ? 0 : output.ends[chunk - 1]);
  return gather(output.chunk.column(0), std::span<const uint32_t>(places), arena);
}

std::vector<Places> Collection::wanted_places(std::span<Output* const> outputs) const {
  if (!std::ranges::all_of(outputs, [](const Output* output) { return output->reduction.reducer->selects(); }))
    return {kAllPlaces[0]};
  std::vector<Places> wanted;
  std::vector<uint64_t> places;
  uint64_t first = 0;
  for (const uint64_t count : counts_) {
    places.clear();
    for (const Output* output : outputs.first(count > 0 ? outputs.size() : 0))
      output->reduction.reducer->list_places(count, places);
    std::ranges::sort(places);
    for (const uint64_t place : places) {
      if (wanted.empty() || wanted.back().end < first + place) wanted.push_back({first + place});
      wanted.back().end = first + place + 1;
    }
    first += count;
  }
  return wanted;
}

void Collection::reduce_in_order(const std::vector<SortKey>& order) {
  std::vector<Output*> outputs;
  for (Output& output : outputs_) {
    if (output.reduction.order == order) outputs.push_back(&output);
  }
  std::vector<SortKey> keys = order;
  if (counts_.size() > 1) keys.insert(keys.begin(), {width_, Int8LessOperator, InvalidOid, false});
  const std::vector<Places> wanted = wanted_places(outputs);
  Sorter sorter(node_, rows_.without_rows(), keys, memory_limit_ / 3 * 2);
  if (spilled_.empty()) {
    sorter.sort(rows_, wanted);
  } else {
    spill();
    rows_ = rows_.without_rows();
    Spool::Reader reader(spilled_);
    sorter.add_all(reader);
    sorter.sort(wanted);
  }

  std::deque<Reducing> reducings;
  for (Output* const& output : outputs) {
    const bool takes_fewer = outputs.size() > 1 && output->reduction.reducer->selects();
    reducings.emplace_back(output->reduction, takes_fewer ? std::optional(wanted_places({&output, 1})) : std::nullopt,
                           counts_.data(), output->results, output->ends);
  }
  Ties ties(sorter.order().keys());
  PlaceCursor cursor(wanted);
  while (Batch* batch = sorter.next()) {
    const std::span repeats(batch->arena().array<uint8_t>(batch->size()), batch->size());
    const std::span places(batch->arena().array<uint64_t>(batch->size()), batch->size());
    if (std::ranges::any_of(reducings, &Reducing::wants_repeats)) {
      const uint8_t* tied = ties.in(*batch);
      for (size_t row = 0; row < repeats.size(); ++row) repeats[row] = tied[row] == keys.size() ? 1 : 0;
    }
    if (std::ranges::any_of(reducings, &Reducing::wants_places))
      std::ranges::generate(places, [&] { return cursor.next(); });
    for (Reducing& reducing : reducings) reducing.add(*batch, width_, places.data(), repeats.data());
  }
  for (Reducing& reducing : reducings) {
    reducing.finish_groups_before(counts_.size());
    reducing.flush();
  }
  sorter.clear();
}

}  // namespace colonnade::exec
