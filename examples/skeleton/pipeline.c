// Creating pipelines and libraries: from the driver's cache, on wavejit's pool, or with another compiler.

#include "skeleton.h"
#include <inttypes.h>
#include <sys/stat.h>

struct device device_create(const char *cache_folder) {
    struct device device = {.cache_folder = cache_folder};
    mkdir(cache_folder, 0700);
    check(wj_runtime_create(&(wj_runtime_info){.struct_size = sizeof(wj_runtime_info)}, &device.runtime));
    return device;
}

void device_destroy(struct device *device) {
    wj_counters counters = {.struct_size = sizeof counters};
    check(wj_runtime_counters(device->runtime, &counters));
    fprintf(stderr, "%" PRIu64 " compiled, %u cached, %u for another compiler, %u failed\n", counters.compiled,
            device->cached, device->fallen_back, device->failed);
    wj_runtime_destroy(device->runtime);
}

static void refuse(struct device *device, const struct pipeline *pipeline, wj_status status, const char *reason) {
    // WJ_UNSUPPORTED means that the pipeline is valid: here a driver would call the compiler that it had before.
    bool falls_back = status == WJ_UNSUPPORTED;
    *(falls_back ? &device->fallen_back : &device->failed) += 1;
    fprintf(stderr, "pipeline %" PRIx64 " %s: %s\n", pipeline->hash, falls_back ? "falls back" : "fails", reason);
}

static wj_request request_for(const wj_recorded_stage *stage, const wj_layout *layout) {
    return (wj_request){
        .struct_size = sizeof(wj_request),
        .target = WJ_TARGET_GFX1100,
        .stage = stage_of(stage->vk_stage),
        .module = stage->module,
        .entry = stage->entry,
        .specialization = stage->specialization,
        .specialization_count = stage->specialization_count,
        .required_subgroup_size = stage->required_subgroup_size,
        .robustness = stage->robustness,
        .layout = layout,
    };
}

static wj_status find_or_submit(struct device *device, struct pipeline *pipeline, const wj_recorded_pipeline *info,
                                uint32_t priority) {
    wj_layout layouts[2];
    wj_request requests[2];
    // Of more than two stages, the second is one that wavejit refuses.
    for (size_t i = 0; i < info->stage_count && i < 2; i++) {
        const struct layout *layout = &pipeline->layout;
        struct registers *registers = &pipeline->registers[info->stages[i].vk_stage == STAGE_FRAGMENT];
        wj_status status = registers_assign(registers, info, &info->stages[i], layout);
        if (status != WJ_OK) return status;
        layouts[i] = (wj_layout){sizeof(wj_layout),     layout->bindings, layout->binding_count,
                                 &registers->arguments, layout->samplers, layout->sampler_count};
        requests[i] = request_for(&info->stages[i], &layouts[i]);
    }
    requests[0].next_stage = info->stage_count > 1 ? &requests[1] : NULL;
    requests[0].state = info->state;

    wj_status status = wj_request_key(device->runtime, requests, pipeline->key);
    if (status != WJ_OK) return status;
    pipeline->binary = cache_load(device->cache_folder, pipeline->key);
    device->cached += pipeline->binary != NULL;
    return pipeline->binary ? WJ_OK : wj_submit(device->runtime, requests, priority, NULL, NULL, &pipeline->job);
}

// Returns at once, so that a batch compiles on all cores.
struct pipeline *pipeline_start(struct device *device, const wj_recorded_pipeline *info, uint32_t priority) {
    struct pipeline *pipeline = zeros(1, sizeof *pipeline);
    pipeline->hash = info->hash;
    pipeline->layout = layout_create(info);
    if (info->status != WJ_OK) refuse(device, pipeline, info->status, info->problem);
    wj_status status = info->stage_count > 0 ? find_or_submit(device, pipeline, info, priority) : WJ_OK;
    if (status != WJ_OK) refuse(device, pipeline, status, wj_last_error());
    return pipeline;
}

void pipeline_finish(struct device *device, struct pipeline *pipeline) {
    if (!pipeline->job) return;
    wj_status status = wj_job_wait(pipeline->job, &pipeline->binary);
    if (status == WJ_OK) cache_store(device->cache_folder, pipeline->key, pipeline->binary);
    else refuse(device, pipeline, status, wj_last_error());
    wj_job_release(pipeline->job);
    pipeline->job = NULL;
}

void pipeline_destroy(struct pipeline *pipeline) {
    wj_binary_release(pipeline->binary);
    layout_destroy(&pipeline->layout);
    free(pipeline);
}

// A vertex input library, or for the fragment stage an output library. Its prolog or epilog is compiled now.
wj_interface *interface_create(struct device *device, uint32_t stage, const wj_pipeline_state *state) {
    wj_arguments arguments = registers_for_fetching();
    wj_layout layout = {.struct_size = sizeof layout, .arguments = &arguments};
    wj_request request = {sizeof request, .target = WJ_TARGET_GFX1100, .stage = stage, .layout = &layout, .state = state};
    wj_interface *library;
    check(wj_interface_create(device->runtime, &request, &library));
    return library;
}
