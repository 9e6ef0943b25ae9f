// The values of jsonb, as the results of its operators.
#pragma once

#include "codec/document/jsonb.h"
#include "codec/numeric.h"
#include "exec/kernels/kernel.h"

namespace colonnade::exec {

std::optional<codec::Scaled<int64_t>> number_in(const codec::JsonValue& value);
std::string_view as_document(const codec::JsonValue& value, Arena& arena);
// Of a numeric's bytes.
std::string_view number_as_document(std::string_view numeric, Arena& arena);
// The scale is at most kMaxScale.
std::string_view decimal_text(codec::Scaled<int64_t> number, Arena& arena);

}  // namespace colonnade::exec
