// Numerics of up to 38 digits. Averages and quotients seldom fit a word.
#pragma once

#include "exec/kernels/kernel.h"
#include "vector/keys/comparison.h"
#include "vector/simd.h"

namespace colonnade::exec {

Result compare_wide(Sign sign, const Call& call);
Result calculate_wide(simd::Operation operation, const Call& call);

}  // namespace colonnade::exec
