#version 460
// A texture and a buffer in the vertex stage.
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 place;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) buffer Counts { uint counts[]; };
void main() {
    place = position + textureLod(heights, position.xy, 1);
    if (place.z > 0) atomicAdd(counts[0], 1);
    gl_Position = place;
}
