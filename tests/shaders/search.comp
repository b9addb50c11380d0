#version 450
// Probes a hash table. The loop selects on the condition that ends it.
layout(local_size_x = 64) in;

layout(push_constant) uniform Push { uint slots; };
layout(binding = 0) readonly buffer Table { uint table[]; };
layout(binding = 1) writeonly buffer Found { uvec2 found[]; };

void main() {
    uint slot = gl_GlobalInvocationID.x * 2654435761u & (slots - 1), probes = 0;
    for (;;) {
        bool is_free = table[slot] % 8 == 0;
        slot = is_free ? slot : (slot + 1) & (slots - 1);
        probes = is_free ? probes : probes + 1;
        if (is_free) {
            break;
        }
    }
    found[gl_GlobalInvocationID.x] = uvec2(slot, probes);
}
