#version 460
// Implicit levels among demotes, kills, stores and a loop over a subgroup's distinct values.
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(location = 0) in vec4 place;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) buffer Counts { uint counts[]; };
layout(binding = 2) uniform sampler2DShadow shadow;
layout(binding = 3) uniform samplerCubeArray probes;
layout(binding = 4) uniform sampler2D materials[4];
layout(binding = 5) uniform sampler2DMS history;
layout(binding = 6, input_attachment_index = 0) uniform subpassInput before;
layout(binding = 7, rgba8) uniform writeonly image2D copy;
void main() {
    color = texture(heights, place.xy, place.z) + subpassLoad(before) + texelFetch(history, ivec2(place.xy), 2);
    if (color.a < 0.5) demote;
    imageStore(copy, ivec2(gl_FragCoord.xy), color);
    color += texture(probes, color) * textureProj(shadow, place) + textureQueryLod(heights, color.xy).y;
    color += texture(materials[nonuniformEXT(int(place.w) & 3)], fwidth(color.xy));
    for (uint light = counts[int(place.x)]; !helperInvocationEXT() && light < 100;) {
        uint first = subgroupMin(light);
        if (light == first) light += atomicAdd(counts[first], 1) + 1;
        color += textureGrad(heights, place.xy, color.xy, color.zw);
        if (color.r > 9) discard;
    }
}
