// What the hosts that link the library share.
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <wavejit.h>

static char spirv[1 << 16];
static size_t spirv_bytes;

static void read_spirv(void) { spirv_bytes = fread(spirv, 1, sizeof spirv, fopen("fill.spv", "rb")); }

static inline bool same_code(const wj_binary *first, const wj_binary *second) {
    wj_binary_info a = {.struct_size = sizeof a}, b = a;
    assert(wj_binary_query(first, &a) == WJ_OK && wj_binary_query(second, &b) == WJ_OK);
    size_t bytes = a.code_bytes + a.constant_bytes;
    return bytes == b.code_bytes + b.constant_bytes && memcmp(a.code, b.code, bytes) == 0;
}

static inline wj_binary *compile_plainly(uint32_t target) {
    wj_runtime *runtime;
    wj_module *module;
    wj_binary *binary;
    assert(wj_runtime_create(&(wj_runtime_info){.struct_size = sizeof(wj_runtime_info)}, &runtime) == WJ_OK);
    assert(wj_module_create(spirv, spirv_bytes, &module) == WJ_OK);
    wj_request request = {.struct_size = sizeof request, .module = module, .target = target};
    assert(wj_compile(runtime, &request, &binary) == WJ_OK);
    wj_module_release(module);
    wj_runtime_destroy(runtime);
    return binary;
}
