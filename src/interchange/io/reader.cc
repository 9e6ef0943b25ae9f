#include "interchange/io/reader.h"

#include <optional>
#include <string>

#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

std::string head_of(Input& input) {
  std::string head(Input::kHeadSize, 0);
  head.resize(input.read(0, head));
  return head;
}

bool is_ipc_file(std::string_view head) { return head.starts_with("ARROW1"); }

std::optional<Format> format_of(std::string_view head) {
  if (head.starts_with("PAR1") || head.starts_with("PARE")) return Format::kParquet;
  if (is_ipc_file(head) || head.starts_with("\xff\xff\xff\xff")) return Format::kArrow;
  return std::nullopt;
}

std::string what_it_is(std::string_view head) {
  if (head.empty()) return "It is empty.";
  if (const auto format = format_of(head)) return std::string("It is in ") + format_title(*format) + " format.";
  if (head.starts_with("FEA1")) return "It is in version 1 of Feather, which is older than Arrow's file format.";
  if (head.starts_with("\x1f\x8b") || head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("PK\x03\x04")) {
    return "It is compressed as a whole, and must be unpacked first.";
  }
  return "It does not begin with the format's magic bytes.";
}

[[noreturn]] void throw_wrong_format(const Input& input, const std::string& expected, std::string_view head) {
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
              .message = input.name() + " is not in " + expected + " format",
              .detail = what_it_is(head)};
}

}  // namespace

Format detect_format(Input& input) {
  const std::string head = head_of(input);
  const std::optional<Format> format = format_of(head);
  if (!format) throw_wrong_format(input, "Parquet or Arrow", head);
  return *format;
}

Error over_memory_limit(const Input& input) {
  return {.code = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
          .message = input.name() + " needs too much memory to decode",
          .detail = "The limit is " + std::to_string(interchange_loader::file_memory_limit() >> 20) + " MB.",
          .hint = "Unless the file is damaged, write it in smaller batches or raise colonnade.file_memory_limit."};
}

void check_format(Input& input, Format format) {
  const std::string head = head_of(input);
  if (format_of(head) != format) throw_wrong_format(input, format_title(format), head);
}

std::unique_ptr<Reader> open_reader(Input& input, Format format) {
  check_format(input, format);
  const interchange_loader::Interchange& library = interchange_loader::loaded_interchange();
  if (format == Format::kParquet) return library.open_parquet_reader(input);
  return is_ipc_file(head_of(input)) ? library.open_ipc_file_reader(input) : library.open_ipc_stream_reader(input);
}

}  // namespace colonnade::interchange
