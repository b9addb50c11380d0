//! Culls and clips each primitive, and turns what is left into planes to interpolate and triangles to cover.
//! A point is a square, and a line a parallelogram whose ends lie along its minor axis.

use crate::clip::{Corners, clip};
use crate::memory::Allocated;
use crate::project::{Point, Projected, SUBPIXELS, Window, outside};
use crate::triangle::{self, Triangle, twice_area};
use crate::{DepthBias, MAX_WIDTH, PolygonMode, Primitive, Rect, State};
use wide::{f32x4, i32x4};

#[derive(Clone, Copy)]
pub struct Corner {
    subpixels: [i32; 2],
    /// As `Primitive::planes`.
    values: f32x4,
}

impl Corner {
    #[inline]
    pub fn new(Point { subpixels, depth, inverse_w }: Point, [i, j]: [f32; 2]) -> Self {
        Self { subpixels, values: f32x4::new([depth, inverse_w, inverse_w, inverse_w]) * f32x4::new([1.0, 1.0, i, j]) }
    }

    /// Those of a primitive that nothing has cut.
    #[inline(always)]
    fn of_whole([a, b, c]: [&Point; 3]) -> [Self; 3] {
        [Self::new(*a, [0.0, 0.0]), Self::new(*b, [1.0, 0.0]), Self::new(*c, [0.0, 1.0])]
    }
}

#[derive(Clone, Copy)]
struct Planes {
    origin: Corner,
    dx: f32x4,
    dy: f32x4,
}

/// What all the pieces of one primitive share.
#[derive(Clone, Copy)]
struct Source {
    id: u32,
    vertices: [usize; 3],
    provoking: usize,
    layer: u16,
    viewport: u16,
    scissor: Rect,
    is_front: bool,
}

pub struct Setup<'a> {
    pub state: &'a State,
    /// How many vertices each primitive has.
    pub corners: usize,
    pub layers: u32,
    pub windows: &'a [Window],
    pub records: &'a [u32],
    pub projected: &'a [Projected],
    pub primitives: &'a mut Vec<Primitive>,
    pub triangles: &'a mut Vec<Triangle>,
}

impl<'a> Setup<'a> {
    /// Takes the vertices in the order of assembly.
    #[inline(always)]
    pub fn add(&mut self, id: u32, vertices: [usize; 3]) -> Allocated {
        let [a, b, c] = [&self.projected[vertices[0]], &self.projected[vertices[1]], &self.projected[vertices[2]]];
        if a.outside & b.outside & c.outside & !outside::GUARD_BAND != 0 {
            return Ok(());
        }
        let is_whole = (a.outside | b.outside | c.outside) & outside::CUTTING == 0
            && a.viewport == b.viewport
            && a.viewport == c.viewport;
        if is_whole && self.corners == 3 && self.state.polygon_mode == PolygonMode::Fill {
            self.make_room(1)?;
            self.add_triangle(id, vertices, [&a.point, &b.point, &c.point]);
            return Ok(());
        }
        self.add_other(id, vertices, is_whole)
    }

    #[inline(always)]
    fn make_room(&mut self, triangles: usize) -> Allocated {
        self.triangles.try_reserve(triangles)?;
        self.primitives.try_reserve(triangles)
    }

    /// What `add_polygon` does, for nearly all primitives. Most are culled or cover no sample, and those cost least.
    #[inline(always)]
    fn add_triangle(&mut self, id: u32, vertices: [usize; 3], [a, b, c]: [&Point; 3]) {
        let area = twice_area([a.subpixels, b.subpixels, c.subpixels]);
        let Some(is_front) = self.facing(area) else { return };
        let Some(source) = self.source(id, vertices, is_front) else { return };
        if self.cover(&source, [a.subpixels, b.subpixels, c.subpixels]) {
            let planes = Planes::through(Corner::of_whole([a, b, c]), area);
            self.interpolate(
                &source,
                &planes,
                self.bias(|| a.depth.abs().max(b.depth.abs()).max(c.depth.abs()), &planes),
            );
        }
    }

    #[inline(never)]
    fn add_other(&mut self, id: u32, vertices: [usize; 3], is_whole: bool) -> Allocated {
        let Some(source) = self.source(id, vertices, true) else { return Ok(()) };
        let corners = if is_whole {
            Corners::from_slice(&Corner::of_whole(vertices.map(|vertex| &self.projected[vertex].point))[..self.corners])
        } else {
            let records = vertices.map(|vertex| self.record(vertex));
            clip(&records[..self.corners], self.state, &self.windows[usize::from(source.viewport)])
        };
        // An outline takes the most: a quadrangle for each corner.
        self.make_room(2 * corners.len())?;
        match (self.corners, &corners[..]) {
            (1, &[centre]) if is_whole => self.add_point(&source, centre),
            (2, &[from, to]) => self.add_line(&source, from, to, 0.0),
            (3, polygon @ [_, _, _, ..]) => self.add_polygon(source, polygon),
            _ => {}
        }
        Ok(())
    }

