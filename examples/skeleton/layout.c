// The driver's own descriptor layout. wavejit only needs to be told where everything is.

#include "skeleton.h"

// A sampled image is followed by its FMASK, and a combined one then by its sampler.
enum { SAMPLED_BYTES = 64, COMBINED_BYTES = 96 };

static uint32_t descriptor_bytes(uint32_t type) {
    switch (type) {
    case COMBINED_IMAGE_SAMPLER: return COMBINED_BYTES;
    case STORAGE_IMAGE: return WJ_IMAGE_DESCRIPTOR_BYTES;
    case INLINE_UNIFORM_BLOCK: return 1;
    case SAMPLER:
    case UNIFORM_TEXEL_BUFFER ... STORAGE_BUFFER_DYNAMIC: return WJ_BUFFER_DESCRIPTOR_BYTES;
    default: return SAMPLED_BYTES;  // Which is also enough for a mutable descriptor.
    }
}

static uint32_t binding_kind(uint32_t type) {
    if (type == UNIFORM_BUFFER_DYNAMIC || type == STORAGE_BUFFER_DYNAMIC) return WJ_BINDING_DYNAMIC_BUFFER;
    return type == INLINE_UNIFORM_BLOCK ? WJ_BINDING_INLINE_BYTES : WJ_BINDING_DESCRIPTORS;
}

// A sampler can go into the code if all of the binding's elements have it.
static bool has_one_sampler(const wj_binding_details *details, uint32_t descriptor[4]) {
    for (size_t i = 0; i < details->immutable_sampler_count; i++) {
        uint32_t own[4];
        if (wj_write_sampler_descriptor(details->immutable_samplers[i], own) != WJ_OK) return false;
        if (i > 0 && memcmp(own, descriptor, sizeof own) != 0) return false;
        memcpy(descriptor, own, sizeof own);
    }
    return details->immutable_sampler_count > 0;
}

static int compare_bindings(const void *left, const void *right) {
    const wj_binding *a = left, *b = right;
    if (a->set != b->set) return a->set > b->set ? 1 : -1;
    return (a->binding > b->binding) - (a->binding < b->binding);
}

static void place_bindings(struct layout *layout, bool has_independent_sets) {
    uint32_t set_end = 0, dynamic_end = 0;
    qsort(layout->bindings, layout->binding_count, sizeof(wj_binding), compare_bindings);
    for (size_t i = 0; i < layout->binding_count; i++) {
        wj_binding *binding = &layout->bindings[i];
        if (i == 0 || binding->set != binding[-1].set) {
            set_end = 0;
            // A library sees only some of the sets, so no offset may depend on the others.
            if (has_independent_sets) dynamic_end = binding->set * WJ_INDEPENDENT_DYNAMIC_BYTES;
        }
        uint32_t *end = binding->kind == WJ_BINDING_DYNAMIC_BUFFER ? &dynamic_end : &set_end;
        binding->offset = *end;
        *end += (binding->count * binding->stride + 15) & ~15u;
    }
}

struct layout layout_create(const wj_recorded_pipeline *info) {
    struct layout layout = {.bindings = zeros(info->binding_count, sizeof(wj_binding)),
                            .samplers = zeros(info->binding_count, sizeof(wj_immutable_sampler))};
    for (size_t i = 0; i < info->binding_count; i++) {
        wj_vk_binding given = info->bindings[i];
        uint32_t type = given.descriptor_type;
        layout.bindings[layout.binding_count++] = (wj_binding){
            .set = given.set, .binding = given.binding, .kind = binding_kind(type), .count = given.count,
            .stride = descriptor_bytes(type), .sampler_offset = type == COMBINED_IMAGE_SAMPLER ? SAMPLED_BYTES : 0};
        wj_immutable_sampler sampler = {.set = given.set, .binding = given.binding};
        if (type <= COMBINED_IMAGE_SAMPLER && has_one_sampler(&info->binding_details[i], sampler.descriptor))
            layout.samplers[layout.sampler_count++] = sampler;
    }
    place_bindings(&layout, info->layout_flags & INDEPENDENT_SETS);
    return layout;
}

const wj_binding *layout_find(const struct layout *layout, uint32_t set, uint32_t binding) {
    wj_binding wanted = {.set = set, .binding = binding};
    return bsearch(&wanted, layout->bindings, layout->binding_count, sizeof wanted, compare_bindings);
}

void layout_destroy(struct layout *layout) {
    free(layout->bindings);
    free(layout->samplers);
}
