#include "exec/window/frame_states.h"

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

void add_present(Accumulator& accumulator, const Vector& values, Groups groups, Arena& arena) {
  const Rows rows = rows_not_null(values.nulls, values.size, arena);
  if (rows.size > 0) accumulator.add(without_nulls(values, rows, arena), subset(groups, rows, arena), arena);
}

// Nodes of one level, each with the frame that it belongs to.
struct Picks {
  uint32_t* nodes;
  uint32_t* frames;
  uint32_t count = 0;

  Picks(uint32_t capacity, Arena& arena)
      : nodes(arena.array<uint32_t>(capacity + 1)), frames(arena.array<uint32_t>(capacity + 1)) {}

  void add_if(bool is_wanted, uint32_t node, uint32_t frame) {
    nodes[count] = node;
    frames[count] = frame;
    count += is_wanted ? 1 : 0;
  }

  Vector values_in(const Vector& level, Arena& arena) const {
    return gather(level, std::span<const uint32_t>(nodes, count), arena);
  }
  Groups groups() const { return {frames, count}; }
};

}  // namespace

void FrameStates::restart() {
  for (Tier& tier : tiers_) tier.trees.clear();
  last_end_ = 0;
}

Vector FrameStates::of(const Frames& frames, Arena& arena) {
  if (suits_direct_adding(frames) || !try_trees(frames, arena)) {
    clear_results(frames.count);
    for (const Stretches part : frames.parts) add_directly(frames, part);
  }
  last_end_ = frames.parts.back().ends[frames.count - 1];
  return results_->states(consecutive(0, frames.count, arena), arena);
}

void FrameStates::clear_results(uint32_t frames) {
  results_->clear();
  results_->grow(frames);
}

// A node may overflow though no frame has all of its rows. If a frame does, adding its values finds that again.
bool FrameStates::try_trees(const Frames& frames, Arena& arena) try {
  clear_results(frames.count);
  for (const Stretches part : frames.parts) merge_stretches(frames, 0, part, arena);
  return true;
} catch (const Error& error) {
  if (ERRCODE_TO_CATEGORY(error.code) != ERRCODE_DATA_EXCEPTION) throw;
  for (Tier& tier : tiers_) tier.trees.clear();
  return false;
}

bool FrameStates::suits_direct_adding(const Frames& frames) const {
  constexpr int64_t kShortFrame = 32;
  int64_t rows = 0;
  for (const auto& [begins, ends] : frames.parts) {
    for (uint32_t frame = 0; frame < frames.count; ++frame) rows += ends[frame] - begins[frame];
  }
  return rows <= kShortFrame * frames.count + frames.parts.back().ends[frames.count - 1] - last_end_;
}

void FrameStates::add_directly(const Frames& frames, Stretches part) {
  const int bits = frames.rows->block_bits();
  uint32_t first_frame = 0;
  for (int64_t block = part.begins[0] >> bits; block << bits < part.ends[frames.count - 1]; ++block) {
    const int64_t first = block << bits;
    const int64_t last = first + frames.rows->rows_in(block);
    while (part.ends[first_frame] <= first) ++first_frame;
    check_interrupts();
    scratch_.reset();
    Picks picks(kBatchRows, scratch_);
    const auto flush = [&] {
      if (picks.count > 0)
        add_present(*results_, picks.values_in(values_.of_block(*frames.rows, block), scratch_), picks.groups(),
                    scratch_);
      picks.count = 0;
    };
    for (uint32_t frame = first_frame; frame < frames.count && part.begins[frame] < last; ++frame) {
      const int64_t begin = std::max(part.begins[frame], first);
      const int64_t end = std::min(part.ends[frame], last);
      if (picks.count + (end - begin) > kBatchRows) flush();
      for (int64_t position = begin; position < end; ++position) picks.add_if(true, position - first, frame);
    }
    flush();
  }
}

