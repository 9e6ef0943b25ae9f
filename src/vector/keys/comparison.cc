#include "vector/keys/comparison.h"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "pg/boundary.h"
#include "pg/version/differences.h"

#define U_SHOW_CPLUSPLUS_API 0  // pg_locale.h includes ICU's headers.
#define U_SHOW_CPLUSPLUS_HEADER_API 0
extern "C" {
#include "catalog/pg_collation_d.h"
#include "utils/fmgrtab.h"
#include "utils/lsyscache.h"
}

namespace colonnade {
namespace {

// A comparison function is named by a family and a sign, as in int48lt or timestamp_ge.
constexpr auto kFamilies = std::to_array<std::pair<std::string_view, Domain>>({
    {"int2", Domain::kInteger},        {"int4", Domain::kInteger},       {"int8", Domain::kInteger},
    {"int24", Domain::kInteger},       {"int28", Domain::kInteger},      {"int42", Domain::kInteger},
    {"int48", Domain::kInteger},       {"int82", Domain::kInteger},      {"int84", Domain::kInteger},
    {"bool", Domain::kInteger},        {"cash_", Domain::kInteger},      {"date_", Domain::kInteger},
    {"time_", Domain::kInteger},       {"timestamp_", Domain::kInteger}, {"oid", Domain::kIdentity},
    {"enum_", Domain::kIdentity},      {"char", Domain::kIdentity},      {"float4", Domain::kFloat},
    {"float8", Domain::kFloat},        {"float48", Domain::kFloat},      {"float84", Domain::kFloat},
    {"numeric_", Domain::kNumeric},    {"bytea", Domain::kBytes},        {"uuid_", Domain::kBytes},
    {"text_pattern_", Domain::kBytes}, {"text", Domain::kText},          {"text_", Domain::kText},
    {"bpchar", Domain::kPadded},
});

// In the order of Sign.
constexpr auto kSigns = std::to_array<std::string_view>({"eq", "ne", "lt", "le", "gt", "ge"});

// For such a locale, C.UTF-8 above all, glibc's strcoll() is strcmp().
bool has_no_sorting_rules([[maybe_unused]] pg_locale_t locale) {
#ifdef __GLIBC__
  if (locale == nullptr || locale->provider != COLLPROVIDER_LIBC || locale->info.lt == nullptr) return false;
  const char* answer = nl_langinfo_l(_NL_COLLATE_NRULES, locale->info.lt);
  uint32_t rules = 0;
  std::memcpy(&rules, static_cast<const void*>(&answer), sizeof rules);  // A number in the pointer's place.
  return rules == 0;
#else
  return false;
#endif
}

}  // namespace

Sign mirrored(Sign sign) {
  switch (sign) {
    case Sign::kLess: return Sign::kGreater;
    case Sign::kLessOrEqual: return Sign::kGreaterOrEqual;
    case Sign::kGreater: return Sign::kLess;
    case Sign::kGreaterOrEqual: return Sign::kLessOrEqual;
    default: return sign;
  }
}

bool holds(Sign sign, int order) {
  switch (sign) {
    case Sign::kEqual: return order == 0;
    case Sign::kNotEqual: return order != 0;
    case Sign::kLess: return order < 0;
    case Sign::kLessOrEqual: return order <= 0;
    case Sign::kGreater: return order > 0;
    default: return order >= 0;
  }
}

std::string_view builtin_name(Oid function) {
  if (function > fmgr_last_builtin_oid) return {};
  const uint16 index = fmgr_builtin_oid_index[function];
  return index == InvalidOidBuiltinMapping ? std::string_view() : fmgr_builtins[index].funcName;
}

std::optional<Comparison> Comparison::of_function(Oid function) {
  const std::string_view name = builtin_name(function);
  if (name.size() < 2) return std::nullopt;
  const auto* sign = std::ranges::find(kSigns, name.substr(name.size() - 2));
  if (sign == kSigns.end()) return std::nullopt;
  for (const auto& [family, domain] : kFamilies) {
    if (family != name.substr(0, name.size() - 2)) continue;
    const Comparison comparison{domain, static_cast<Sign>(sign - kSigns.begin())};
    if (domain != Domain::kIdentity || is_equality(comparison.sign)) return comparison;
  }
  return std::nullopt;
}

std::optional<Comparison> Comparison::of_operator(Oid op) {
  return of_function(pg_call([op] { return get_opcode(op); }));
}

std::optional<Comparison> Comparison::without_collation(Oid collation) const {
  if (domain == Domain::kPadded) return std::nullopt;
  if (domain != Domain::kText) return *this;
  const Collation rules = Collation::of(collation);
  if (is_equality(sign) ? rules.deterministic : rules.bytewise) return Comparison{Domain::kBytes, sign};
  return std::nullopt;
}

Collation Collation::of(Oid collation) {
  if (!OidIsValid(collation)) return {};
  const pg::Locale locale = pg_call([collation] { return pg::locale_of(collation); });
  return {.deterministic = locale.deterministic,
          .bytewise = locale.collate_is_c || has_no_sorting_rules(locale.details)};
}

}  // namespace colonnade
