#version 460
// Straight-line code: consecutive loads, a fused multiply-add and a bounds check.
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint count; float scale; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) y[i] += scale * x[i];
}
