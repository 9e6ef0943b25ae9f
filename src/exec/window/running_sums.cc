#include "exec/window/running_sums.h"

#include <cmath>

namespace colonnade::exec {

void RunningTotals::restart() {
  blocks_.clear();
  before_.assign(1, {});
  scale_.reset();
  reach_ = 0;
  has_overflowed_ = false;
}

// Of a block that is read for the first time.
bool RunningTotals::admits(const Vector& values) {
  if (values.nulls != nullptr && std::memchr(values.nulls, 0, values.size) == nullptr) return true;
  if (!values.has_words() || values.display_scales != nullptr || scale_.value_or(values.scale) != values.scale)
    return false;
  scale_ = values.scale;
  const Bounds bounds = bounds_of(values);
  reach_ += std::max(-__int128{bounds.min}, __int128{bounds.max}) * values.size;
  return reach_ <= INT64_MAX;
}

void RunningTotals::fill(Block& block, WindowRows& rows, int64_t number) {
  const Vector& values = values_.of_block(rows, number);
  const bool is_new = static_cast<size_t>(number) + 1 == before_.size();
  if (is_new && keeps_sums_ && !admits(values)) has_overflowed_ = true;
  block.counts.clear();
  block.sums.clear();
  int64_t* __restrict counts = block.counts.extend(values.size + 1);
  int64_t* __restrict sums = block.sums.extend(values.size + 1);
  Totals total = before_[number];
  counts[0] = total.count;
  sums[0] = total.sum;
  for (uint32_t row = 0; row < values.size; ++row) counts[row + 1] = total.count += values.is_null(row) ? 0 : 1;
  const bool has_words = keeps_sums_ && values.has_words();
  for (uint32_t row = 0; keeps_sums_ && row < values.size; ++row)
    sums[row + 1] = total.sum += !has_words || values.is_null(row) ? 0 : values.words[row];
  if (is_new) before_.push_back(total);
}

const RunningTotals::Block& RunningTotals::block(WindowRows& rows, int64_t number) {
  for (auto next = std::min<int64_t>(before_.size() - 1, number);; ++next) {
    const Block& found = blocks_.get(next, [&](Block& entry) { fill(entry, rows, next); });
    if (next == number) return found;
  }
}

const int64_t* RunningTotals::totals(const Frames& frames, GrowingArray<int64_t> Block::* kind, Arena& arena) {
  auto* __restrict totals = arena.filled<int64_t>(frames.count, 0);
  const int bits = frames.rows->block_bits();
  const auto add = [&](const int64_t* positions, int64_t sign) {
    for (uint32_t frame = 0; frame < frames.count;) {
      const int64_t number = std::max<int64_t>(positions[frame] - 1, 0) >> bits;
      const int64_t first = number << bits;
      const int64_t* running = (block(*frames.rows, number).*kind).data();
      for (const int64_t last = first + (int64_t{1} << bits); frame < frames.count && positions[frame] <= last; ++frame)
        totals[frame] += sign * running[positions[frame] - first];
    }
  };
  for (const auto& [begins, ends] : frames.parts) {
    add(begins, -1);
    add(ends, 1);
  }
  return totals;
}

std::optional<Vector> RunningTotals::sums(const Frames& frames, Arena& arena) {
  const int64_t* words = has_overflowed_ ? nullptr : totals(frames, &Block::sums, arena);
  if (has_overflowed_) return std::nullopt;
  return Vector{.size = frames.count, .form = Form::kScaled, .scale = scale_.value_or(0), .words = words};
}

bool SequentialSums::is_quick(const Frames& frames) const {
  constexpr int64_t kShortFrame = 64;
  const auto [begins, ends] = frames.parts[0];
  int64_t last_begin = last_.begin;
  int64_t last_end = last_.end;
  bool is_quick = frames.parts.size() == 1;
  for (uint32_t frame = 0; frame < frames.count; ++frame) {
    is_quick &= ends[frame] - begins[frame] <= kShortFrame || begins[frame] == last_begin || begins[frame] >= last_end;
    last_begin = begins[frame];
    last_end = ends[frame];
  }
  return is_quick;
}

template <class Float>
void SequentialSums::add_up(const Frames& frames, double* sums) {
  const int bits = frames.rows->block_bits();
  const auto [begins, ends] = frames.parts[0];
  int64_t first = 0;
  Vector values;
  Sum last = last_;
  for (uint32_t frame = 0; frame < frames.count; ++frame) {
    if (begins[frame] != last.begin) last = {begins[frame], begins[frame]};
    auto sum = static_cast<Float>(last.value);
    while (last.end < ends[frame]) {
      if (static_cast<uint64_t>(last.end - first) >= values.size) {
        first = last.end >> bits << bits;
        values = values_.of_block(*frames.rows, last.end >> bits);
      }
      const int64_t end = std::min<int64_t>(ends[frame] - first, values.size);
      const double* reals = values.reals();
      for (int64_t row = last.end - first; row < end; ++row)
        sum += static_cast<Float>(values.is_null(row) ? -0.0 : reals[row]);
      last.end = first + end;
    }
    sums[frame] = last.value = sum;
  }
  last_ = last;
}

const double* SequentialSums::sums(const Frames& frames, Arena& arena) {
  if (!is_quick(frames)) return nullptr;
  auto* sums = arena.array<double>(frames.count);
  is_float4_ ? add_up<float>(frames, sums) : add_up<double>(frames, sums);
  return std::any_of(sums, sums + frames.count, [](double sum) { return std::isinf(sum); }) ? nullptr : sums;
}

}  // namespace colonnade::exec
