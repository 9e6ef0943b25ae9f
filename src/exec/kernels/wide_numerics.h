// Numerics of up to 38 digits. Averages and quotients seldom fit a word.
#pragma once

#include "exec/kernels/kernel.h"
#include "vector/keys/comparison.h"
#include "vector/simd.h"

namespace colonnade::exec {

Result compare_wide(Sign sign, const Call& call);
// Minus, or the absolute value.
Result change_wide_sign(const Call& call, bool is_absolute);
Result calculate_wide(simd::Operation operation, const Call& call);

}  // namespace colonnade::exec
