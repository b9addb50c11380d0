#version 460
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { vec2 shift; uint scale; };
layout(binding = 0) uniform usampler2D steps;
layout(binding = 1) buffer Out { uint results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint step = textureLod(steps, vec2((i + 0.5) / 4, 0), 0).x;
    results[i] = step + i * scale + gl_NumWorkGroups.x;
}
