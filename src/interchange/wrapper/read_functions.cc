// The functions themselves read everything before they return. Most queries get a vector scan instead.
#include "interchange/wrapper/read_functions.h"

#include <numeric>

#include "interchange/scan/file_rows.h"
#include "pg/own_functions.h"

extern "C" {
#include "funcapi.h"
#include "utils/builtins.h"
}

namespace colonnade::interchange {
namespace {

// Server-style.
TupleTableSlot* start_result(FunctionCallInfo fcinfo, Format format) {
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (result == nullptr || result->expectedDesc == nullptr) {
    ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("a column definition list is required"),
            errhint("Write FROM colonnade.read_%s(path) AS (name type, ...).", format_option(format)));
  }
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  return MakeSingleTupleTableSlot(result->setDesc, &TTSOpsVirtual);
}

template <Format kFormat>
Datum read_file(FunctionCallInfo fcinfo) {
  TupleTableSlot* slot = pg_call([fcinfo] { return start_result(fcinfo, kFormat); });
  const std::optional<ScanTarget> target = target_of_call({fcinfo->args, size_t(fcinfo->nargs)}, kFormat);
  if (!target) return 0;
  std::vector<int> all(slot->tts_tupleDescriptor->natts);
  std::iota(all.begin(), all.end(), 0);
  Tuplestorestate* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)->setResult;
  for (FileRows rows(*target, {slot->tts_tupleDescriptor, all}); rows.next(slot);)
    pg_call([=] { tuplestore_puttupleslot(result, slot); });
  return 0;
}

}  // namespace
}  // namespace colonnade::interchange

COLONNADE_SQL_FUNCTION(colonnade_read_parquet,
                       colonnade::interchange::read_file<colonnade::interchange::Format::kParquet>)
COLONNADE_SQL_FUNCTION(colonnade_read_arrow, colonnade::interchange::read_file<colonnade::interchange::Format::kArrow>)

namespace colonnade::interchange {

std::optional<Format> format_read_by(const RangeTblEntry* entry) {
  if (entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1) return std::nullopt;
  const auto* function = linitial_node(RangeTblFunction, entry->functions);
  if (function->funccolnames == NIL || !IsA(function->funcexpr, FuncExpr)) return std::nullopt;
  const PGFunction code = pg::code_of(castNode(FuncExpr, function->funcexpr)->funcid);
  if (code == colonnade_read_parquet) return Format::kParquet;
  if (code == colonnade_read_arrow) return Format::kArrow;
  return std::nullopt;
}

std::optional<ScanTarget> target_of_call(std::span<const NullableDatum> arguments, Format format) {
  const auto text_at = [&](size_t place) -> const char* {
    return place < arguments.size() && !arguments[place].isnull
               ? pg_call([&] { return TextDatumGetCString(arguments[place].value); })
               : nullptr;
  };
  const char* path = text_at(0);
  const char* server = text_at(1);
  if (path == nullptr) return std::nullopt;
  return ScanTarget{.location = {path, pg_call([server] { return find_server(server); })},
                    .format = format,
                    .needs_unused_columns = true};
}

}  // namespace colonnade::interchange
