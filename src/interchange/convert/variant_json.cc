// A variant is a struct of `metadata`, which lists the keys of its objects, and `value`. Both are bytes:
//
//   metadata: [version: 4 bits, 2 more, offset size - 1: 2 bits][count][count + 1 offsets][keys]
//   value:    [form: 2 bits, header: 6 bits], then by form
//     primitive     what the type needs, whose number is the header
//     short string  as many bytes as the header says
//     object        [count][a key's number for each][count + 1 offsets][values]
//     array         [count][count + 1 offsets][values]
//
// A writer may also shred a value into a member `typed_value`: a scalar, or a list or struct of further such pairs.
// Then `value` holds what did not fit that type, or the rest of an object's members.
#include "interchange/convert/variant_json.h"

#include <algorithm>
#include <array>
#include <optional>

#include "interchange/data/decimal.h"

extern "C" {
#include "utils/builtins.h"
}

namespace colonnade::interchange {
namespace {

enum Form : uint8_t { kPrimitive, kShortString, kObject, kArray };
enum Primitive : uint8_t { kNull, kTrue, kFalse, kDecimal4 = 8, kDecimal8, kDecimal16, kBinary = 15, kString };

[[noreturn]] void refuse_malformed() {
  ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is damaged"),
          errdetail("A variant is malformed."));
}

[[noreturn]] void refuse_newer(const char* what, int number) {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("variant %s %d is not supported", what, number));
}

std::string_view slice(std::string_view bytes, size_t start, size_t size) {
  if (start > bytes.size() || size > bytes.size() - start) refuse_malformed();
  return bytes.substr(start, size);
}

std::string_view take(std::string_view& bytes, size_t size) {
  const std::string_view taken = slice(bytes, 0, size);
  bytes.remove_prefix(size);
  return taken;
}

size_t number_at(std::string_view numbers, size_t index, size_t width) {
  uint32_t number = 0;
  slice(numbers, index * width, width).copy(reinterpret_cast<char*>(&number), width);
  return number;
}

size_t take_number(std::string_view& bytes, size_t width) { return number_at(take(bytes, width), 0, width); }

// The primitives that are laid out as a file's scalars are, by their numbers. Null for another.
const Field* scalar_field(size_t primitive) {
  constexpr int64_t kMicros = 1'000'000;
  constexpr int64_t kNanos = 1'000'000'000;
  static const std::array<Field, 21> fields = {{
      {},
      {},
      {},
      {.kind = Kind::kSigned, .width = 1},
      {.kind = Kind::kSigned, .width = 2},
      {.kind = Kind::kSigned, .width = 4},
      {.kind = Kind::kSigned, .width = 8},
      {.kind = Kind::kFloat, .width = 8},
      {},
      {},
      {},
      {.kind = Kind::kDate, .width = 4},
      {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = kMicros, .zoned = true},
      {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = kMicros},
      {.kind = Kind::kFloat, .width = 4},
      {.kind = Kind::kBinary},
      {.kind = Kind::kText},
      {.kind = Kind::kTime, .width = 8, .ticks_per_second = kMicros},
      {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = kNanos, .zoned = true},
      {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = kNanos},
      {.kind = Kind::kUuid, .width = 16},
  }};
  return primitive < fields.size() ? &fields[primitive] : nullptr;
}

// A member of a struct, if it has one of that name that is not NULL.
struct Member {
  const Field& field;
  Cell value;

  static std::optional<Member> of(const Field& parent, Cell value, std::string_view name) {
    if (parent.kind != Kind::kStruct && parent.kind != Kind::kVariant) refuse_malformed();
    const auto found = std::ranges::find(parent.children, name, &Field::name);
    if (found == parent.children.end() || value.is_null()) return std::nullopt;
    const Cell member = value.member(found - parent.children.begin());
    return member.is_null() ? std::nullopt : std::optional(Member{*found, member});
  }

  std::string_view bytes() const {
    if (field.kind != Kind::kBinary) refuse_malformed();
    return value.bytes();
  }
};

class VariantWriter {
 public:
  VariantWriter(StringInfo out, std::string_view metadata) : out_(out) {
    const size_t header = take_number(metadata, 1);
    if (header % 16 != 1) refuse_newer("version", static_cast<int>(header % 16));
    key_offset_width_ = (header >> 6) + 1;
    key_offsets_ = take(metadata, (take_number(metadata, key_offset_width_) + 1) * key_offset_width_);
    keys_ = metadata;
  }

  void append_pair(const Field& field, Cell pair) {
    const std::optional<Member> encoded = Member::of(field, pair, "value");
    const std::optional<Member> typed = Member::of(field, pair, "typed_value");
    if (!typed) return encoded ? append_encoded(encoded->bytes()) : append("null");
    if (typed->field.kind == Kind::kStruct) return append_shredded_object(*typed, encoded);
    if (typed->field.kind != Kind::kList) return append_json(out_, typed->field, typed->value);
    const Cell::Elements elements = typed->value.elements();
    append("[");
    for (int64_t i = 0; i < elements.count; ++i) {
      begin_part();
      append_pair(typed->field.children[0], elements[i]);
    }
    append("]");
  }

