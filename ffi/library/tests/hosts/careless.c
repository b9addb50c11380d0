// A careless host: it forks, unloads the library and exits while jobs are in flight.

#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wavejit.h>

static void *library;
static wj_runtime *runtime;
static wj_module *module;

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static wj_job *submit(uint64_t factor) {
    wj_spec_value value = {.id = 3, .bits = factor};
    wj_request request = {.struct_size = sizeof request, .module = module, .target = WJ_TARGET_GFX1100,
                          .specialization = &value, .specialization_count = 1};
    wj_job *job;
    assert(CALL(wj_submit)(runtime, &request, WJ_PRIORITY_NORMAL, NULL, NULL, &job) == WJ_OK);
    return job;
}

static void keep_busy(uint64_t first) {
    for (uint64_t factor = first; factor < first + 20; factor++) CALL(wj_job_release)(submit(factor));
}

// Polls, so that it takes one of the library's threads to finish the job.
static void finish(wj_job *job) {
    while (!CALL(wj_job_poll)(job)) usleep(100);
    wj_binary *binary;
    assert(CALL(wj_job_wait)(job, &binary) == WJ_OK);
}

static void in_a_child(uint64_t factor, rlim_t max_file_bytes) {
    int status;
    if (fork() == 0) {
        alarm(60);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){max_file_bytes, max_file_bytes});
        finish(submit(factor));
        CALL(wj_runtime_destroy)(runtime);
        _exit(0);
    }
    assert(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv) {
    alarm(120);
    assert(argc == 2 && (library = dlopen(argv[1], RTLD_NOW)));
    static char spirv[1 << 16];
    size_t bytes = fread(spirv, 1, sizeof spirv, fopen("fill.spv", "rb"));
    wj_runtime_info info = {.struct_size = sizeof info, .compile_threads = 3, .cache_folder = "cache"};
    assert(CALL(wj_runtime_create)(&info, &runtime) == WJ_OK);
    assert(CALL(wj_module_create)(spirv, bytes, &module) == WJ_OK);

    for (uint64_t round = 0; round < 40; round++) {
        keep_busy(round * 100);
        // Every other child may write no file, which must not cost it a SIGXFSZ.
        in_a_child(round * 100 + 50, round % 2 ? 0 : 1 << 30);
    }
    finish(submit(99999));

    struct sigaction action;
    assert(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    keep_busy(100000);
    assert(dlclose(library) == 0);
    usleep(1000);
}
