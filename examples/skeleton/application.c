// Stands for a game and for the rest of the driver: it describes pipelines as Vulkan would, writes descriptors, and
// records a dispatch and two draws of one triangle, the second with a pipeline that is linked from libraries.

#include "skeleton.h"
#include <limits.h>
#include <stddef.h>

enum { RGBA8_UNORM = 37, R32_UINT = 98, RG32_SFLOAT = 103, VIEW_2D = 1, CLAMP_TO_EDGE = 2, TRIANGLE_LIST = 3 };
enum { PRE_RASTERIZATION_LIBRARY = 0x2, FRAGMENT_SHADER_LIBRARY = 0x4 };
enum { SCALE, TRACE, TRIANGLE, VERTEX_LIBRARY, FRAGMENT_LIBRARY, PIPELINES };

struct vertex {
    float position[2];
    uint8_t color[4];
};

// All pipelines share one layout, and each uses a part of it.
static const wj_sampler NEAREST = {.struct_size = sizeof NEAREST, .address_modes = {CLAMP_TO_EDGE, CLAMP_TO_EDGE}};
static const wj_sampler *const SAMPLERS[] = {&NEAREST};
static const wj_vk_binding BINDINGS[] = {
    {0, 0, COMBINED_IMAGE_SAMPLER, 1}, {0, 1, STORAGE_BUFFER, 1}, {9, 0, UNIFORM_BUFFER_DYNAMIC, 1}};
static const wj_binding_details DETAILS[COUNT(BINDINGS)] = {
    {.immutable_samplers = SAMPLERS, .immutable_sampler_count = 1}};

static const wj_vertex_binding BUFFER = {0};
static const wj_vertex_attribute ATTRIBUTES[] = {{0, 0, RG32_SFLOAT, offsetof(struct vertex, position)},
                                                 {1, 0, RGBA8_UNORM, offsetof(struct vertex, color)}};
static const wj_color_attachment ATTACHMENT = {.format = RGBA8_UNORM, .write_mask = 0xf};
static const wj_pipeline_state STATE = {.struct_size = sizeof STATE, .topology = TRIANGLE_LIST,
                                        .vertex_bindings = &BUFFER, .vertex_binding_count = 1,
                                        .vertex_attributes = ATTRIBUTES, .vertex_attribute_count = COUNT(ATTRIBUTES),
                                        .colors = &ATTACHMENT, .color_count = 1};

static wj_recorded_stage read_stage(const char *folder, const char *name, uint32_t vk_stage) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.spv", folder, name);
    size_t bytes;
    void *spirv = read_file(path, &bytes);
    require(spirv, "a shader is missing");
    wj_module *module;
    check(wj_module_create(spirv, bytes, &module));
    free(spirv);
    return (wj_recorded_stage){.vk_stage = vk_stage, .module = module, .entry = "main"};
}

static void create_pipelines(struct device *device, const char *folder, struct pipeline *pipelines[PIPELINES]) {
    wj_recorded_stage stages[] = {
        read_stage(folder, "scale.comp", STAGE_COMPUTE), read_stage(folder, "trace.comp", STAGE_COMPUTE),
        read_stage(folder, "triangle.vert", STAGE_VERTEX), read_stage(folder, "triangle.frag", STAGE_FRAGMENT)};
    wj_pipeline_state vertex_part = {.struct_size = sizeof STATE, .library_parts = PRE_RASTERIZATION_LIBRARY};
    wj_pipeline_state fragment_part = {.struct_size = sizeof STATE, .library_parts = FRAGMENT_SHADER_LIBRARY};
    wj_recorded_pipeline infos[PIPELINES] = {
        [SCALE] = {.stages = &stages[0], .stage_count = 1},
        [TRACE] = {.stages = &stages[1], .stage_count = 1},
        [TRIANGLE] = {.stages = &stages[2], .stage_count = 2, .state = &STATE},
        [VERTEX_LIBRARY] = {.stages = &stages[2], .stage_count = 1, .state = &vertex_part},
        [FRAGMENT_LIBRARY] = {.stages = &stages[3], .stage_count = 1, .state = &fragment_part},
    };
    for (int i = 0; i < PIPELINES; i++) {
        infos[i].hash = i;
        infos[i].bindings = BINDINGS, infos[i].binding_details = DETAILS, infos[i].binding_count = COUNT(BINDINGS);
        pipelines[i] = pipeline_start(device, &infos[i], WJ_PRIORITY_HIGH);
    }
    for (size_t i = 0; i < COUNT(stages); i++) wj_module_release((wj_module *)stages[i].module);
    for (int i = 0; i < PIPELINES; i++) {
        pipeline_finish(device, pipelines[i]);
        require(pipelines[i]->binary || i == TRACE, "a pipeline has no code");
    }
}

