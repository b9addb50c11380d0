#version 460
// Source modifiers, clamping, division and a product with two uses.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { vec2 data[]; };
void main() {
    vec2 v = data[gl_GlobalInvocationID.x];
    data[gl_GlobalInvocationID.x] = vec2(clamp(-abs(v.x) / sqrt(v.y), 0, 1), fract(v.x * v.y));
}
