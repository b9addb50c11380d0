#version 460
// A loop that lanes leave at different times, by a break or by a return.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint node = gl_GlobalInvocationID.x, steps = 0;
    for (;; steps++) {
        node = data[node];
        if (node == 0) break;
        if (node > 1000) return;
    }
    data[gl_GlobalInvocationID.x] = steps;
}
