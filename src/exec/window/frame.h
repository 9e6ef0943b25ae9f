#pragma once

#include "exec/window/window_function.h"

namespace colonnade::exec {

struct FramePlan {
  int options;    // PostgreSQL's FRAMEOPTION_ flags.
  int key_count;  // Of the partition and the order together.
  int function_count;
  // For RANGE with an offset.
  Oid start_in_range;
  Oid end_in_range;
  Oid in_range_collation;

  auto fields() {
    return std::tie(options, key_count, function_count, start_in_range, end_in_range, in_range_collation);
  }
};

// The start or the end of each row's frame. An end is the first row past the frame.
class FrameEdge {
 public:
  // `order` is the window's last key, if it has one. `offset` may be null.
  FrameEdge(const FramePlan& plan, bool is_end, Expr* offset, const RowOrder::Key* order, const RowStore& rows,
            Compiler& compiler);

  // Raises an error for an offset that is not allowed.
  void check_offset();
  void restart();
  const int64_t* of(const WindowBlock& block, const TieStarts* peer_starts);

 private:
  struct Keys {
    Vector values;
    Arena arena;
  };

  const int64_t* by_rows(const WindowBlock& block) const;
  const int64_t* by_groups(const WindowBlock& block, const TieStarts& peer_starts);
  const int64_t* by_range(const WindowBlock& block);
  void find_fixed_distance();
  bool is_before(const Vector& keys, uint32_t row, const Vector& current_keys, uint32_t current, Arena& arena);

  int options_;
  bool is_end_;
  bool is_unbounded_;
  bool precedes_;
  Constant* offset_;

  int64_t position_ = 0;
  int64_t groups_ahead_ = 0;  // From the current row's peers to those at the position.

  const RowOrder::Key* order_;
  ValueType key_type_;
  FmgrInfo in_range_{};
  Oid collation_;
  Datum offset_datum_ = 0;
  std::optional<int64_t> fixed_distance_;  // Between words, if that is all there is to the offset.
  Bounds ordinary_words_{};                // For which it is.
  BlockCache<Keys> keys_;
  ScratchContext scratch_;
  Arena offset_arena_;
};

// Which rows are in each row's frame.
class Frame {
 public:
  Frame(const FramePlan& plan, std::span<Expr* const> offsets, const RowOrder& order, const RowStore& rows,
        Compiler& compiler);

  bool needs_peers() const;
  void check_offsets();
  void restart();
  // For each block in turn.
  std::span<const Stretches> of(const WindowBlock& block, const TieStarts* peer_starts);

 private:
  int options_;
  FrameEdge start_;
  FrameEdge end_;
};

}  // namespace colonnade::exec
