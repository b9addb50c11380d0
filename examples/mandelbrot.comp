// Counts the steps that each point of the Mandelbrot set takes to escape.
// Neighbouring lanes leave the loop at different times, so control flow diverges all the way.
#version 450

layout(local_size_x = 16, local_size_y = 4) in;

layout(push_constant) uniform View {
    vec2 corner;
    uvec2 size;
    float pixel;
    uint max_steps;
};

layout(binding = 0) writeonly buffer Picture {
    uint steps[];
};

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x >= size.x || at.y >= size.y) {
        return;
    }
    // `precise` forbids fused operations, so the host can expect the very same counts.
    precise vec2 c = corner + vec2(at) * pixel;
    precise vec2 z = vec2(0);
    uint count = 0;
    for (; count < max_steps; count++) {
        precise vec2 square = z * z;
        precise float length_squared = square.x + square.y;
        if (length_squared > 4) {
            break;
        }
        z = vec2(square.x - square.y, 2 * z.x * z.y) + c;
    }
    steps[at.y * size.x + at.x] = count;
}
