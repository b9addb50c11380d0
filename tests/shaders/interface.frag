#version 460
// Every kind of input and interpolation, and of output.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in Block { centroid vec3 normal; flat uint material; noperspective vec2 screen; } block;
layout(location = 3) in vec2 layers[3];
layout(location = 6, component = 1) sample in float16_t shade;
layout(location = 7) flat in double weight;
layout(location = 0) out vec4 color;
layout(location = 2) out uvec2 ids[2];
void main() {
    vec2 moved = interpolateAtOffset(layers[0], block.screen) + interpolateAtSample(layers[1], gl_SampleID ^ 1);
    color = vec4(gl_FrontFacing ? block.normal : -block.normal, float(shade) * float(weight));
    color.xy += moved + layers[block.material % 3] + gl_PointCoord + gl_SamplePosition;
    ids = uvec2[](uvec2(gl_PrimitiveID, gl_Layer), uvec2(gl_ViewportIndex, gl_HelperInvocation));
    gl_FragDepth = gl_FragCoord.z * gl_FragCoord.w + gl_ClipDistance[1];
    gl_SampleMask[0] = gl_SampleMaskIn[0] >> 1;
}
