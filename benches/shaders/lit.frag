#version 450
struct Light { vec3 place; float reach; vec3 color; uint casts_shadow; };
layout(set = 1, binding = 0) readonly buffer Lights { uint light_count; Light lights[]; };
layout(set = 1, binding = 1) uniform sampler2D albedo_map;
layout(set = 1, binding = 2) uniform sampler2D normal_map;
layout(set = 1, binding = 3) uniform sampler2D material_map;
layout(set = 1, binding = 4) uniform samplerCube sky;
layout(set = 1, binding = 5) uniform sampler2DShadow shadow_map;
layout(location = 0) in Surface { vec3 world, to_eye, normal; vec4 tangent, shadow; vec2 place; } surface;
layout(location = 0) out vec4 pixel;

const float PI = 3.14159265;

float lit_share() {
    vec3 at = surface.shadow.xyz / surface.shadow.w;
    vec2 texel = 1.0 / textureSize(shadow_map, 0);
    float sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += textureLod(shadow_map, vec3(at.xy + vec2(x, y) * texel, at.z), 0);
    return sum / 9;
}

vec3 reflected(vec3 normal, vec3 to_eye, vec3 to_light, vec3 diffuse, vec3 specular, float roughness) {
    vec3 halfway = normalize(to_eye + to_light);
    float facing = max(dot(normal, to_light), 0), spread = pow(roughness, 4);
    float peak = pow(max(dot(normal, halfway), 0), 2) * (spread - 1) + 1;
    float masking = 0.5 / max(mix(2 * facing * dot(normal, to_eye), facing + dot(normal, to_eye), roughness), 1e-4);
    vec3 fresnel = mix(specular, vec3(1), pow(1 - max(dot(halfway, to_eye), 0), 5));
    return (diffuse + fresnel * masking * spread / (peak * peak)) * facing / PI;
}

void main() {
    vec4 albedo = texture(albedo_map, surface.place);
    vec2 material = texture(material_map, surface.place).rg;
    vec3 bump = texture(normal_map, surface.place).xyz * 2 - 1;
    if (albedo.a < 0.1) discard;

    vec3 across = cross(surface.normal, surface.tangent.xyz) * surface.tangent.w;
    vec3 normal = normalize(mat3(surface.tangent.xyz, across, surface.normal) * bump), to_eye = normalize(surface.to_eye);
    vec3 diffuse = albedo.rgb * (1 - material.r), specular = mix(vec3(0.04), albedo.rgb, material.r);
    vec3 color = specular * textureLod(sky, reflect(-to_eye, normal), 8 * material.g).rgb;
    for (uint i = 0; i < light_count; i++) {
        vec3 to_light = lights[i].place - surface.world;
        float strength = 1 - length(to_light) / lights[i].reach;
        if (strength <= 0) continue;
        if (lights[i].casts_shadow != 0) strength *= lit_share();
        color += lights[i].color * strength * reflected(normal, to_eye, normalize(to_light), diffuse, specular, material.g);
    }
    pixel = vec4(color / (1 + color), albedo.a);
}
