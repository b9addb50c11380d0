// skeleton warm CACHE DATABASE.foz...    fills the driver's cache from what a game recorded
// skeleton run CACHE SHADERS             runs the application, and prints the GPU's commands

#include "skeleton.h"

// Enough to keep every core busy, and well below the pool's queue limit.
enum { BATCH = 256 };

struct warm_up {
    struct device *device;
    struct pipeline *started[BATCH];
    size_t count;
};

static void finish_batch(struct warm_up *warm_up) {
    for (size_t i = 0; i < warm_up->count; i++) {
        pipeline_finish(warm_up->device, warm_up->started[i]);
        pipeline_destroy(warm_up->started[i]);
    }
    warm_up->count = 0;
}

static int32_t warm_one(void *user, const wj_recorded_pipeline *recorded) {
    struct warm_up *warm_up = user;
    warm_up->started[warm_up->count++] = pipeline_start(warm_up->device, recorded, WJ_PRIORITY_LOW);
    if (warm_up->count == BATCH) finish_batch(warm_up);
    return 0;
}

int main(int argc, char **argv) {
    bool warms = argc >= 4 && strcmp(argv[1], "warm") == 0, runs = argc == 4 && strcmp(argv[1], "run") == 0;
    require(warms || runs, "usage: skeleton warm CACHE DATABASE.foz... | skeleton run CACHE SHADERS");
    struct device device = device_create(argv[2]);
    if (warms) {
        struct warm_up warm_up = {.device = &device};
        check(wj_database_walk((const char *const *)&argv[3], argc - 3, warm_one, &warm_up));
        finish_batch(&warm_up);
    } else {
        application_run(&device, argv[3]);
    }
    device_destroy(&device);
    return device.failed != 0;
}
