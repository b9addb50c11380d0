#version 460
// A private array and a constant table, both with dynamic indices.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
const uint PRIMES[8] = uint[](2, 3, 5, 7, 11, 13, 17, 19);
void main() {
    uint value = data[gl_GlobalInvocationID.x], counts[4] = uint[](0, 1, 2, value);
    counts[value & 3] = PRIMES[value >> 29];
    data[gl_GlobalInvocationID.x] = counts[gl_LocalInvocationIndex & 3];
}
