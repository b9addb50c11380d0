#version 460
// An atomic whose result is used, and one whose result is not.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint next; uint slots[]; };
void main() {
    atomicMax(slots[atomicAdd(next, 1)], gl_GlobalInvocationID.x);
}
