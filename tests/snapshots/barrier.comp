#version 460
// Workgroup memory across a barrier.
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { float data[]; };
shared float staged[128];
void main() {
    staged[gl_LocalInvocationIndex] = data[gl_GlobalInvocationID.x];
    barrier();
    data[gl_GlobalInvocationID.x] = staged[127 - gl_LocalInvocationIndex];
}
