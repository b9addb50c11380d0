#version 460
// A ballot and a reduction.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint value = data[gl_GlobalInvocationID.x];
    data[gl_GlobalInvocationID.x] = subgroupAdd(value) + subgroupBallotExclusiveBitCount(subgroupBallot(value > 7));
}
