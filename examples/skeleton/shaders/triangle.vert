#version 460
layout(push_constant) uniform Push { vec2 shift; };
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 shade;

void main() {
    gl_Position = vec4(position + shift, 0, 1);
    shade = color;
}
