// A host that the kernel says is set-id. Making a real one takes privileges, so this answers for the kernel.

#include "common.h"
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static bool is_set_id;

unsigned long __getauxval(unsigned long type);
unsigned long getauxval(unsigned long type) { return type == AT_SECURE ? is_set_id : __getauxval(type); }

static uint64_t disk_hits_of_a_compile(void) {
    wj_runtime *runtime;
    wj_module *module;
    wj_binary *binary;
    wj_runtime_info info = {.struct_size = sizeof info, .flags = WJ_RUNTIME_READ_ENVIRONMENT};
    assert(wj_runtime_create(&info, &runtime) == WJ_OK && wj_module_create(spirv, spirv_bytes, &module) == WJ_OK);
    wj_request request = {.struct_size = sizeof request, .module = module, .target = WJ_TARGET_AVX2};
    wj_counters counters = {.struct_size = sizeof counters};
    assert(wj_compile(runtime, &request, &binary) == WJ_OK && wj_runtime_counters(runtime, &counters) == WJ_OK);
    wj_runtime_destroy(runtime);
    return counters.disk_hits;
}

int main(void) {
    read_spirv();
    const char *variables[] = {"WAVEJIT_CACHE", "XDG_CACHE_HOME", "HOME"};
    for (int i = 0; i < 3; i++) {
        clearenv();
        setenv(variables[i], getcwd(NULL, 0), 1);
        is_set_id = false;
        disk_hits_of_a_compile();
        assert(disk_hits_of_a_compile() == 1);
        is_set_id = true;
        assert(disk_hits_of_a_compile() == 0);
    }
}
