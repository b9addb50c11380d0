#version 460
#extension GL_EXT_ray_query : require
layout(binding = 1) buffer Out { uint results[]; };

// wavejit leaves ray queries to another compiler.
void main() {
    rayQueryEXT query;
    results[0] = uint(rayQueryProceedEXT(query));
}
