// One multiply and add for each element.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint FIRST = 0;
layout(push_constant) uniform Push { float scale; uint count; };
layout(binding = 0) buffer Data { float values[]; };

void main() {
    uint i = FIRST + gl_GlobalInvocationID.x;
    if (i < count) {
        values[i] = values[i] * scale + 1;
    }
}
