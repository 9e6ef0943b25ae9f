#include "exec/node/packed_batch.h"

#include <numeric>

#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "executor/executor.h"
}

namespace colonnade::exec {
namespace {

constexpr size_t kHeaderBytes = MAXALIGN(SizeofMinimalTupleHeader);

}  // namespace

BatchPacker::BatchPacker(PlanState& node)
    : node_(node),
      slot_(pg_call([&] { return ExecInitExtraTupleSlot(node.state, ExecGetResultType(&node), &TTSOpsMinimalTuple); })),
      columns_(slot_->tts_tupleDescriptor->natts) {}

void BatchPacker::start(Batch& batch) {
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = batch.column(static_cast<int>(i));
  next_ = 0;
  size_ = batch.size();
}

TupleTableSlot* BatchPacker::next() {
  arena_.reset();
  const uint32_t count = rows_for_chunk(columns_, next_, size_);
  auto* positions = arena_.array<uint16_t>(count);
  std::iota(positions, positions + count, std::exchange(next_, next_ + count));
  tuple_.assign(kHeaderBytes, 0);
  write_chunk(gather_all(columns_, count == size_ ? Rows::all(count) : Rows{positions, count}, arena_), count, tuple_,
              arena_);
  auto* tuple = reinterpret_cast<MinimalTuple>(tuple_.data());
  tuple->t_len = tuple_.size();
  tuple->t_hoff = kHeaderBytes + MINIMAL_TUPLE_OFFSET;
  if (node_.instrument != nullptr) node_.instrument->tuplecount += count - 1;  // The slot counts as one.
  return pg_call([&] { return ExecStoreMinimalTuple(tuple, slot_, false); });
}

Batch* unpack(TupleTableSlot* slot, ChunkBatch& batch) {
  if (!TTS_IS_MINIMALTUPLE(slot)) return nullptr;
  const MinimalTupleData* tuple = reinterpret_cast<MinimalTupleTableSlot*>(slot)->mintuple;
  if (tuple == nullptr || (tuple->t_infomask2 & HEAP_NATTS_MASK) != 0 || tuple->t_len <= kHeaderBytes) return nullptr;
  const size_t size = tuple->t_len - kHeaderBytes;
  std::copy_n(reinterpret_cast<const char*>(tuple) + kHeaderBytes, size, batch.prepare(size));
  return &batch.read();
}

}  // namespace colonnade::exec
