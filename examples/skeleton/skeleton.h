// The shader side of a gfx1100 driver, with RADV's registers and descriptor sizes, on the installed wavejit.
//
//     cc *.c $(pkg-config --cflags --libs wavejit) -o skeleton
//
// Where a driver has Vulkan's create infos, this takes a `wj_recorded_pipeline`, which has the same content. So the
// application's pipelines and a Fossilize database's go one way, and get the same keys.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavejit.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Vulkan's numbers.
enum { STAGE_VERTEX = 0x1, STAGE_FRAGMENT = 0x10, STAGE_COMPUTE = 0x20 };
enum { SAMPLER, COMBINED_IMAGE_SAMPLER, SAMPLED_IMAGE, STORAGE_IMAGE, UNIFORM_TEXEL_BUFFER, STORAGE_TEXEL_BUFFER };
enum { UNIFORM_BUFFER = 6, STORAGE_BUFFER, UNIFORM_BUFFER_DYNAMIC, STORAGE_BUFFER_DYNAMIC, INPUT_ATTACHMENT };
enum { INLINE_UNIFORM_BLOCK = 1000138000, INDEPENDENT_SETS = 0x2 };

// The high half of all GPU addresses, so that a pointer takes one register.
#define ADDRESS_HIGH 0xffff8000u

static inline void require(bool condition, const char *otherwise) {
    if (condition) return;
    fprintf(stderr, "skeleton: %s\n", otherwise);
    exit(1);
}

static inline void check(wj_status status) { require(status == WJ_OK, wj_last_error()); }

static inline void *zeros(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    require(memory, "out of memory");
    return memory;
}

static inline uint32_t stage_of(uint32_t vk_stage) {
    switch (vk_stage) {
    case STAGE_COMPUTE: return WJ_STAGE_COMPUTE;
    case STAGE_VERTEX: return WJ_STAGE_VERTEX;
    case STAGE_FRAGMENT: return WJ_STAGE_FRAGMENT;
    default: return WJ_STAGE_OTHER;
    }
}

// layout.c: where descriptors lie.

struct layout {
    wj_binding *bindings;
    wj_immutable_sampler *samplers;
    size_t binding_count, sampler_count;
};

struct layout layout_create(const wj_recorded_pipeline *info);
const wj_binding *layout_find(const struct layout *layout, uint32_t set, uint32_t binding);
void layout_destroy(struct layout *layout);

// registers.c: which user SGPR holds what.

enum { MAX_INLINE_DWORDS = 8, MAX_USER_SGPRS = 32 };

struct registers {
    // It points into this struct, which therefore must not move.
    wj_arguments arguments;
    wj_place sets[WJ_MAX_LAYOUT_SETS];
    wj_inline_dword inlined[MAX_INLINE_DWORDS];
};

wj_arguments registers_for_fetching(void);
wj_status registers_assign(struct registers *registers, const wj_recorded_pipeline *info,
                           const wj_recorded_stage *stage, const struct layout *layout);

// cache.c: the driver's own disk cache.

void *read_file(const char *path, size_t *bytes);
wj_binary *cache_load(const char *folder, const uint8_t key[WJ_HASH_BYTES]);
void cache_store(const char *folder, const uint8_t key[WJ_HASH_BYTES], const wj_binary *binary);

// pipeline.c: from a create info to code.

struct device {
    wj_runtime *runtime;
    const char *cache_folder;
    unsigned cached, fallen_back, failed;
};

struct pipeline {
    uint64_t hash;
    struct layout layout;
    // Of the compute or vertex stage, and of the fragment stage.
    struct registers registers[2];
    uint8_t key[WJ_HASH_BYTES];
    wj_job *job;
    // Null until the job has ended, and if wavejit did not take the pipeline.
    wj_binary *binary;
};

struct device device_create(const char *cache_folder);
void device_destroy(struct device *device);
struct pipeline *pipeline_start(struct device *device, const wj_recorded_pipeline *info, uint32_t priority);
void pipeline_finish(struct device *device, struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);
wj_interface *interface_create(struct device *device, uint32_t stage, const wj_pipeline_state *state);

// commands.c: what goes to the GPU. With no kernel driver below, it is printed, one command to a line.

// What the application has bound. Addresses are the low halves.
struct bound {
    uint32_t sets[WJ_MAX_LAYOUT_SETS];
    struct {
        uint32_t constants[WJ_PUSH_CONSTANT_BYTES / 4];
        uint32_t dynamic_descriptors[32][4];
    } pushed;
    uint32_t vertex_descriptors;
};

uint64_t gpu_upload(const void *contents, size_t bytes);
void gpu_dispatch(const struct pipeline *pipeline, const struct bound *bound, const uint32_t groups[3]);
void gpu_draw(const wj_binary *binary, const struct registers *vertex, const struct registers *fragment,
              const struct bound *bound, uint32_t first_vertex, uint32_t vertices);

// application.c: a program that uses the driver.

void application_run(struct device *device, const char *shader_folder);
