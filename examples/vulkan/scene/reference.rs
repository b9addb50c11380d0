//! The same picture, drawn on the host in the plainest way.

use super::model::{BACKGROUND, Model, PAINT_SIDE, SIZE, Vertex};
use crate::Result;
use glam::{Vec2, Vec3, Vec3Swizzles};

const SAMPLES: [Vec2; 4] =
    [Vec2::new(0.375, 0.125), Vec2::new(0.875, 0.375), Vec2::new(0.125, 0.625), Vec2::new(0.625, 0.875)];
/// In steps of 255. Vulkan lets filtering be this coarse.
const TOLERANCE: f32 = 3.0;
/// A driver snaps vertices to a grid, which moves a few samples across an edge.
const MAX_STRAY_PIXELS: usize = 200;

/// Says how many pixels match.
pub fn check(model: &Model, pixels: &[[u8; 3]]) -> Result<usize> {
    let is_stray = |&(pixel, samples): &(&[u8; 3], [(f32, Vec3); 4])| {
        let expected = samples.iter().map(|sample| sample.1).sum::<Vec3>() * (255.0 / 4.0);
        !Vec3::from_array(pixel.map(f32::from)).abs_diff_eq(expected, TOLERANCE)
    };
    match pixels.iter().zip(draw(model)).filter(is_stray).count() {
        strays @ ..=MAX_STRAY_PIXELS => Ok(pixels.len() - strays),
        strays => Err(format!("{strays} pixels of the scene differ from the host's").into()),
    }
}

/// The depth and colour of each pixel's samples.
fn draw(model: &Model) -> Vec<[(f32, Vec3); 4]> {
    let size = Vec2::from_array(SIZE.map(|side| side as f32));
    let mut pixels = vec![[(1.0, Vec3::from_slice(&BACKGROUND)); 4]; (SIZE[0] * SIZE[1]) as usize];
    for triangle in &model.triangles {
        let vertices = triangle.map(|index| model.vertices[index as usize]);
        let clip = vertices.map(|vertex| model.to_clip * vertex.position.extend(1.0));
        let [a, b, c] = clip.map(|clip| (clip.truncate().xy() / clip.w + 1.0) * size / 2.0);
        let weights = |at: Vec2| {
            Vec3::new((b - at).perp_dot(c - at), (c - at).perp_dot(a - at), (a - at).perp_dot(b - at))
                / (b - a).perp_dot(c - a)
        };
        let (depths, inverse_w) =
            (Vec3::from_array(clip.map(|clip| clip.z / clip.w)), Vec3::from_array(clip.map(|clip| 1.0 / clip.w)));
        let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).min(size - 1.0).as_uvec2());
        for (x, y) in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| (x, y))) {
            let corner = Vec2::new(x as f32, y as f32);
            for (sample, place) in pixels[(y * SIZE[0] + x) as usize].iter_mut().zip(SAMPLES) {
                let inside = weights(corner + place);
                if inside.min_element() >= 0.0 && inside.dot(depths) < sample.0 {
                    let centre = weights(corner + 0.5) * inverse_w;
                    *sample = (inside.dot(depths), shade(model, vertices, centre / centre.element_sum()));
                }
            }
        }
    }
    pixels
}

fn shade(model: &Model, [a, b, c]: [Vertex; 3], weights: Vec3) -> Vec3 {
    let to_light = Vec3::new(-0.48, 0.6, 0.64);
    let facing = (a.normal * weights.x + b.normal * weights.y + c.normal * weights.z).normalize();
    let diffuse = 0.2 + 0.8 * facing.dot(to_light).max(0.0);
    let shine = 0.6 * facing.dot((to_light + Vec3::Z).normalize()).max(0.0).powi(40);
    (paint(model, a.uv * weights.x + b.uv * weights.y + c.uv * weights.z) * diffuse + shine).min(Vec3::ONE)
}

fn paint(model: &Model, uv: Vec2) -> Vec3 {
    let place = uv * PAINT_SIDE as f32 - 0.5;
    let (first, weight) = (place.floor(), place - place.floor());
    let texel = |right: f32, down: f32| {
        let [x, y] = [first.x + right, first.y + down].map(|texel| texel.rem_euclid(PAINT_SIDE as f32) as usize);
        Vec3::from_slice(&model.paint[y * PAINT_SIDE as usize + x].map(f32::from)) / 255.0
    };
    let row = |down: f32| texel(0.0, down).lerp(texel(1.0, down), weight.x);
    row(0.0).lerp(row(1.0), weight.y)
}
