#version 450
// With lit.frag, a game's main pass: skinning, a normal map, a list of lights, and a filtered shadow.
layout(binding = 0) uniform Camera { mat4 to_clip, to_shadow; vec4 eye; };
layout(binding = 1) readonly buffer Skeleton { mat4 bones[]; };
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 coordinates;
layout(location = 4) in vec4 joints;
layout(location = 5) in vec4 weights;
layout(location = 0) out Surface { vec3 world, to_eye, normal; vec4 tangent, shadow; vec2 place; } surface;

void main() {
    mat4 pose = mat4(0);
    for (int i = 0; i < 4; i++) pose += bones[int(joints[i]) + 64 * gl_InstanceIndex] * weights[i];
    vec4 world = pose * vec4(position.xyz, 1);
    surface.world = world.xyz;
    surface.to_eye = eye.xyz - world.xyz;
    surface.normal = normalize(mat3(pose) * normal.xyz);
    surface.tangent = vec4(normalize(mat3(pose) * tangent.xyz), tangent.w);
    surface.shadow = to_shadow * world;
    surface.place = coordinates.xy;
    gl_Position = to_clip * world;
}