    /// `None` if the target lacks its layer.
    #[inline(always)]
    fn source(&self, id: u32, vertices: [usize; 3], is_front: bool) -> Option<Source> {
        let provoking = if self.state.provoking_last { vertices[2] } else { vertices[0] };
        let layer = self.state.record.layer.map_or(0, |place| self.record(provoking)[place]);
        let viewport = self.projected[provoking].viewport;
        let window = &self.windows[viewport as usize];
        let scissor = if self.corners == 1 { window.scissor } else { window.visible };
        let source =
            Source { id, vertices, provoking, layer: layer as u16, viewport: viewport as u16, scissor, is_front };
        (layer < self.layers.min(1 << 16)).then_some(source)
    }

    /// Whether a polygon with this area is a front face, unless it is culled.
    #[inline(always)]
    fn facing(&self, twice_area: i64) -> Option<bool> {
        let is_front = (twice_area > 0) == self.state.front_is_clockwise;
        let is_culled = if is_front { self.state.culls_front } else { self.state.culls_back };
        (twice_area != 0 && !is_culled).then_some(is_front)
    }

    fn record(&self, vertex: usize) -> &'a [u32] {
        &self.records[vertex * self.state.record.dwords..][..self.state.record.dwords]
    }

    fn add_polygon(&mut self, mut source: Source, corners: &[Corner]) {
        let fan = |n: usize| [corners[0], corners[n], corners[n + 1]];
        let area_of = |n: usize| twice_area([corners[0].subpixels, corners[n].subpixels, corners[n + 1].subpixels]);
        // Snapping bends a sliver's planes, and may turn it over.
        let largest =
            (2..corners.len() - 1).fold(1, |best, n| if area_of(n).abs() > area_of(best).abs() { n } else { best });
        let area = area_of(largest);
        let Some(is_front) = self.facing(area) else { return };
        source.is_front = is_front;
        let planes = Planes::through(fan(largest), area);
        let bias = self.bias(|| corners.iter().map(|corner| depth(corner.values)).fold(0.0, f32::max), &planes);
        if self.state.polygon_mode != PolygonMode::Fill {
            return self.add_outline(&source, corners, bias);
        }
        let before = self.triangles.len();
        for n in (1..corners.len() - 1).filter(|&n| area_of(n).signum() == area.signum()) {
            self.cover(&source, [corners[0].subpixels, corners[n].subpixels, corners[n + 1].subpixels]);
        }
        if self.triangles.len() > before {
            self.interpolate(&source, &planes, bias);
        }
    }

    fn add_outline(&mut self, source: &Source, corners: &[Corner], bias: f32) {
        for (n, &corner) in corners.iter().enumerate() {
            if self.state.polygon_mode == PolygonMode::Line {
                self.add_line(source, corner, corners[(n + 1) % corners.len()], bias);
            } else if self.cover_square(source, corner.subpixels, self.point_size(source)) {
                self.interpolate(source, &Planes { origin: corner, dx: f32x4::ZERO, dy: f32x4::ZERO }, bias);
            }
        }
    }

    fn add_line(&mut self, source: &Source, from: Corner, to: Corner, bias: f32) {
        let extent = [0, 1].map(|axis| to.subpixels[axis] - from.subpixels[axis]);
        let major = usize::from(extent[1].abs() > extent[0].abs());
        let half_width = half_in_subpixels(self.state.line_width);
        let beside = |corner: Corner, side: i32| {
            let mut place = corner.subpixels;
            place[1 - major] += side * half_width;
            place
        };
        if self.cover_quadrangle(source, [beside(from, -1), beside(to, -1), beside(to, 1), beside(from, 1)]) {
            let mut slopes = [f32x4::ZERO; 2];
            slopes[major] = (to.values - from.values) * (SUBPIXELS as f32 / extent[major] as f32);
            self.interpolate(source, &Planes { origin: from, dx: slopes[0], dy: slopes[1] }, bias);
        }
    }

    fn add_point(&mut self, source: &Source, centre: Corner) {
        let size = self.point_size(source);
        if self.cover_square(source, centre.subpixels, size) {
            let [depth, inverse_w, ..] = centre.values.to_array();
            let step = inverse_w * SUBPIXELS as f32 / (2 * half_in_subpixels(size)) as f32;
            let origin = Corner::new(Point { subpixels: centre.subpixels, depth, inverse_w }, [0.5; 2]);
            let (dx, dy) = (f32x4::new([0.0, 0.0, step, 0.0]), f32x4::new([0.0, 0.0, 0.0, step]));
            self.interpolate(source, &Planes { origin, dx, dy }, 0.0);
        }
    }

    fn point_size(&self, source: &Source) -> f32 {
        self.state.record.point_size.map_or(1.0, |place| f32::from_bits(self.record(source.provoking)[place]))
    }

    fn cover_square(&mut self, source: &Source, [x, y]: [i32; 2], size: f32) -> bool {
        let half = half_in_subpixels(size);
        let [left, right, top, bottom] = [x - half, x + half, y - half, y + half];
        self.cover_quadrangle(source, [[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    /// Returns whether it may cover anything.
    fn cover_quadrangle(&mut self, source: &Source, [a, b, c, d]: [[i32; 2]; 4]) -> bool {
        twice_area([a, b, c]) != 0 && self.cover(source, [a, b, c]) | self.cover(source, [a, c, d])
    }

    /// Adds a triangle of the primitive that `interpolate` adds next, unless it is seen to cover no sample.
    /// Returns whether it did.
    #[inline(always)]
    fn cover(&mut self, &Source { scissor, layer, viewport, .. }: &Source, corners: [[i32; 2]; 3]) -> bool {
        let (primitive, before) = (self.primitives.len() as u32, self.triangles.len());
        triangle::find_shape(
            corners,
            scissor,
            self.state.multisampled,
            #[inline(always)]
            |shape, bounds| self.triangles.push(Triangle { shape, bounds, primitive, layer, viewport }),
        );
        self.triangles.len() > before
    }

    #[inline(always)]
    fn interpolate(&mut self, source: &Source, planes: &Planes, bias: f32) {
        let starts = source.vertices.map(|vertex| vertex * self.state.record.dwords);
        let pixels = |axis: usize| planes.origin.subpixels[axis] as f32 / SUBPIXELS as f32;
        self.primitives.push(Primitive {
            planes: (planes.origin.values + f32x4::new([bias, 0.0, 0.0, 0.0])).to_array(),
            planes_dx: planes.dx.to_array(),
            planes_dy: planes.dy.to_array(),
            origin: [pixels(0), pixels(1)],
            linear_scale: [f32::from_bits(self.records[starts[1] + 3]), f32::from_bits(self.records[starts[2] + 3])],
            vertices: starts.map(|start| start as u32),
            provoking: (source.provoking * self.state.record.dwords) as u32,
            kind: self.corners as u32 - 1,
            is_front: source.is_front.into(),
            id: source.id,
        });
    }

    #[inline(always)]
    fn bias(&self, greatest_depth: impl FnOnce() -> f32, planes: &Planes) -> f32 {
        self.state.depth_bias.map_or(0.0, |bias| bias.amount(greatest_depth(), depth(planes.dx).max(depth(planes.dy))))
    }
}

/// The magnitude of the first of `Corner::values`.
#[inline(always)]
fn depth(values: f32x4) -> f32 {
    values.to_array()[0].abs()
}

impl DepthBias {
    fn amount(self, greatest_depth: f32, depth_slope: f32) -> f32 {
        let least_difference = match self.depth_bits {
            // Twice the step, which no rounding of the sum can swallow.
            Some(bits) => 2.0 / (1u64 << bits.min(32)) as f32,
            None => f32::from_bits(greatest_depth.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON,
        };
        let amount = depth_slope * self.slope + least_difference * self.constant;
        match self.clamp {
            limit if limit > 0.0 => amount.min(limit),
            limit if limit < 0.0 => amount.max(limit),
            _ => amount,
        }
    }
}

impl Planes {
    #[inline(always)]
    fn through([a, b, c]: [Corner; 3], twice_area: i64) -> Self {
        let scale = SUBPIXELS as f32 / twice_area as f32;
        let ([ax, ay], [bx, by], [cx, cy]) = (a.subpixels, b.subpixels, c.subpixels);
        let [bx, by, cx, cy] =
            ((i32x4::new([bx, by, cx, cy]) - i32x4::new([ax, ay, ax, ay])).round_float() * scale).to_array();
        let (to_b, to_c) = (b.values - a.values, c.values - a.values);
        Self { origin: a, dx: to_b * cy - to_c * by, dy: to_c * bx - to_b * cx }
    }
}

/// Half a point's size or a line's width. The least is one pixel, which NaN gets too.
fn half_in_subpixels(width: f32) -> i32 {
    (MAX_WIDTH.min(width.max(1.0)) * (SUBPIXELS / 2) as f32 + 0.5) as i32
}
