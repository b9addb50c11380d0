//! Cuts a line or a triangle at the guard band, the depth planes and the clip distances.
//!
//! No attribute is touched: a corner only carries the weights of the primitive's own vertices.

use crate::State;
use crate::planes::Corner;
use crate::project::{GUARD_BAND, Point, SUBPIXELS, Window, outside, position};
use smallvec::SmallVec;
use std::array::from_fn;

#[derive(Clone, Copy)]
struct Vertex {
    position: [f64; 4],
    weights: [f64; 3],
}

/// Each plane adds at most one to a convex polygon, so these lists need no heap.
pub const MAX_CORNERS: usize = 3 + 6 + outside::MAX_DISTANCES;

type Polygon = SmallVec<[Vertex; MAX_CORNERS]>;
pub type Corners = SmallVec<[Corner; MAX_CORNERS]>;

/// What is left of the primitive with these two or three vertices; nothing if one is not finite.
pub fn clip(records: &[&[u32]], state: &State, window: &Window) -> Corners {
    let vertex = |(n, record): (usize, &&[u32])| Vertex {
        position: position(record).map(f64::from),
        weights: from_fn(|other| f64::from(u8::from(other == n))),
    };
    let mut polygon: Polygon = records.iter().enumerate().map(vertex).collect();
    if polygon.iter().flat_map(|vertex| vertex.position).any(|coordinate| !coordinate.is_finite()) {
        return Corners::new();
    }
    for plane in planes(state, window) {
        cut(&mut polygon, |vertex| dot(&plane, &vertex.position));
    }
    for n in 0..state.record.clip_distances.min(outside::MAX_DISTANCES) {
        let distance = |record: &&[u32]| f32::from_bits(record[state.record.distances + n]).clamp(f32::MIN, f32::MAX);
        let distances: SmallVec<[f64; 3]> = records.iter().map(|record| distance(record).into()).collect();
        cut(&mut polygon, |vertex| dot(&distances, &vertex.weights));
    }
    let corner = |vertex: &Vertex| {
        let point = Point::snapped(window.transform(vertex.position.map(|coordinate| coordinate as f32)));
        let is_in_front = point.inverse_w > 0.0 && point.inverse_w.is_finite();
        is_in_front.then(|| Corner::new(point, [vertex.weights[1] as f32, vertex.weights[2] as f32]))
    };
    polygon.iter().map(corner).collect::<Option<_>>().unwrap_or_default()
}

/// Each is positive on its inner side. The guard band's four keep w from being negative.
fn planes(state: &State, window: &Window) -> impl Iterator<Item = [f64; 4]> {
    let [[scale_x, scale_y, ..], [offset_x, offset_y, ..]] =
        [window.scale, window.offset].map(|terms| terms.to_array().map(f64::from));
    let [low, high] = GUARD_BAND.map(|pixels| f64::from(pixels) * f64::from(SUBPIXELS));
    let depth = [[0.0, 0.0, 1.0, f64::from(u8::from(state.depth_from_minus_one))], [0.0, 0.0, -1.0, 1.0]];
    state.clips_depth.then_some(depth).into_iter().flatten().chain([
        [scale_x, 0.0, 0.0, offset_x - low],
        [-scale_x, 0.0, 0.0, high - offset_x],
        [0.0, scale_y, 0.0, offset_y - low],
        [0.0, -scale_y, 0.0, high - offset_y],
    ])
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cut(polygon: &mut Polygon, distance: impl Fn(&Vertex) -> f64) {
    let distances: SmallVec<[f64; MAX_CORNERS]> = polygon.iter().map(distance).collect();
    if !distances.iter().any(|&distance| distance < 0.0) {
        return;
    }
    let edges = if polygon.len() == 2 { 1 } else { polygon.len() };
    let mut kept = Polygon::new();
    for (this, &vertex) in polygon.iter().enumerate() {
        let next = (this + 1) % polygon.len();
        kept.extend((distances[this] >= 0.0).then_some(vertex));
        // Always from the inside out, so that two triangles that share the edge get the same point.
        let (inner, outer) = if distances[this] >= 0.0 { (this, next) } else { (next, this) };
        if this < edges && distances[inner] >= 0.0 && distances[outer] < 0.0 {
            let share = distances[inner] / (distances[inner] - distances[outer]);
            let (inner, outer) = (&polygon[inner], &polygon[outer]);
            let mix = |inner: f64, outer: f64| inner + share * (outer - inner);
            kept.push(Vertex {
                position: from_fn(|n| mix(inner.position[n], outer.position[n])),
                weights: from_fn(|n| mix(inner.weights[n], outer.weights[n])),
            });
        }
    }
    *polygon = kept;
}
