#version 450
// The largest workgroup there is, with barriers in a loop.
layout(local_size_x = 16, local_size_y = 8, local_size_z = 8) in;

layout(binding = 0) buffer Values { uint values[]; };

shared uint sums[1024];

void main() {
    uvec3 id = gl_LocalInvocationID;
    uint lane = (id.z * 8 + id.y) * 16 + id.x;
    uint at = gl_WorkGroupID.x * 1024 + gl_LocalInvocationIndex;
    sums[lane] = values[at];
    for (uint step = 1; step < 1024; step *= 2) {
        barrier();
        uint earlier = lane >= step ? sums[lane - step] : 0;
        barrier();
        sums[lane] += earlier;
    }
    values[at] = sums[lane];
}
