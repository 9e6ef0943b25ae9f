#include "exec/window/frame_values.h"

#include "pg/boundary.h"
#include "vector/assembler.h"

namespace colonnade::exec {

FrameValues::FrameValues(Expr* argument, Expr* filter, Compiler& compiler)
    : node_(argument),
      argument_(compiler.compile(argument)),
      filter_(filter == nullptr ? nullptr : compiler.compile(filter)) {}

const Vector& FrameValues::of_block(WindowRows& rows, int64_t block) {
  const auto fill = [&](Block& entry) {
    check_interrupts();
    Arena& arena = entry.arena;
    arena.reset();
    WindowRows::Picked picked;
    Batch& all = picked.block(rows, block, arena);
    const Rows passed = filter_ == nullptr ? Rows::all(all.size()) : filter_->select(all);
    Assembler values(type());
    if (Selection selection; passed.size > 0) {
      const Vector own = expand(argument_->evaluate(selection.of(all, passed)), type(), arena);
      values.add(passed, argument_->column() ? own : copy_of(own, arena));
    }
    entry.values = values.finish(all.size(), arena);
  };
  return blocks_.get(block, fill).values;
}

}  // namespace colonnade::exec
