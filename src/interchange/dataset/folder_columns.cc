#include "interchange/dataset/folder_columns.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "interchange/data/describe.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

constexpr std::string_view kNullMarker = "__HIVE_DEFAULT_PARTITION__";

template <class Integer>
std::optional<Integer> parse(std::string_view text, int base = 10) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// A percent sign without two hex digits stands for itself.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::optional<uint8_t> byte =
        text[0] == '%' && text.size() > 2 ? parse<uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return plain;
}

// A zero in the form stands for any digit.
bool begins_like(std::string_view text, std::string_view form) {
  const auto fits = [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  };
  return std::ranges::equal(text.substr(0, form.size()), form, fits);
}

bool begins_with_date(std::string_view text) {
  if (!begins_like(text, "0000-00-00") || text.starts_with("0000")) return false;
  const auto part = [&](size_t start, size_t size) { return *parse<int>(text.substr(start, size)); };
  return (std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2)).ok();
}

// Of what follows a date.
FolderType time_type(std::string_view text) {
  if (!begins_like(text, " 00:00:00") && !begins_like(text, "T00:00:00")) return FolderType::kText;
  if (text.substr(1, 2) > "23" || text[4] > '5' || text[7] > '5') return FolderType::kText;
  text.remove_prefix(9);
  if (begins_like(text, ".0")) {
    const std::string_view fraction = text.substr(0, text.find_first_not_of("0123456789", 1));
    if (fraction.find_last_not_of('0') > 6) return FolderType::kText;
    text.remove_prefix(fraction.size());
  }
  if (text.empty()) return FolderType::kTimestamp;
  return text == "Z" || text == "+00" || text == "+00:00" ? FolderType::kInstant : FolderType::kText;
}

// The same value in any number of rows. It points into `text`.
Array constant_array(const std::optional<std::string>& text) {
  static constexpr int64_t kEnd = INT64_MAX;
  if (!text) return {.layout = ArrayLayout::kNull, .length = kEnd};
  const auto single = [](const void* bytes, size_t size) {
    return Array{.layout = ArrayLayout::kFixed,
                 .width = static_cast<int>(size),
                 .length = 1,
                 .values = static_cast<const uint8_t*>(bytes)};
  };
  return {.layout = ArrayLayout::kRuns,
          .length = kEnd,
          .children = {single(&kEnd, sizeof(kEnd)), single(text->data(), text->size())}};
}

bool is_same_name(const std::string& a, const std::string& b) { return pg_strcasecmp(a.c_str(), b.c_str()) == 0; }

class FolderReader final : public Reader {
 public:
  FolderReader(std::unique_ptr<Reader> file, std::vector<FolderValue> values)
      : file_(std::move(file)), values_(std::move(values)) {
    fields_ = file_->fields();
    batch_.columns.resize(fields_.size());
    for (const FolderValue& value : values_) {
      fields_.push_back(value.field());
      batch_.columns.push_back(constant_array(value.text));
    }
  }

  double estimated_rows() override { return file_->estimated_rows(); }

  void select(const std::vector<int>& fields) override {
    own_.assign(fields.begin(), std::ranges::lower_bound(fields, std::ssize(file_->fields())));
    file_->select(own_);
  }

  const FileBatch* next() override {
    const FileBatch* batch = file_->next();
    if (batch == nullptr) return nullptr;
    batch_.rows = batch->rows;
    for (const int field : own_) batch_.columns[field] = batch->columns[field];
    return &batch_;
  }

 private:
  std::unique_ptr<Reader> file_;
  std::vector<FolderValue> values_;
  std::vector<int> own_;  // The selected fields that are in the file.
  FileBatch batch_;
};

}  // namespace

std::vector<FolderValue> folder_values(std::string_view path, std::string_view root) {
  std::vector<FolderValue> values;
  for (size_t start = 0, end = 0; (end = path.find('/', start)) != std::string_view::npos; start = end + 1) {
    const std::string_view name = path.substr(start, end - start);
    const size_t equals = name.find('=');
    const bool is_in_root = end < root.size();
    if (equals == 0 || equals == std::string_view::npos) {
      if (is_in_root && !name.empty() && name != ".") values.clear();
      continue;
    }
    FolderValue value{.column = unescape(name.substr(0, equals)), .is_in_root = is_in_root};
    value.may_be_null = name.substr(equals + 1) == "NULL";
    if (name.substr(equals + 1) != kNullMarker) value.text = unescape(name.substr(equals + 1));
    const auto outer =
        std::ranges::find_if(values, [&](const auto& other) { return is_same_name(other.column, value.column); });
    if (outer != values.end() && !outer->is_in_root && outer->text != value.text) {
      throw Error{.code = ERRCODE_AMBIGUOUS_COLUMN,
                  .message = "the folders of file \"" + printable(path) + "\" give column \"" +
                             printable(value.column) + "\" two values"};
    }
    if (outer != values.end()) values.erase(outer);
    values.push_back(std::move(value));
  }
  return values;
}

FolderType folder_type(std::string_view text) {
  const std::optional<int64_t> integer = parse<int64_t>(text);
  if (integer && std::to_string(*integer) == text) return FolderType::kInteger;
  if (!begins_with_date(text)) return FolderType::kText;
  constexpr size_t kDateSize = 10;
  return text.size() == kDateSize ? FolderType::kDate : time_type(text.substr(kDateSize));
}

FolderType wider(FolderType a, FolderType b) {
  if (a > b) std::swap(a, b);
  const bool fits = a == b || a == FolderType::kUnknown || (a == FolderType::kDate && b == FolderType::kTimestamp);
  return fits ? b : FolderType::kText;
}

Field FolderValue::field() const {
  return {
      .name = column, .kind = Kind::kText, .type_name = "string", .is_from_folder = true, .is_dispensable = is_in_root};
}

void drop_values_of(std::span<const Field> own_fields, std::vector<FolderValue>& values) {
  std::erase_if(values, [&](const FolderValue& value) {
    return std::ranges::any_of(own_fields, [&](const Field& own) { return is_same_name(own.name, value.column); });
  });
}

std::unique_ptr<Reader> with_folder_columns(std::unique_ptr<Reader> file, std::vector<FolderValue> values) {
  drop_values_of(file->fields(), values);
  if (values.empty()) return file;
  return std::make_unique<FolderReader>(std::move(file), std::move(values));
}

}  // namespace colonnade::interchange
