#include "interchange/functions/read_file.h"

#include "pg/memory.h"

extern "C" {
#include "funcapi.h"
#include "utils/builtins.h"
}

namespace colonnade::interchange {

FileRows::FileRows(Format format, const DataSet& files, TupleDesc columns, List* unused_attnums) {
  const Target target{.descriptor = columns,
                      .attnums = live_attnums(columns),
                      .rule = {.listed = true},
                      .unused_attnums = unused_attnums};
  cursor_ = pg::make<FileCursor>(CurrentMemoryContext, format, &files, target);
}

bool FileRows::next(TupleTableSlot* slot) {
  CHECK_FOR_INTERRUPTS();
  ExecClearTuple(slot);
  if (row_ == cursor_->slice_rows()) {
    row_ = 0;
    if (!cursor_->next_slice(PG_INT64_MAX)) return false;
  }
  for (int i = 0; i < slot->tts_tupleDescriptor->natts; ++i) {
    const NullableDatum datum = cursor_->value(i, row_);
    slot->tts_values[i] = datum.value;
    slot->tts_isnull[i] = datum.isnull;
  }
  ++row_;
  ExecStoreVirtualTuple(slot);
  return true;
}

Datum read_file(FunctionCallInfo fcinfo, Format format) {
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (result == nullptr || result->expectedDesc == nullptr) {
    ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("a column definition list is required"),
            errhint("Write FROM colonnade.read_%s(path) AS (name type, ...).", format_option(format)));
  }
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade file rows", ALLOCSET_DEFAULT_SIZES);
  MemoryContext row_memory = AllocSetContextCreate(memory, "colonnade file row", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(memory);
  FileRows rows(format, *pg::make<DataSet>(memory, TextDatumGetCString(PG_GETARG_DATUM(0))), result->setDesc, NIL);
  TupleTableSlot* slot = MakeSingleTupleTableSlot(result->setDesc, &TTSOpsVirtual);

  MemoryContextSwitchTo(row_memory);
  while (rows.next(slot)) {
    tuplestore_puttupleslot(result->setResult, slot);
    MemoryContextReset(row_memory);
  }
  MemoryContextSwitchTo(outer);
  MemoryContextDelete(memory);
  return 0;
}

}  // namespace colonnade::interchange
