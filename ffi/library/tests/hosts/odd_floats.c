// A host that flushes denormals, rounds toward zero and traps on every floating-point exception.

#include "common.h"
#include <stdlib.h>
#include <xmmintrin.h>

enum { USUAL = 0x1f80, ODD = 0xe040, R8G8B8A8_SRGB = 43 };

struct results {
    uint32_t texel, sampler[4];
    wj_binary *binary;
};

static struct results work_under(unsigned mxcsr) {
    static const float color[4] = {0.3f, 0.5f, 1e-40f, __builtin_nanf("")};
    static const wj_sampler sampler = {.struct_size = sizeof sampler, .lod_bias = 0.3f, .max_lod = 1e-40f};
    struct results results;
    wj_runtime *runtime;
    wj_runtime_info info = {.struct_size = sizeof info, .flags = WJ_RUNTIME_READ_ENVIRONMENT};
    _mm_setcsr(mxcsr);
    assert(wj_runtime_create(&info, &runtime) == WJ_OK);
    assert(wj_format_encode(R8G8B8A8_SRGB, (const uint32_t *)color, &results.texel) == WJ_OK);
    assert(wj_write_sampler_descriptor(&sampler, results.sampler) == WJ_OK);
    results.binary = compile_plainly(WJ_TARGET_GFX1100);
    assert(_mm_getcsr() == mxcsr);
    _mm_setcsr(USUAL);
    return results;
}

int main(void) {
    read_spirv();
    setenv("WAVEJIT_CACHE_SIZE", "1.1G", 1);
    struct results usual = work_under(USUAL), odd = work_under(ODD);
    assert(usual.texel == odd.texel && memcmp(usual.sampler, odd.sampler, sizeof odd.sampler) == 0);
    assert(same_code(usual.binary, odd.binary));
}
