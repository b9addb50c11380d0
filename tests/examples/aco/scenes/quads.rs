//! Derivatives, helper lanes, and the ways to kill.

use crate::scene::{PLAIN, Place, Scene};

/// The centre of the first pixel of a quad, along one axis.
fn quad_start(at: f32) -> f32 {
    (at / 2.0).floor() * 2.0 + 0.5
}

fn is_on_a_black_square(p: Place) -> bool {
    (p.x + p.y) % 2.0 == 0.0
}

pub const SCENES: &[Scene] = &[
    Scene {
        name: "derivatives",
        fragment: "void main() {
                float f = gl_FragCoord.x * uv.y * SIZE.y;
                result = vec4(dFdxFine(f), dFdyFine(f), dFdxCoarse(f), dFdyCoarse(f));
            }",
        expected: |p| vec![p.y, p.x, quad_start(p.y), quad_start(p.x)],
        ..PLAIN
    },
    Scene {
        name: "derivatives in a loop",
        fragment: "layout(push_constant) uniform Push { float one, two, three; };
            void main() {
                result = vec4(0);
                for (float i = one; i <= three; i++)
                    result += vec4(fwidth(uv * SIZE * i), subgroupQuadSwapDiagonal(gl_FragCoord.xy));
            }",
        expected: |p| {
            vec![6.0, 6.0, 3.0 * (2.0 * quad_start(p.x) + 1.0 - p.x), 3.0 * (2.0 * quad_start(p.y) + 1.0 - p.y)]
        },
        ..PLAIN
    },
    Scene {
        name: "discard",
        fragment: "void main() { if (int(gl_FragCoord.x + gl_FragCoord.y) % 2 == 0) discard; result = uv.xyxy; }",
        expected: |p| if is_on_a_black_square(p) { Vec::new() } else { vec![p.u, p.v, p.u, p.v] },
        ..PLAIN
    },
    Scene {
        name: "discard in a divergent loop",
        fragment: "void main() {
                float sum = 0;
                for (int i = 0; i < int(gl_FragCoord.x); i++) { if (i == 5 && uv.y < 0.5) discard; sum += uv.y; }
                result = vec4(sum);
            }",
        expected: |p| if p.x > 6.0 && p.v < 0.5 { Vec::new() } else { vec![p.x.floor() * p.v; 4] },
        ..PLAIN
    },
    Scene {
        name: "discard of every pixel",
        fragment: "void main() { if (uv.x > -1) discard; result = vec4(1); }",
        ..PLAIN
    },
    Scene {
        name: "derivatives after a demote",
        fragment: "void main() {
                if (int(gl_FragCoord.x + gl_FragCoord.y) % 2 == 0) demote;
                float helper = float(helperInvocationEXT());
                result = vec4(dFdx(uv.x) * SIZE.x, dFdy(uv.y) * SIZE.y, helper, abs(dFdxFine(helper)));
            }",
        expected: |p| if is_on_a_black_square(p) { Vec::new() } else { vec![1.0, 1.0, 0.0, 1.0] },
        ..PLAIN
    },
    Scene {
        name: "helpers store nothing",
        fragment: "layout(binding = 0) buffer Counts { uint before, after; };
            void main() {
                atomicAdd(before, 1);
                if (gl_FragCoord.x < 3) demote;
                result = vec4(dFdx(uv.x) * SIZE.x);
                atomicAdd(after, uint(round(result.x)));
            }",
        expected: |p| if p.x < 3.0 { Vec::new() } else { vec![1.0; 4] },
        stored: &[14 * 9, 11 * 9],
        ..PLAIN
    },
    Scene {
        name: "stores of a vertex shader without attributes",
        vertex: "layout(binding = 0) buffer Seen { uint seen[]; }; void main() { corner();
            seen[gl_VertexIndex] = gl_VertexIndex + 5; }",
        fragment: "void main() { result = vec4(1, 2, 3, 4); }",
        expected: |_| vec![1.0, 2.0, 3.0, 4.0],
        stored: &[5, 6, 7, 8],
        ..PLAIN
    },
];
