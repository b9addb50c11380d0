#version 460

// reference.rs does the same on the host.
const vec3 TO_LIGHT = vec3(-0.48, 0.6, 0.64);
const vec3 HALFWAY = normalize(TO_LIGHT + vec3(0, 0, 1));

layout(binding = 0) uniform sampler2D paint;

layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 facing = normalize(normal);
    float diffuse = 0.2 + 0.8 * max(dot(facing, TO_LIGHT), 0);
    float shine = 0.6 * pow(max(dot(facing, HALFWAY), 0), 40);
    color = vec4(texture(paint, uv).rgb * diffuse + shine, 1);
}
