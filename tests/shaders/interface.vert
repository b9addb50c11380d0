#version 460
// Every kind of output, and the built-ins of a draw.
#extension GL_ARB_shader_viewport_layer_array : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in vec4 position;
layout(location = 1) in uvec4 indices;
layout(location = 2) in mat2 rotation;
layout(location = 0) out Block { vec3 normal; flat uint material; noperspective vec2 screen; } block;
layout(location = 3) out vec2 layers[3];
layout(location = 6, component = 1) out float16_t shade;
layout(location = 7) flat out double weight;
layout(binding = 0) uniform Bones { mat4 bones[16]; };
out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; float gl_CullDistance[1]; };
void main() {
    gl_Position = bones[indices.x & 15] * position;
    gl_PointSize = position.w;
    gl_ClipDistance = float[](position.x, -position.y);
    gl_CullDistance[0] = position.z;
    gl_Layer = gl_InstanceIndex - gl_BaseInstance;
    gl_ViewportIndex = gl_DrawID & 3;
    block.normal = normalize(position.xyz);
    block.material = indices.y + gl_BaseVertex;
    block.screen = rotation * position.xy;
    layers = vec2[](position.xy, position.zw, vec2(0));
    layers[gl_VertexIndex % 3] += 1;
    shade = float16_t(position.x);
    weight = position.y;
}
