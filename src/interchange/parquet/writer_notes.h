// What the writer of a Parquet file says of itself in the footer, and what follows from that.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "interchange/data/field.h"

namespace colonnade::interchange {

inline constexpr std::string_view kArrowSchemaNote = "ARROW:schema";

class WriterNotes {
 public:
  void set_writer(std::string_view created_by) { created_by_ = created_by; }
  // The texts must last.
  void add(std::string_view key, std::string_view value) { notes_.emplace(key, value); }

  std::optional<std::string_view> find(std::string_view key) const {
    const auto found = notes_.find(key);
    return found == notes_.end() ? std::nullopt : std::optional(found->second);
  }

  bool is_duckdb() const { return created_by_.starts_with("DuckDB"); }
  bool is_impala() const { return created_by_.starts_with("impala"); }
  bool is_spark() const { return find(kSparkSchema) || find(kSparkVersion); }
  // Spark 4.0 leaves them without an annotation.
  bool has_spark_variants() const { return find(kSparkSchema).value_or("").find(":\"variant\"") != std::string::npos; }

  // Spark left the Julian calendar in 3.0, and for INT96 in 3.1. Since then it says when it is told to use it.
  Calendar calendar_of(Kind kind, bool is_int96) const {
    const std::string_view version = find(kSparkVersion).value_or("1.");
    const bool is_old =
        version.starts_with("1.") || version.starts_with("2.") || (is_int96 && version.starts_with("3.0."));
    const bool is_marked =
        find(is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime").has_value();
    const bool is_hives = find("writer.date.proleptic") == "false";
    if (!(is_spark() && is_old) && !is_marked && !is_hives) return Calendar::kGregorian;
    constexpr std::array kNamesOfUtc = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
    const std::string_view zone = find(is_hives ? "writer.time.zone" : "org.apache.spark.timeZone").value_or("UTC");
    const bool is_utc = std::ranges::find(kNamesOfUtc, zone) != kNamesOfUtc.end();
    return kind == Kind::kDate || is_utc ? Calendar::kJulian : Calendar::kJulianInLocalTime;
  }

  // For a column of a type that Parquet has no annotation for.
  void describe_int96(Field& field) const {
    field.kind = Kind::kTimestamp;
    field.type_name = "int96";
    field.ticks_per_second = 1'000'000'000;
    field.zoned = is_spark();
    field.is_utc = !is_impala();  // Only that writes the local time.
  }

 private:
  static constexpr std::string_view kSparkSchema = "org.apache.spark.sql.parquet.row.metadata";
  static constexpr std::string_view kSparkVersion = "org.apache.spark.version";

  std::string_view created_by_;
  std::map<std::string_view, std::string_view> notes_;
};

}  // namespace colonnade::interchange
