// Embeds wavejit without Vulkan. It compiles mandelbrot.comp for an AMD GPU in the background, as a driver would,
// and meanwhile compiles it for this CPU, runs it and checks the result. Given a vertex and a fragment shader too, it
// links them into a graphics pipeline for the GPU. skeleton/ goes on from here to a driver.
//
//     cc -ffp-contract=off embed.c $(pkg-config --cflags --libs wavejit) -o embed
//     ./embed mandelbrot.spv [A.spv B.spv]

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavejit.h>

enum { WIDTH = 72, HEIGHT = 48, MAX_STEPS = 40, MAX_MODULE_BYTES = 1 << 20 };

// The shader's push constants.
struct view {
    float corner[2];
    uint32_t size[2];
    float pixel;
    uint32_t max_steps;
};

static const struct view VIEW = {{-2.25f, -1.0f}, {WIDTH, HEIGHT}, 1.0f / 24, MAX_STEPS};

static void check(wj_status status) {
    if (status != WJ_OK) {
        fprintf(stderr, "embed: %s\n", wj_last_error());
        exit(1);
    }
}

static wj_module *read_module(const char *path) {
    static char spirv[MAX_MODULE_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    size_t bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    wj_module *module;
    check(wj_module_create(spirv, bytes, &module));
    return module;
}

static wj_binary_info describe(const char *target, const wj_binary *binary) {
    wj_binary_info info = {.struct_size = sizeof info};
    check(wj_binary_query(binary, &info));
    printf("%s: %u bytes of code, %u lanes to a subgroup\n", target, info.code_bytes, info.subgroup_size);
    return info;
}

// With no layout in the request, the shader's one buffer is the first descriptor of set 0.
static void draw(const wj_runtime *runtime, const wj_binary *binary, uint32_t steps[HEIGHT][WIDTH]) {
    wj_binary_info info = describe("host", binary);
    _Alignas(16) uint8_t set[WJ_BUFFER_DESCRIPTOR_BYTES];
    check(wj_write_buffer_descriptor((uintptr_t)steps, HEIGHT * sizeof *steps, set));

    uint32_t across = (WIDTH + info.workgroup_size[0] - 1) / info.workgroup_size[0];
    uint32_t down = (HEIGHT + info.workgroup_size[1] - 1) / info.workgroup_size[1];
    wj_root_block root = {.set_addresses = {(uintptr_t)set}, .group_counts = {across, down, 1}};
    memcpy(root.push_constants, &VIEW, sizeof VIEW);
    wj_dispatch_info dispatch = {.struct_size = sizeof dispatch, .root = &root, .count = {across, down, 1}};
    check(wj_dispatch(runtime, binary, &dispatch));
}

static uint32_t steps_to_escape(int column, int row) {
    float cx = VIEW.corner[0] + column * VIEW.pixel, cy = VIEW.corner[1] + row * VIEW.pixel, x = 0, y = 0;
    uint32_t count = 0;
    for (; count < MAX_STEPS && x * x + y * y <= 4; count++) {
        float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
    }
    return count;
}

// Returns the number of wrong pixels.
static int show(uint32_t steps[HEIGHT][WIDTH]) {
    int wrong = 0;
    for (int row = 0; row < HEIGHT; row++) {
        char line[WIDTH + 1] = "";
        for (int column = 0; column < WIDTH; column++) {
            uint32_t expected = steps_to_escape(column, row);
            wrong += steps[row][column] != expected;
            line[column] = steps[row][column] == expected ? " .:-=+*%#"[expected * 8 / MAX_STEPS] : '?';
        }
        if (row % 2 == 0) puts(line);  // A character is about twice as tall as it is wide.
    }
    return wrong;
}

// One request, one job and one binary serve both stages. The state is in Vulkan's numbers.
static void link_pipeline(const wj_runtime *runtime, const char *vertex_path, const char *fragment_path) {
    enum { RGBA8_UNORM = 37, RG32_SFLOAT = 103, TRIANGLE_LIST = 3 };
    wj_vertex_attribute attributes[] = {{.location = 0, .format = RG32_SFLOAT},
                                        {.location = 1, .format = RGBA8_UNORM, .offset = 8}};
    wj_pipeline_state state = {.struct_size = sizeof state, .topology = TRIANGLE_LIST,
                               .vertex_bindings = &(wj_vertex_binding){0}, .vertex_binding_count = 1,
                               .vertex_attributes = attributes, .vertex_attribute_count = 2,
                               .colors = &(wj_color_attachment){RGBA8_UNORM, .write_mask = 0xf}, .color_count = 1};
    wj_module *modules[] = {read_module(vertex_path), read_module(fragment_path)};
    wj_request fragment = {.struct_size = sizeof fragment, .module = modules[1], .target = WJ_TARGET_GFX1100,
                           .stage = WJ_STAGE_FRAGMENT};
    wj_request vertex = {.struct_size = sizeof vertex, .module = modules[0], .target = WJ_TARGET_GFX1100,
                         .stage = WJ_STAGE_VERTEX, .next_stage = &fragment, .state = &state};
    wj_binary *pipeline;
    check(wj_compile(runtime, &vertex, &pipeline));

    for (int i = 0; i < 2; i++) {
        wj_binary *stage;
        check(wj_binary_stage(pipeline, i == 0 ? WJ_STAGE_VERTEX : WJ_STAGE_FRAGMENT, &stage));
        wj_binary_info info = describe(i == 0 ? "gfx1100, vertex" : "gfx1100, fragment", stage);
        printf("  RSRC1 = 0x%08x, RSRC2 = 0x%08x\n", info.rsrc[0], info.rsrc[1]);
        for (uint32_t n = 0; n < info.register_count; n++)
            printf("  register 0x%x = 0x%08x\n", info.registers[n].address, info.registers[n].value);
        wj_binary_release(stage);
        wj_module_release(modules[i]);
    }
    wj_binary_release(pipeline);
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 4) {
        fprintf(stderr, "usage: embed mandelbrot.spv [triangle.vert.spv triangle.frag.spv]\n");
        return 2;
    }
    wj_runtime *runtime;
    wj_runtime_info settings = {.struct_size = sizeof settings, .flags = WJ_RUNTIME_READ_ENVIRONMENT};
    check(wj_runtime_create(&settings, &runtime));
    wj_module *module = read_module(argv[1]);

    wj_job *job;
    wj_request request = {.struct_size = sizeof request, .module = module, .target = WJ_TARGET_GFX1100};
    check(wj_submit(runtime, &request, WJ_PRIORITY_NORMAL, NULL, NULL, &job));

    wj_target_info host = {.struct_size = sizeof host};
    check(wj_target_query("host", &host));
    request.target = host.target;
    wj_binary *native;
    check(wj_compile(runtime, &request, &native));
    static uint32_t steps[HEIGHT][WIDTH];
    draw(runtime, native, steps);
    int wrong = show(steps);
    printf("%d of %d pixels are right\n", WIDTH * HEIGHT - wrong, WIDTH * HEIGHT);

    // A driver would poll between frames, and wait only once it needs the code.
    printf("the background compile is %s\n", wj_job_poll(job) ? "done" : "still running");
    wj_binary *for_gpu;
    check(wj_job_wait(job, &for_gpu));
    wj_binary_info info = describe("gfx1100", for_gpu);
    printf("COMPUTE_PGM_RSRC1 to 3: 0x%08x 0x%08x 0x%08x\n", info.rsrc[0], info.rsrc[1], info.rsrc[2]);
    if (argc == 4) link_pipeline(runtime, argv[2], argv[3]);

    wj_binary_release(for_gpu);
    wj_binary_release(native);
    wj_job_release(job);
    wj_module_release(module);
    wj_runtime_destroy(runtime);
    return wrong != 0;
}
