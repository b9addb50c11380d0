#version 460
// Division by a constant, bytes, and 64-bit arithmetic.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint8_t bytes[]; };
layout(binding = 1) buffer Out { uint64_t sums[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    sums[i] += uint64_t(bytes[i / 7]) << (i & 63);
}
