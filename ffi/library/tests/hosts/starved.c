// A host whose malloc fails from some call on. Each call must succeed or say so, and work again once memory is back.

#include "common.h"
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static atomic_long allowance = LONG_MAX;

static bool refused(void) { return allowance-- <= 0 && (errno = ENOMEM); }

void *malloc(size_t bytes) { return refused() ? NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return refused() ? NULL : __libc_calloc(count, bytes); }
void *realloc(void *block, size_t bytes) { return refused() ? NULL : __libc_realloc(block, bytes); }

int posix_memalign(void **block, size_t alignment, size_t bytes) {
    return !refused() && (*block = __libc_memalign(alignment, bytes)) ? 0 : ENOMEM;
}

static bool worked(wj_status status) {
    assert(status == WJ_OK || status == WJ_SYSTEM_ERROR);
    return status == WJ_OK;
}

static void ignore_text(void *user, const char *text, size_t length) {}

static void use(const wj_runtime *runtime, const wj_request *request, const wj_binary *expected) {
    static char serialized[1 << 16];
    size_t bytes = sizeof serialized;
    wj_job *job = NULL;
    wj_binary *binary = NULL, *loaded = NULL;
    if (worked(wj_submit(runtime, request, WJ_PRIORITY_NORMAL, NULL, NULL, &job)) &&
        worked(wj_job_wait(job, &binary)) &&
        worked(wj_binary_serialize(binary, serialized, &bytes)) && worked(wj_binary_load(serialized, bytes, &loaded)))
        assert(same_code(loaded, expected));
    worked(wj_listing(runtime, request, WJ_LISTING_ASSEMBLY, ignore_text, NULL));
    wj_binary_release(loaded);
    wj_binary_release(binary);
    wj_job_release(job);
}

// Returns whether the allowance ran out.
static bool live_on(long allocations, uint32_t target, const wj_binary *expected) {
    char folder[64];
    sprintf(folder, "cache-%u-%ld", target, allocations % 64 ? 0 : allocations);
    wj_runtime_info info = {.struct_size = sizeof info, .cache_folder = allocations % 2 ? NULL : folder};
    wj_runtime *runtime = NULL;
    wj_module *module = NULL;
    allowance = allocations;
    bool started = worked(wj_runtime_create(&info, &runtime)) && worked(wj_module_create(spirv, spirv_bytes, &module));
    wj_request request = {.struct_size = sizeof request, .module = module, .target = target};
    if (started) use(runtime, &request, expected);
    bool ran_out = atomic_exchange(&allowance, LONG_MAX) < 0;
    wj_binary *binary = NULL;
    assert(!started || (wj_compile(runtime, &request, &binary) == WJ_OK && same_code(binary, expected)));
    wj_binary_release(binary);
    wj_module_release(module);
    wj_runtime_destroy(runtime);
    return ran_out;
}

// Handles that are never released must not use up what the library keeps for reporting failures.
static void hoard(void) {
    wj_module *module;
    wj_runtime *runtime;
    allowance = 0;
    while (worked(wj_module_create(spirv, spirv_bytes, &module))) {}
    while (worked(wj_runtime_create(&(wj_runtime_info){.struct_size = sizeof(wj_runtime_info)}, &runtime))) {}
    assert(strstr(wj_last_error(), "memory"));
    allowance = LONG_MAX;
    compile_plainly(WJ_TARGET_AVX2);
}

int main(void) {
    read_spirv();
    const uint32_t targets[] = {WJ_TARGET_GFX1100, WJ_TARGET_AVX2};
    for (int i = 0; i < 2; i++) {
        wj_binary *expected = compile_plainly(targets[i]);
        // Only an odd allowance is sure to compile: an even one may hit the disk cache.
        for (long allocations = 0; live_on(allocations, targets[i], expected) || allocations % 2 == 0;) allocations++;
    }
    hoard();
}
