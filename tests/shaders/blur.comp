#version 450
// A row blur whose loop tests a setting that never changes.
layout(local_size_x = 64) in;

layout(push_constant) uniform Push { int width, radius; bool wraps; };
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Blurred { float blurred[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x);
    float sum = 0;
    for (int offset = -radius; offset <= radius; offset++) {
        float weight = float(radius + 1 - abs(offset));
        if (wraps) {
            sum += weight * source[(x + offset) & (width - 1)];
        } else {
            sum += weight * source[clamp(x + offset, 0, width - 1)];
        }
    }
    blurred[x] = sum / float((radius + 1) * (radius + 1));
}
