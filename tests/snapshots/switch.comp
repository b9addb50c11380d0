#version 460
// A divergent switch with fall-through.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint value = data[gl_GlobalInvocationID.x];
    switch (value & 7) {
    case 0: value = data[value];
    case 1: value += 5; break;
    case 4: data[value] = 0; break;
    default: value = ~value;
    }
    data[gl_GlobalInvocationID.x] = value;
}
