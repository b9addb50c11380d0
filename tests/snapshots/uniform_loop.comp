#version 460
// A loop and a branch that stay scalar; the branch is unswitched.
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint count; uint mode; };
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint sum = gl_LocalInvocationIndex;
    for (uint i = 0; i < count; i++) {
        if (mode == 0) sum = sum * 3 + data[i]; else data[sum & 63] = i;
    }
    data[gl_GlobalInvocationID.x] = sum;
}