static void bind_descriptors(const struct layout *layout, struct bound *bound) {
    static const uint32_t results[128], texels[64] = {1000, 2000, 3000, 4000};
    static const float tint[4] = {1, 0.5f, 1, 1};
    uint8_t set[256] = {0};
    uint64_t address = gpu_upload(results, sizeof results);
    check(wj_write_buffer_descriptor(address, sizeof results, set + layout_find(layout, 0, 1)->offset));
    wj_image image = {.struct_size = sizeof image, .format = R32_UINT,
                      .width = 4, .height = 1, .slices = 1, .levels = 1};
    wj_image_view view = {.struct_size = sizeof view, .address = gpu_upload(texels, sizeof texels),
                          .view_type = VIEW_2D, .format = R32_UINT, .levels = 1, .layers = 1};
    // The sampler is in the code.
    check(wj_write_image_descriptor(&image, &view, set + layout_find(layout, 0, 0)->offset));
    bound->sets[0] = gpu_upload(set, sizeof set);
    check(wj_write_buffer_descriptor(gpu_upload(tint, sizeof tint), sizeof tint, bound->pushed.dynamic_descriptors[0]));
}

static void bind_vertices(struct bound *bound) {
    static const struct vertex vertices[] = {
        {{9, 9}, {0}}, {{-1, -1}, {255, 0, 0, 255}}, {{3, -1}, {0, 255, 0, 255}}, {{-1, 3}, {0, 0, 255, 255}}};
    uint8_t table[WJ_BUFFER_DESCRIPTOR_BYTES];
    uint64_t address = gpu_upload(vertices, sizeof vertices);
    check(wj_write_vertex_buffer_descriptor(address, sizeof vertices, sizeof *vertices, sizeof *vertices, table));
    bound->vertex_descriptors = gpu_upload(table, sizeof table);
}

void application_run(struct device *device, const char *shader_folder) {
    struct pipeline *pipelines[PIPELINES];
    create_pipelines(device, shader_folder, pipelines);
    struct pipeline *whole = pipelines[TRIANGLE];
    struct pipeline *vertex = pipelines[VERTEX_LIBRARY], *fragment = pipelines[FRAGMENT_LIBRARY];

    struct bound bound = {.pushed.constants = {[2] = 7}};
    memcpy(bound.pushed.constants, (float[]){0.25f, 0.5f}, 2 * sizeof(float));
    bind_descriptors(&whole->layout, &bound);
    bind_vertices(&bound);
    gpu_dispatch(pipelines[SCALE], &bound, (uint32_t[]){2, 1, 1});
    gpu_draw(whole->binary, &whole->registers[0], &whole->registers[1], &bound, 1, 3);

    wj_interface *input = interface_create(device, WJ_STAGE_VERTEX, &STATE);
    wj_interface *output = interface_create(device, WJ_STAGE_FRAGMENT, &STATE);
    wj_binary *linked;
    check(wj_link_libraries(device->runtime, input, vertex->binary, fragment->binary, output, &linked));
    wj_interface_release(input);
    wj_interface_release(output);
    gpu_draw(linked, &vertex->registers[0], &fragment->registers[1], &bound, 1, 3);
    wj_binary_release(linked);
    for (int i = 0; i < PIPELINES; i++) pipeline_destroy(pipelines[i]);
}
