// The processors that most kernels are compiled for: AVX2 and the platform's baseline. The kernels work on at most 256
// bits, and every target costs build time.
#pragma once

#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
