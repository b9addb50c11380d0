// Gives a stage user SGPRs for just what it uses, as RADV does. Reflection says what that is.

#include "skeleton.h"

// SPIR-V's numbers.
enum { NUM_WORKGROUPS = 24, DRAW_INDEX = 4426, VIEW_INDEX = 4440 };
enum { MAX_COMPUTE_USER_SGPRS = 16, RING_TABLE_SGPRS = 2 };

struct needs {
    const wj_recorded_stage *stage;
    const struct layout *layout;
    // A bit for each.
    uint32_t sets;
    uint64_t push_dwords;
    bool push_pointer, group_counts, draw_index, view_index;
};

static void note_needs(void *user, const wj_entry_point *entry) {
    struct needs *needs = user;
    if (entry->stage != stage_of(needs->stage->vk_stage) || strcmp(entry->name, needs->stage->entry) != 0) return;
    needs->push_dwords = entry->push_constant_dwords;
    needs->push_pointer = entry->push_constants_indexed;
    for (size_t i = 0; i < entry->binding_count; i++) {
        const wj_binding *binding = layout_find(needs->layout, entry->bindings[i].set, entry->bindings[i].binding);
        if (!entry->bindings[i].used || !binding || binding->set >= WJ_MAX_LAYOUT_SETS) continue;
        if (binding->kind == WJ_BINDING_DYNAMIC_BUFFER) needs->push_pointer = true;
        else needs->sets |= 1u << binding->set;
    }
    for (size_t i = 0; i < entry->built_in_count; i++) {
        needs->group_counts |= entry->built_ins[i] == NUM_WORKGROUPS;
        needs->draw_index |= entry->built_ins[i] == DRAW_INDEX;
        needs->view_index |= entry->built_ins[i] == VIEW_INDEX;
    }
}

static wj_place take(wj_arguments *arguments, uint32_t kind, uint32_t sgprs) {
    arguments->user_sgprs += sgprs;
    return (wj_place){.kind = kind, .sgpr = arguments->user_sgprs - sgprs};
}

// One pointer for each set, or else one to a table of them. A register stays free for the push constants' pointer.
static void place_sets(struct registers *registers, uint32_t sets, uint32_t limit) {
    wj_arguments *arguments = &registers->arguments;
    bool fit = arguments->user_sgprs + __builtin_popcount(sets) < limit;
    wj_place table = take(arguments, WJ_PLACE_BEHIND_NARROW_POINTER, !fit);
    for (uint32_t set = 0; set < WJ_MAX_LAYOUT_SETS; set++, table.offset += 4) {
        if (!(sets >> set & 1)) continue;
        registers->sets[set] = fit ? take(arguments, WJ_PLACE_SGPR, 1) : table;
        arguments->set_count = set + 1;
    }
}

static void place_push_constants(struct registers *registers, const struct needs *needs, uint32_t limit) {
    wj_arguments *arguments = &registers->arguments;
    uint32_t wanted = __builtin_popcountll(needs->push_dwords);
    if (needs->push_pointer || wanted > MAX_INLINE_DWORDS || arguments->user_sgprs + wanted > limit) {
        arguments->dynamic_descriptors = arguments->push_constants = take(arguments, WJ_PLACE_BEHIND_NARROW_POINTER, 1);
        arguments->dynamic_descriptors.offset = WJ_PUSH_CONSTANT_BYTES;
    }
    size_t *count = &arguments->inline_push_constant_count;
    for (uint32_t dword = 0; dword < 64 && *count < MAX_INLINE_DWORDS && arguments->user_sgprs < limit; dword++)
        if (needs->push_dwords >> dword & 1)
            registers->inlined[(*count)++] = (wj_inline_dword){dword, arguments->user_sgprs++};
}

// Every vertex shader starts with these, so that one prolog serves them all.
wj_arguments registers_for_fetching(void) {
    wj_arguments arguments = {.struct_size = sizeof arguments, .address_high = ADDRESS_HIGH};
    arguments.vertex_descriptors = take(&arguments, WJ_PLACE_BEHIND_NARROW_POINTER, 1);
    arguments.base_vertex = take(&arguments, WJ_PLACE_SGPR, 1);
    arguments.first_instance = take(&arguments, WJ_PLACE_SGPR, 1);
    return arguments;
}

wj_status registers_assign(struct registers *registers, const wj_recorded_pipeline *info,
                           const wj_recorded_stage *stage, const struct layout *layout) {
    struct needs needs = {.stage = stage, .layout = layout};
    wj_status status =
        wj_reflect(stage->module, stage->specialization, stage->specialization_count, note_needs, &needs);
    if (status != WJ_OK) return status;

    wj_arguments *arguments = &registers->arguments;
    wj_arguments after_ring_table = {sizeof *arguments, .user_sgprs = RING_TABLE_SGPRS, .address_high = ADDRESS_HIGH};
    *arguments = stage->vk_stage == STAGE_VERTEX ? registers_for_fetching() : after_ring_table;
    arguments->sets = registers->sets, arguments->set_address_bytes = 4;
    arguments->inline_push_constants = registers->inlined;
    if (needs.draw_index) arguments->draw_index = take(arguments, WJ_PLACE_SGPR, 1);
    // With several views, the code needs the index to choose its layer.
    bool view_index = needs.view_index || (info->state && info->state->view_mask != 0);
    uint32_t limit = stage->vk_stage == STAGE_COMPUTE ? MAX_COMPUTE_USER_SGPRS : MAX_USER_SGPRS;
    limit -= 3 * needs.group_counts + view_index;
    place_sets(registers, needs.sets, limit);
    place_push_constants(registers, &needs, limit);
    if (needs.group_counts) arguments->group_counts = take(arguments, WJ_PLACE_SGPR, 3);
    if (view_index) arguments->view_index = take(arguments, WJ_PLACE_SGPR, 1);
    return WJ_OK;
}
