#include "exec/kernels/kernel.h"

namespace colonnade::exec {

std::optional<Kernel> find_kernel(Oid function) {
  for (auto* find : {find_comparison_kernel, find_integer_kernel, find_float_kernel, find_numeric_kernel,
                     find_datetime_kernel, find_interval_kernel, find_text_kernel, find_like_kernel, find_regex_kernel,
                     find_document_kernel, find_array_kernel, find_input_kernel}) {
    if (const auto kernel = find(function)) return kernel;
  }
  return std::nullopt;
}

}  // namespace colonnade::exec
