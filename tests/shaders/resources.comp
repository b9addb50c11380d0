#version 450
// Reads one value through each kind of argument that a layout can place.
layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Push { uint first; uint unused; uint third; uint table[8]; } push;
layout(set = 0, binding = 1) writeonly buffer Results { uint results[]; };
layout(set = 0, binding = 4) readonly buffer Array { uint values[]; } array[3];
layout(set = 2, binding = 0) uniform Inline { uvec4 values[2]; } inlined;
layout(set = 2, binding = 1) readonly buffer Dynamic { uint values[]; } dynamic[2];

void main() {
    uint lane = gl_LocalInvocationIndex;
    uvec3 counts = gl_NumWorkGroups;
    uint group = (gl_WorkGroupID.z * counts.y + gl_WorkGroupID.y) * counts.x + gl_WorkGroupID.x;
    uint at = (group * 64 + lane) * 6;
    results[at] = push.first - push.third;
    results[at + 1] = push.table[lane % 8] + push.table[group % 8];
    results[at + 2] = array[group % 3].values[lane];
    results[at + 3] = inlined.values[lane % 2].z + inlined.values[1].x;
    results[at + 4] = dynamic[1].values[lane];
    results[at + 5] = counts.x * 100 + counts.y * 10 + counts.z;
}