// A stretch has a head in one block, then whole blocks, then a tail. They are merged in that order, since some
// accumulators keep the first or the last of their values.
void FrameStates::merge_stretches(const Frames& frames, size_t tier, Stretches leaves, Arena& arena) {
  const int bits = frames.rows->block_bits();
  auto* head_ends = arena.array<int64_t>(frames.count);
  auto* tail_begins = arena.array<int64_t>(frames.count);
  auto* first_blocks = arena.array<int64_t>(frames.count);
  auto* end_blocks = arena.array<int64_t>(frames.count);
  bool has_whole_blocks = false;
  for (uint32_t frame = 0; frame < frames.count; ++frame) {
    first_blocks[frame] = (leaves.begins[frame] + (int64_t{1} << bits) - 1) >> bits;
    end_blocks[frame] = std::max(leaves.ends[frame] >> bits, first_blocks[frame]);
    head_ends[frame] = std::min(first_blocks[frame] << bits, leaves.ends[frame]);
    tail_begins[frame] = std::min(end_blocks[frame] << bits, leaves.ends[frame]);
    has_whole_blocks |= first_blocks[frame] < end_blocks[frame];
  }
  merge_within_blocks(frames, tier, {leaves.begins, head_ends});
  if (has_whole_blocks) merge_stretches(frames, tier + 1, {first_blocks, end_blocks}, arena);
  merge_within_blocks(frames, tier, {tail_begins, leaves.ends});
}

void FrameStates::merge_within_blocks(const Frames& frames, size_t tier, Stretches leaves) {
  const int bits = frames.rows->block_bits();
  for (uint32_t next = 0; next < frames.count;) {
    if (leaves.begins[next] == leaves.ends[next]) {
      ++next;
      continue;
    }
    const int64_t block = leaves.begins[next] >> bits;
    const Tree& nodes = tree(*frames.rows, tier, block);
    scratch_.reset();
    Picks open(frames.count - next, scratch_);  // With the beginnings for nodes.
    auto* ends = scratch_.array<uint32_t>(frames.count - next + 1);
    for (; next < frames.count && leaves.begins[next] >> bits == block; ++next) {
      ends[open.count] = leaves.ends[next] - (block << bits);
      open.add_if(leaves.begins[next] < leaves.ends[next], leaves.begins[next] - (block << bits), next);
    }

    const auto merge = [&](const Picks& picks, size_t level) {
      if (picks.count > 0)
        results_->merge_present(picks.values_in(nodes.levels[level], scratch_), picks.groups(), scratch_);
    };
    std::vector<Picks> rights;
    while (open.count > 0) {
      Picks left(open.count, scratch_);
      Picks& right = rights.emplace_back(open.count, scratch_);
      const uint32_t count = std::exchange(open.count, 0);
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t begin = open.nodes[i];
        const uint32_t end = ends[i];
        const uint32_t frame = open.frames[i];
        left.add_if(begin % 2 != 0, begin, frame);
        right.add_if(end % 2 != 0, end - 1, frame);
        ends[open.count] = end / 2;
        open.add_if((begin + 1) / 2 < end / 2, (begin + 1) / 2, frame);
      }
      merge(left, rights.size() - 1);
    }
    for (size_t level = rights.size(); level-- > 0;) merge(rights[level], level);
  }
}

const FrameStates::Tree& FrameStates::tree(WindowRows& rows, size_t tier, int64_t block) {
  while (tiers_.size() <= tier) tiers_.emplace_back(kind_.for_type(values_.type()));
  return tiers_[tier].trees.get(block, [&](Tree& entry) { build(entry, rows, tier, block); });
}

void FrameStates::build(Tree& tree, WindowRows& rows, size_t tier, int64_t block) {
  const int bits = rows.block_bits();
  Accumulator& builder = *tiers_[tier].builder;
  Arena& scratch = tiers_[tier].scratch;
  uint32_t count = std::min((rows.size() >> bits * tier) - (block << bits), int64_t{1} << bits);
  builder.clear();
  builder.grow(count);
  scratch.reset();
  if (tier == 0)
    add_present(builder, values_.of_block(rows, block), {consecutive(0, count, scratch).data(), count}, scratch);
  for (uint32_t leaf = 0; tier > 0 && leaf < count; ++leaf, scratch.reset()) {
    const int64_t below = (block << bits) + leaf;
    if (tier == 1) {
      add_present(builder, values_.of_block(rows, below), {scratch.filled(1U << bits, leaf), 1U << bits, true},
                  scratch);
    } else {
      builder.merge_present(this->tree(rows, tier - 1, below).levels.back(), {&leaf, 1, true}, scratch);
    }
  }

  tree.levels.clear();
  tree.arena.reset();
  for (;;) {
    tree.levels.push_back(copy_of(builder.states(consecutive(0, count, scratch), scratch), tree.arena));
    count /= 2;
    if (count == 0) return;
    Vector below = tree.levels.back();
    below.size = 2 * count;
    auto* parents = scratch.array<uint32_t>(below.size);
    for (uint32_t node = 0; node < below.size; ++node) parents[node] = node / 2;
    builder.clear();
    builder.grow(count);
    builder.merge_present(below, {parents, below.size}, scratch);
  }
}

}  // namespace colonnade::exec
