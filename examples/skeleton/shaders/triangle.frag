#version 460
layout(set = 9, binding = 0) uniform Material { vec4 tint; };
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 pixel;

void main() {
    pixel = shade * tint;
}
