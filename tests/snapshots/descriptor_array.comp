#version 460
// A descriptor that differs between lanes.
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) readonly buffer Item { uint value; } items[4];
void main() {
    data[gl_GlobalInvocationID.x] = items[nonuniformEXT(gl_LocalInvocationIndex & 3)].value;
}
