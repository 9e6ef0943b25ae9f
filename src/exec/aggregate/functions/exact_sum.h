#pragma once

#include "exec/aggregate/accumulator.h"

namespace colonnade::exec {

// Of integers or numerics, as a numeric.
std::unique_ptr<Accumulator> make_exact_sum(const Accumulator::Setting& setting);

}  // namespace colonnade::exec
