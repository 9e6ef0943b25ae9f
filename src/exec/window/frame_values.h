#pragma once

#include "exec/window/window_function.h"

namespace colonnade::exec {

// Some frames, of which no two neighbours are the same.
struct Frames {
  WindowRows* rows = nullptr;
  std::span<const Stretches> parts;
  uint32_t count = 0;
};

// An aggregate's argument for each block of a window's rows. It is NULL where the FILTER leaves a row out.
class FrameValues {
 public:
  // `filter` may be null.
  FrameValues(Expr* argument, Expr* filter, Compiler& compiler);

  Expr* node() const { return node_; }
  const ValueType& type() const { return argument_->type(); }
  // Nothing is opaque. They last until a few other blocks have been asked for.
  const Vector& of_block(WindowRows& rows, int64_t block);
  void restart() { blocks_.clear(); }

 private:
  struct Block {
    Vector values;
    Arena arena;
  };

  Expr* node_;
  Expression* argument_;
  Expression* filter_;
  BlockCache<Block> blocks_;
};

}  // namespace colonnade::exec
