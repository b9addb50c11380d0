// A tiled matrix product with 4-bit weights, a bias and an activation: the usual fare of inference programs.
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const uint ACTIVATION = 2;
layout(push_constant) uniform Push { uint rows, columns, depth, batch_stride; float alpha; };

struct Block { float scale; uint nibbles[4]; };
layout(binding = 0) readonly buffer Weights { Block weights[]; };
layout(binding = 1) readonly buffer Inputs { vec4 inputs[]; };
layout(binding = 2) readonly buffer Biases { float biases[]; };
layout(binding = 3) writeonly buffer Outputs { float outputs[]; };

const uint TILE = 32, EACH = 4;
shared float weight_tile[TILE][TILE + 1];
shared float input_tile[TILE][TILE + 1];

float activate(float x) {
    switch (ACTIVATION) {
    case 1: return max(x, alpha * x);
    case 2: return 0.5 * x * (1 + tanh(0.79788456 * (x + 0.044715 * x * x * x)));
    case 3: return x / (1 + exp(-x));
    default: return x;
    }
}

void load_weights(uint row, uint k, uint tile_row, uint part) {
    for (uint word = 2 * part; word < 2 * part + 2; word++) {
        uint block = row * (depth / TILE) + k / TILE;
        float scale = row < rows ? weights[block].scale : 0;
        uint nibbles = row < rows ? weights[block].nibbles[word] : 0;
        for (uint i = 0; i < 8; i++) {
            weight_tile[tile_row][word * 8 + i] = scale * (float(nibbles >> 4 * i & 15) - 8);
        }
    }
}

void load_inputs(uint column, uint k, uint tile_row, uint part) {
    for (uint quad = 4 * part; quad < 4 * part + 4; quad++) {
        uint index = (gl_WorkGroupID.z * batch_stride + column * depth + k) / 4 + quad;
        vec4 values = column < columns ? inputs[index] : vec4(0);
        for (uint i = 0; i < 4; i++) {
            input_tile[tile_row][quad * 4 + i] = values[i];
        }
    }
}

void main() {
    uvec2 corner = gl_WorkGroupID.xy * TILE, own = gl_LocalInvocationID.xy * EACH;
    uint tile_row = gl_LocalInvocationIndex / 2, part = gl_LocalInvocationIndex % 2;
    float sums[EACH * EACH];
    for (uint i = 0; i < EACH * EACH; i++) {
        sums[i] = 0;
    }
    for (uint k = 0; k < depth; k += TILE) {
        load_weights(corner.x + tile_row, k, tile_row, part);
        load_inputs(corner.y + tile_row, k, tile_row, part);
        barrier();
        for (uint step = 0; step < TILE; step++) {
            for (uint i = 0; i < EACH * EACH; i++) {
                sums[i] = fma(weight_tile[own.x + i % EACH][step], input_tile[own.y + i / EACH][step], sums[i]);
            }
        }
        barrier();
    }
    for (uint i = 0; i < EACH * EACH; i++) {
        uvec2 at = corner + own + uvec2(i % EACH, i / EACH);
        if (at.x < rows && at.y < columns) {
            outputs[(gl_WorkGroupID.z * columns + at.y) * rows + at.x] = activate(sums[i] + biases[at.x]);
        }
    }
}