 private:
  void append(const char* text) { appendStringInfoString(out_, text); }

  // Of an object or array. No value ends in an opening bracket.
  void begin_part() {
    CHECK_FOR_INTERRUPTS();
    const char last = out_->data[out_->len - 1];
    if (last != '{' && last != '[') append(", ");
  }

  void append_key(std::string_view key) {
    append_json_string(out_, key);
    append(": ");
  }

  void append_shredded_object(const Member& typed, const std::optional<Member>& others) {
    append("{");
    for (size_t i = 0; i < typed.field.children.size(); ++i) {
      const Field& field = typed.field.children[i];
      const Cell pair = typed.value.member(i);
      if (!Member::of(field, pair, "value") && !Member::of(field, pair, "typed_value")) continue;
      begin_part();
      append_key(field.name);
      append_pair(field, pair);
    }
    if (others) {
      std::string_view bytes = others->bytes();
      const size_t first = take_number(bytes, 1);
      if (first % 4 != kObject) refuse_malformed();
      append_parts(kObject, first / 4, bytes);
    }
    append("}");
  }

  void append_encoded(std::string_view bytes) {
    check_stack_depth();
    const size_t first = take_number(bytes, 1);
    const auto form = static_cast<Form>(first % 4);
    if (form == kPrimitive) return append_primitive(first / 4, bytes);
    if (form == kShortString) return append_json_string(out_, take(bytes, first / 4));
    append(form == kObject ? "{" : "[");
    append_parts(form, first / 4, bytes);
    append(form == kObject ? "}" : "]");
  }

  // The header has the size of an offset, that of a key's number in an object, and whether the count is large.
  void append_parts(Form form, size_t header, std::string_view bytes) {
    const size_t offset_width = header % 4 + 1;
    const size_t key_width = form == kObject ? header / 4 % 4 + 1 : 0;
    const bool is_large = (header >> (form == kObject ? 4 : 2) & 1) != 0;
    const size_t count = take_number(bytes, is_large ? 4 : 1);
    const std::string_view key_numbers = take(bytes, count * key_width);
    const std::string_view offsets = take(bytes, (count + 1) * offset_width);
    for (size_t i = 0; i < count; ++i) {
      begin_part();
      if (form == kObject) append_key(key(number_at(key_numbers, i, key_width)));
      const size_t start = number_at(offsets, i, offset_width);
      append_encoded(slice(bytes, start, bytes.size() - start));
    }
  }

  std::string_view key(size_t number) const {
    const size_t start = number_at(key_offsets_, number, key_offset_width_);
    return slice(keys_, start, number_at(key_offsets_, number + 1, key_offset_width_) - start);
  }

  void append_primitive(size_t type, std::string_view bytes) {
    if (type <= kFalse) return append(std::array{"null", "true", "false"}[type]);
    if (type >= kDecimal4 && type <= kDecimal16) {
      const auto scale = static_cast<int>(take_number(bytes, 1));
      const DecimalText text = decimal_text(take(bytes, size_t{4} << (type - kDecimal4)), scale);
      const Datum number = DirectFunctionCall3(numeric_in, CStringGetDatum(text.data()), ObjectIdGetDatum(InvalidOid),
                                               Int32GetDatum(-1));
      return append(DatumGetCString(DirectFunctionCall1(numeric_out, number)));
    }
    const Field* field = scalar_field(type);
    if (field == nullptr) refuse_newer("type", static_cast<int>(type));
    const std::string_view value =
        take(bytes, type == kBinary || type == kString ? take_number(bytes, 4) : field->width);
    static Array holder{.layout = ArrayLayout::kFixed, .length = 1};  // Not local, since it has a destructor.
    holder.width = static_cast<int>(value.size());
    holder.values = reinterpret_cast<const uint8_t*>(value.data());
    append_json(out_, *field, Cell(holder, 0));
  }

  StringInfo out_;
  size_t key_offset_width_;
  std::string_view key_offsets_;
  std::string_view keys_;
};

}  // namespace

bool holds_null(const Field& field, Cell value) {
  const std::optional<Member> encoded = Member::of(field, value, "value");
  return !Member::of(field, value, "typed_value") && (!encoded || encoded->bytes().starts_with('\0'));
}

void append_variant_json(StringInfo out, const Field& field, Cell value) {
  const std::optional<Member> metadata = Member::of(field, value, "metadata");
  if (!metadata) refuse_malformed();
  VariantWriter(out, metadata->bytes()).append_pair(field, value);
}

}  // namespace colonnade::interchange
