#version 450
// Invocations that a condition picks load one element each and store another, at computed indices.
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

#ifndef ELEMENT
#define ELEMENT uint
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint INDEX = 0;
layout(constant_id = 2) const uint CONDITION = 0;
layout(constant_id = 3) const bool THROUGH_SHARED = false;

layout(binding = 0, scalar) readonly buffer Source { ELEMENT source[]; };
layout(binding = 1, scalar) buffer Gathered { ELEMENT gathered[]; };
layout(binding = 2, scalar) buffer Scattered { ELEMENT scattered[]; };
layout(push_constant) uniform Arguments { uint start; uint divisor; };

const uint SHARED = 1024;
shared ELEMENT tile[SHARED];

uint index(uint id) {
    switch (INDEX) {
    case 0: return start + id;
    case 1: return id - 3;
    case 2: return start;
    case 3: return 2 * id + start;
    case 4: return 100 - id;
    case 5: return id / 4 * 9 + id % 4;
    case 6: return (start + id) / 2;
    case 7: return (start + 8 * id) / 32 * 5 + id % 4;
    case 8: return uint(clamp(int(id) - 2, 0, 40));
    case 9: return id / divisor * 20 + id % divisor;
    case 10: return id * divisor;
    case 11: return id ^ 1;
    case 12: return (id - 4) / 4;
    case 13: return (start + id) % 8 + (start + id) / 8 * 11;
    case 14: return ((start + id) & ~3u) * 2 + id % 4;
    case 15: return (start + id) % 64;
    case 16: return start + id / 4 * 3;
    case 17: return start + id % 16 / 6 + id / 16 * 7;
    case 18: return start + id % 4 * 5 + id / 4;
    case 19: return start + id / 4 * (divisor + 4) + id % 4;
    case 20: return start + id / 2 * (divisor + 4) + id % 4;
    default: return id * id % 101;
    }
}

bool is_picked(uint id) {
    switch (CONDITION) {
    case 0: return true;
    case 1: return id >= 4;
    case 2: return id % 3 == 1 && id > 3;
    default: return id >= 4 && id < start + 18;
    }
}

void main() {
    uint id = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
    // With a loop, avx512 too runs waves in pairs.
    uint sum = 0;
    for (uint i = 0; i < divisor; i++) sum += i;
    if (sum == ~0u) return;
    if (THROUGH_SHARED) {
        for (uint at = lane; at < SHARED; at += gl_WorkGroupSize.x) tile[at] = source[at];
        barrier();
        if (is_picked(id)) gathered[id] = tile[index(id)];
        barrier();
        if (is_picked(id)) tile[index(id)] = source[index(id) + 1];
        barrier();
        for (uint at = lane; at < SHARED; at += gl_WorkGroupSize.x) scattered[at] = tile[at];
    } else if (is_picked(id)) {
        gathered[id] = source[index(id)];
        scattered[index(id)] = source[index(id) + 1];
    }
}
