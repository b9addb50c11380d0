// Rounds of butterflies through workgroup memory, written out in full as FFT generators do.
#version 450

layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float angle; };
layout(binding = 0) buffer Data { vec2 values[]; };
shared vec2 exchange[512];

#define TIMES(a, b) vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)
#define BUTTERFLY(a, b) t = TIMES(b, w); b = a - t; a += t; w = TIMES(w, turn);
#define EACH(DO, n) DO(0, v0, n) DO(1, v1, n) DO(2, v2, n) DO(3, v3, n) DO(4, v4, n) DO(5, v5, n) DO(6, v6, n) DO(7, v7, n)
#define LOAD(i, v, n) vec2 v = values[base + i * 64];
#define STORE(i, v, n) values[base + i * 64] = v;
#define PUT(i, v, n) exchange[(lane * 8 + i + (n)) % 512] = v;
#define GET(i, v, n) v = exchange[lane + i * 64];
#define ROUND(n) \
    w = turn = vec2(cos(angle * (lane + (n))), sin(angle * (lane + (n)))); \
    BUTTERFLY(v0, v4) BUTTERFLY(v1, v5) BUTTERFLY(v2, v6) BUTTERFLY(v3, v7) \
    BUTTERFLY(v0, v2) BUTTERFLY(v1, v3) BUTTERFLY(v4, v6) BUTTERFLY(v5, v7) \
    BUTTERFLY(v0, v1) BUTTERFLY(v2, v3) BUTTERFLY(v4, v5) BUTTERFLY(v6, v7) \
    barrier(); EACH(PUT, n) barrier(); EACH(GET, n)
#define FOUR_ROUNDS(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)

void main() {
    uint lane = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * 512 + lane;
    vec2 t, w, turn;
    EACH(LOAD, 0)
    FOUR_ROUNDS(0) FOUR_ROUNDS(4) FOUR_ROUNDS(8) FOUR_ROUNDS(12) FOUR_ROUNDS(16) FOUR_ROUNDS(20)
    EACH(STORE, 0)
}
