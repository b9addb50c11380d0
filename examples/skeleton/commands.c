// Programs the GPU for a dispatch or a draw. Each line of the output is what a driver would put in GPU memory or in a
// packet, with numbers in hexadecimal:
//
//     memory ADDRESS BYTES      set REGISTER VALUE      dispatch X Y Z      draw VERTICES

#include "skeleton.h"
#include <inttypes.h>

// One stage's registers, by their addresses in bytes.
struct program_registers {
    uint32_t address, rsrc[3], user_data, scratch_address, scratch_size;
};

static const struct program_registers COMPUTE = {0xb830, {0xb848, 0xb84c, 0xb8a0}, 0xb900, 0xb840, 0xb860},
                                      VERTEX = {0xb320, {0xb228, 0xb22c, 0xb204}, 0xb230, 0x286ec, 0x286e8},
                                      FRAGMENT = {0xb020, {0xb028, 0xb02c, 0xb004}, 0xb030, 0x286ec, 0x286e8};
enum { COMPUTE_NUM_THREAD_X = 0xb81c, COMPUTE_DISPATCH_INITIATOR = 0xb800, CS_W32_EN = 1 << 15 };
// Of a Radeon RX 7900 XTX.
enum { SHADER_ENGINES = 6, SCRATCH_WAVES_PER_ENGINE = 32 * 16 };

// What a dispatch or a draw adds to what is bound.
struct call {
    uint32_t groups[3], base_vertex;
};

static uint64_t gpu_allocate(uint64_t bytes) {
    static uint64_t used = 0x1000;
    uint64_t address = (uint64_t)ADDRESS_HIGH << 32 | used;
    used += (bytes + 0x1ff) & ~0xffull;
    require(used <= UINT32_MAX, "out of GPU memory");
    return address;
}

uint64_t gpu_upload(const void *contents, size_t bytes) {
    uint64_t address = gpu_allocate(bytes);
    printf("memory %" PRIx64 " ", address);
    for (size_t i = 0; i < bytes; i++) printf("%02x", ((const uint8_t *)contents)[i]);
    puts("");
    return address;
}

static void set(uint32_t address, uint32_t value) { printf("set %x %x\n", address, value); }

// Into a LO and a HI register, in units of 256 bytes.
static void set_address(uint32_t low_register, uint64_t address) {
    set(low_register, address >> 8);
    set(low_register + 4, address >> 40 & 0xff);
}

static uint32_t scratch_units_per_wave(const wj_binary_info *code) {
    return (code->scratch_bytes * code->subgroup_size + 255) / 256;
}

// The hardware hands each wave its part, so the code needs no register for it.
static void set_scratch(const struct program_registers *program, uint32_t units_per_wave) {
    uint64_t bytes = 256ull * units_per_wave * SCRATCH_WAVES_PER_ENGINE * SHADER_ENGINES;
    if (bytes > 0) set_address(program->scratch_address, gpu_allocate(bytes));
    set(program->scratch_size, SCRATCH_WAVES_PER_ENGINE | units_per_wave << 12);
}

static void put(uint32_t sgprs[MAX_USER_SGPRS], wj_place place, uint32_t value) {
    if (place.kind != WJ_PLACE_NONE) sgprs[place.sgpr] = value;
}

static void set_user_data(uint32_t first, const wj_arguments *arguments, const struct bound *bound, struct call call) {
    uint32_t sgprs[MAX_USER_SGPRS] = {0};
    bool has_table = arguments->set_count > 0 && arguments->sets[arguments->set_count - 1].kind != WJ_PLACE_SGPR;
    uint32_t table = has_table ? gpu_upload(bound->sets, sizeof bound->sets) : 0;
    for (size_t set = 0; set < arguments->set_count; set++)
        put(sgprs, arguments->sets[set], has_table ? table : bound->sets[set]);
    if (arguments->push_constants.kind != WJ_PLACE_NONE)
        put(sgprs, arguments->push_constants, gpu_upload(&bound->pushed, sizeof bound->pushed));
    for (size_t i = 0; i < arguments->inline_push_constant_count; i++) {
        wj_inline_dword inlined = arguments->inline_push_constants[i];
        sgprs[inlined.sgpr] = bound->pushed.constants[inlined.dword];
    }
    if (arguments->group_counts.kind != WJ_PLACE_NONE)
        memcpy(&sgprs[arguments->group_counts.sgpr], call.groups, sizeof call.groups);
    put(sgprs, arguments->vertex_descriptors, bound->vertex_descriptors);
    put(sgprs, arguments->base_vertex, call.base_vertex);
    for (uint32_t sgpr = 0; sgpr < arguments->user_sgprs; sgpr++) set(first + 4 * sgpr, sgprs[sgpr]);
}

// The result's pointers last as long as the whole binary.
static wj_binary_info set_program(const struct program_registers *program, const wj_binary *binary, uint32_t stage) {
    wj_binary *own;
    wj_binary_info code = {.struct_size = sizeof code};
    check(wj_binary_stage(binary, stage, &own));
    check(wj_binary_query(own, &code));
    wj_binary_release(own);
    set_address(program->address, gpu_upload(code.code, code.code_bytes + code.constant_bytes));
    for (int i = 0; i < 3; i++) set(program->rsrc[i], code.rsrc[i]);
    for (uint32_t i = 0; i < code.register_count; i++) set(code.registers[i].address, code.registers[i].value);
    return code;
}

void gpu_dispatch(const struct pipeline *pipeline, const struct bound *bound, const uint32_t groups[3]) {
    wj_binary_info code = set_program(&COMPUTE, pipeline->binary, WJ_STAGE_COMPUTE);
    struct call call = {.groups = {groups[0], groups[1], groups[2]}};
    set_user_data(COMPUTE.user_data, &pipeline->registers[0].arguments, bound, call);
    set_scratch(&COMPUTE, scratch_units_per_wave(&code));
    for (int axis = 0; axis < 3; axis++) set(COMPUTE_NUM_THREAD_X + 4 * axis, code.workgroup_size[axis]);
    set(COMPUTE_DISPATCH_INITIATOR, 1 | (code.subgroup_size == 32 ? CS_W32_EN : 0));
    printf("dispatch %x %x %x\n", groups[0], groups[1], groups[2]);
}

// The queue's preamble has set up the attribute ring, and the table that leads to it.
void gpu_draw(const wj_binary *binary, const struct registers *vertex, const struct registers *fragment,
              const struct bound *bound, uint32_t first_vertex, uint32_t vertices) {
    wj_binary_info first = set_program(&VERTEX, binary, WJ_STAGE_VERTEX);
    wj_binary_info second = set_program(&FRAGMENT, binary, WJ_STAGE_FRAGMENT);
    set_user_data(VERTEX.user_data, &vertex->arguments, bound, (struct call){.base_vertex = first_vertex});
    set_user_data(FRAGMENT.user_data, &fragment->arguments, bound, (struct call){0});
    uint32_t units[] = {scratch_units_per_wave(&first), scratch_units_per_wave(&second)};
    set_scratch(&VERTEX, units[units[1] > units[0]]);
    printf("draw %x\n", vertices);
}
