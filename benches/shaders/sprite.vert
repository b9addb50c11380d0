#version 450
// With sprite.frag, the least that a user interface draws with.
layout(push_constant) uniform Screen { vec2 scale, shift; };
layout(location = 0) in vec4 corner;
layout(location = 1) in vec4 color;
layout(location = 0) out vec2 place;
layout(location = 1) out vec4 tint;

void main() {
    gl_Position = vec4(corner.xy * scale + shift, 0, 1);
    place = corner.zw;
    tint = color;
}
