#include "interchange/export/append_datum.h"

#include <algorithm>

#include "codec/numeric.h"
#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "access/htup_details.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/timestamp.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

using Method = TypeMapping::Method;

std::string_view low_bytes(const void* value, int width) { return {static_cast<const char*>(value), size_t(width)}; }

std::string_view bytes_of(Datum datum, int length) {
  if (length > 0) return low_bytes(DatumGetPointer(datum), length);
  varlena* value = PG_DETOAST_DATUM_PACKED(datum);
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

void append_text(std::string_view text, ArrayBuffer& out) {
  const char* utf8 = pg_server_to_any(text.data(), static_cast<int>(text.size()), PG_UTF8);
  out.append_bytes(utf8 == text.data() ? text : utf8);
}

template <class T>
bool append_if_any(const std::optional<T>& value, int width, ArrayBuffer& out) {
  if (value) out.append_bytes(low_bytes(&*value, width));
  return value.has_value();
}

// A day counts as 24 hours. A month has no fixed length.
std::optional<int64_t> duration_of(const Interval& interval) {
  const __int128 micros = __int128{interval.day} * USECS_PER_DAY + interval.time;
  return interval.month == 0 && micros == static_cast<int64_t>(micros) ? std::optional(static_cast<int64_t>(micros))
                                                                       : std::nullopt;
}

// A further dimension of an array has the array's type. An element never does.
int dimensions_of(const TypeMapping& array) {
  return array.children[0].type.oid == array.type.oid ? 1 + dimensions_of(array.children[0]) : 1;
}

bool append_dimension(const TypeMapping& list, std::span<const int> sizes, ArrayIterator elements, ArrayBuffer& out) {
  for (int i = 0; i < sizes[0]; ++i) {
    CHECK_FOR_INTERRUPTS();
    NullableDatum element{};
    const bool fits = sizes.size() > 1
                          ? append_dimension(list.children[0], sizes.subspan(1), elements, out.children()[0])
                          : array_iterate(elements, &element.value, &element.isnull) &&
                                append_datum(list.children[0], element, out.children()[0]);
    if (!fits) return false;
  }
  out.close_nested();
  return true;
}

bool append_array(const TypeMapping& mapping, Datum datum, ArrayBuffer& out) {
  ArrayType* array = DatumGetArrayTypeP(datum);
  const std::span<const int> sizes(ARR_DIMS(array), ARR_NDIM(array));
  const std::span<const int> lower_bounds(ARR_LBOUND(array), sizes.size());
  if (sizes.empty()) {
    out.close_nested();
    return true;
  }
  return std::ssize(sizes) == dimensions_of(mapping) && std::ranges::count(lower_bounds, 1) == std::ssize(sizes) &&
         append_dimension(mapping, sizes, array_create_iterator(array, 0, nullptr), out);
}

bool append_composite(const TypeMapping& mapping, Datum datum, ArrayBuffer& out) {
  HeapTupleHeader header = DatumGetHeapTupleHeader(datum);
  HeapTupleData tuple{.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
  auto* values = pg::make_zeroed<Datum>(mapping.members->natts);
  auto* nulls = pg::make_zeroed<bool>(mapping.members->natts);
  heap_deform_tuple(&tuple, mapping.members, values, nulls);
  size_t child = 0;
  for (int i = 0; i < mapping.members->natts; ++i) {
    if (TupleDescAttr(mapping.members, i)->attisdropped) continue;
    if (!append_datum(mapping.children[child], {values[i], nulls[i]}, out.children()[child])) return false;
    ++child;
  }
  out.close_nested();
  return true;
}

bool append_decimal(const TypeMapping& mapping, Datum datum, ArrayBuffer& out) {
  const auto scaled = codec::numeric_to_int128(bytes_of(datum, mapping.datum_length));
  if (scaled && scaled->scale == mapping.scale && mapping.width == sizeof(scaled->unscaled)) {
    out.append(scaled->unscaled);
    return true;
  }
  const char* text = DatumGetCString(DirectFunctionCall1(numeric_out, datum));
  return append_if_any(parse_decimal(text, mapping.precision, mapping.scale), mapping.width, out);
}

void count_digits(Datum datum, DigitsSeen& seen) {
  std::string_view text = DatumGetCString(DirectFunctionCall1(numeric_out, datum));
  if (text.ends_with("NaN") || text.ends_with("Infinity")) {
    seen.has_non_finite = true;
    return;
  }
  text.remove_prefix(std::min(text.find_first_not_of("-0"), text.size()));
  const size_t point = std::min(text.find('.'), text.size());
  seen.whole = std::max(seen.whole, static_cast<int>(point));
  if (point == text.size()) return;
  seen.shown_fraction = std::max(seen.shown_fraction, static_cast<int>(text.size() - point - 1));
  seen.needed_fraction = std::max(seen.needed_fraction, static_cast<int>(text.find_last_not_of('0') - point));
}

}  // namespace

const char* portable_text(FmgrInfo* output, Datum datum) {
  const struct Settings {
    int date_style = std::exchange(DateStyle, USE_ISO_DATES);
    int interval_style = std::exchange(IntervalStyle, INTSTYLE_POSTGRES);
    int float_digits = std::exchange(extra_float_digits, 1);
    ~Settings() {
      DateStyle = date_style;
      IntervalStyle = interval_style;
      extra_float_digits = float_digits;
    }
  } session;
  return pg_call([&] { return OutputFunctionCall(output, datum); });
}

bool append_datum(const TypeMapping& mapping, NullableDatum datum, ArrayBuffer& out) {
  if (datum.isnull) {
    out.append_null();
    return true;
  }
  const Datum value = datum.value;
  switch (mapping.method) {
    case Method::kWord: out.append_bytes(low_bytes(&value, mapping.width)); return true;
    case Method::kDate: out.append(static_cast<int32_t>(export_date(DatumGetDateADT(value)))); return true;
    case Method::kTime: return append_if_any(export_time(DatumGetTimeADT(value)), mapping.width, out);
    case Method::kTimestamp: return append_if_any(export_timestamp(DatumGetTimestamp(value)), mapping.width, out);
    case Method::kInterval: return append_if_any(export_interval(*DatumGetIntervalP(value)), mapping.width, out);
    case Method::kDuration: return append_if_any(duration_of(*DatumGetIntervalP(value)), mapping.width, out);
    case Method::kDecimal: return append_decimal(mapping, value, out);
    case Method::kOpenDecimal:
      count_digits(value, *mapping.digits);
      out.append_null();
      return true;
    case Method::kDouble: out.append(DatumGetFloat8(DirectFunctionCall1(numeric_float8, value))); return true;
    case Method::kBytes: out.append_bytes(bytes_of(value, mapping.datum_length)); return true;
    case Method::kText: append_text(bytes_of(value, mapping.datum_length), out); return true;
    case Method::kOutput: append_text(portable_text(mapping.output, value), out); return true;
    case Method::kArray: return append_array(mapping, value, out);
    case Method::kComposite: return append_composite(mapping, value, out);
  }
  return false;
}

}  // namespace colonnade::interchange
