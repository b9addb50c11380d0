#version 450
layout(local_size_x = 32) in;
layout(constant_id = 3) const uint FACTOR = 1;
layout(binding = 0) buffer Out { float values[]; };

void main() {
    float one = 1, small = 1e-30, zero = 0;
    for (uint i = 0; i < FACTOR; i++) values[gl_GlobalInvocationID.x + i] = one / 3;
    values[64] = small * 1e-10;
    values[65] = one / zero;
}
