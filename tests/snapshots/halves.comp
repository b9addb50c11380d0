#version 460
// Pairs of 16-bit floats.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { f16vec4 data[]; };
void main() {
    f16vec4 v = data[gl_GlobalInvocationID.x];
    data[gl_GlobalInvocationID.x] = max(v * v.wzyx + 1.0hf, 0.0hf);
}
