//! What to draw: a tube along a trefoil knot, its paint, and the camera.

use glam::{Mat4, Vec2, Vec3};
use std::f32::consts::TAU;

pub const SIZE: [u32; 2] = [640, 480];
pub const BACKGROUND: [f32; 4] = [0.06, 0.07, 0.11, 1.0];
pub const PAINT_SIDE: u32 = 64;

const RINGS: u32 = 200;
const SPOKES: u32 = 24;
const RADIUS: f32 = 0.55;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
}

pub struct Model {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    pub paint: Vec<[u8; 4]>,
    pub to_clip: Mat4,
}

impl Model {
    pub fn knot() -> Self {
        let grid =
            |rows: u32, columns: u32| (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)));
        let index = |ring: u32, spoke: u32| ring * (SPOKES + 1) + spoke;
        let quad = |(ring, spoke): (u32, u32)| {
            let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|step| index(ring + step.0, spoke + step.1));
            [[a, b, c], [a, c, d]]
        };
        let aspect = SIZE[0] as f32 / SIZE[1] as f32;
        // Vulkan's y points down.
        let lens = Mat4::from_scale(Vec3::new(1.0, -1.0, 1.0)) * Mat4::perspective_rh(0.7, aspect, 1.0, 20.0);
        Self {
            vertices: grid(RINGS + 1, SPOKES + 1).map(vertex).collect(),
            triangles: grid(RINGS, SPOKES).flat_map(quad).collect(),
            paint: grid(PAINT_SIDE, PAINT_SIDE).map(paint).collect(),
            to_clip: lens * Mat4::look_at_rh(Vec3::new(1.5, 1.5, 10.0), Vec3::new(0.0, -0.4, 0.0), Vec3::Y),
        }
    }
}

fn vertex((ring, spoke): (u32, u32)) -> Vertex {
    let curve = |t: f32| Vec3::new(t.sin() + 2.0 * (2.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos(), -(3.0 * t).sin());
    let (along, around) = (ring as f32 / RINGS as f32, spoke as f32 / SPOKES as f32);
    let tangent = (curve(along * TAU + 0.01) - curve(along * TAU - 0.01)).normalize();
    let side = tangent.cross(Vec3::Z).normalize();
    let normal = side * (around * TAU).cos() + tangent.cross(side) * (around * TAU).sin();
    Vertex { position: curve(along * TAU) + normal * RADIUS, normal, uv: Vec2::new(along * 24.0, around * 3.0) }
}

/// Checks with soft edges.
fn paint((y, x): (u32, u32)) -> [u8; 4] {
    let wave = |texel: u32| ((texel as f32 + 0.5) / PAINT_SIDE as f32 * TAU).sin();
    let mix = (wave(x) * wave(y) * 4.0 + 0.5).clamp(0.0, 1.0);
    Vec3::new(30.0, 140.0, 200.0)
        .lerp(Vec3::new(250.0, 200.0, 90.0), mix)
        .extend(255.0)
        .to_array()
        .map(|value| value as u8)
}
