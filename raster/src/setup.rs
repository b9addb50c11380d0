//! Culls and clips each primitive, and turns what is left into planes to interpolate and triangles to cover.
//! A point is a square, and a line a parallelogram whose ends lie along its minor axis.

use crate::clip::{Corners, clip};
use crate::memory::Allocated;
use crate::planes::{Corner, Planes, Primitives, Source, depth};
use crate::project::{Point, Projected, SUBPIXELS, Window, outside};
use crate::shapes::{Shapes, twice_area};
use crate::{MAX_WIDTH, PolygonMode, State};
use wide::f32x4;

pub struct Setup<'a> {
    pub state: &'a State,
    pub layers: u32,
    pub windows: &'a [Window],
    pub projected: &'a [Projected],
    pub primitives: Primitives<'a>,
    pub shapes: &'a mut Shapes,
}

impl Setup<'_> {
    /// Takes its number among the chunk's, and the vertices in the order of assembly.
    #[inline(always)]
    pub fn add(&mut self, number: usize, vertices: [usize; 3]) -> Allocated {
        let [a, b, c] = [&self.projected[vertices[0]], &self.projected[vertices[1]], &self.projected[vertices[2]]];
        if a.outside & b.outside & c.outside & !outside::GUARD_BAND != 0 || !self.has_layer(vertices) {
            return Ok(());
        }
        let is_whole = (a.outside | b.outside | c.outside) & outside::CUTTING == 0
            && a.viewport == b.viewport
            && a.viewport == c.viewport;
        if !is_whole || !self.fills_triangles() {
            return self.add_other(number, vertices, is_whole);
        }
        let corners = [a.point.subpixels, b.point.subpixels, c.point.subpixels];
        let area = twice_area(corners);
        let Some(is_front) = self.facing(area) else { return Ok(()) };
        let source = self.primitives.source(number, vertices, a.viewport, is_front);
        self.primitives.make_room(1)?;
        if self.cover(&source, corners)? {
            let primitive = self.primitives.whole(&source, self.projected, area);
            self.primitives.list.push(primitive);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn fills_triangles(&self) -> bool {
        self.primitives.corners == 3 && self.state.polygon_mode == PolygonMode::Fill
    }

    #[inline(always)]
    pub fn has_layer(&self, vertices: [usize; 3]) -> bool {
        self.primitives.layer(vertices) < self.layers.min(1 << 16)
    }

    #[inline(never)]
    fn add_other(&mut self, number: usize, vertices: [usize; 3], is_whole: bool) -> Allocated {
        let (count, viewport) = (self.primitives.corners, self.projected[self.primitives.provoking(vertices)].viewport);
        let source = self.primitives.source(number, vertices, viewport, true);
        let corners = if is_whole {
            Corners::from_slice(&Corner::of_whole(vertices.map(|vertex| &self.projected[vertex].point))[..count])
        } else {
            let records = vertices.map(|vertex| self.primitives.record(vertex));
            clip(&records[..count], self.state, &self.windows[viewport as usize])
        };
        // An outline takes the most: one for each corner.
        self.primitives.make_room(corners.len())?;
        match (count, &corners[..]) {
            (1, &[centre]) if is_whole => self.add_point(&source, centre),
            (2, &[from, to]) => self.add_line(&source, from, to, 0.0),
            (3, polygon @ [_, _, _, ..]) => self.add_polygon(source, polygon),
            _ => Ok(()),
        }
    }

    /// Whether a polygon with this area is a front face, unless it is culled.
    #[inline(always)]
    fn facing(&self, twice_area: i64) -> Option<bool> {
        let is_front = (twice_area > 0) == self.state.front_is_clockwise;
        let is_culled = if is_front { self.state.culls_front } else { self.state.culls_back };
        (twice_area != 0 && !is_culled).then_some(is_front)
    }

    fn add_polygon(&mut self, mut source: Source, corners: &[Corner]) -> Allocated {
        let fan = |n: usize| [corners[0], corners[n], corners[n + 1]];
        let area_of = |n: usize| twice_area([corners[0].subpixels, corners[n].subpixels, corners[n + 1].subpixels]);
        // Snapping bends a sliver's planes, and may turn it over.
        let largest =
            (2..corners.len() - 1).fold(1, |best, n| if area_of(n).abs() > area_of(best).abs() { n } else { best });
        let area = area_of(largest);
        let Some(is_front) = self.facing(area) else { return Ok(()) };
        source.is_front = is_front;
        let planes = Planes::through(fan(largest), area);
        let bias =
            self.primitives.bias(|| corners.iter().map(|corner| depth(corner.values)).fold(0.0, f32::max), &planes);
        if self.state.polygon_mode != PolygonMode::Fill {
            return self.add_outline(&source, corners, bias);
        }
        let mut may_cover = false;
        for n in (1..corners.len() - 1).filter(|&n| area_of(n).signum() == area.signum()) {
            may_cover |= self.cover(&source, [corners[0].subpixels, corners[n].subpixels, corners[n + 1].subpixels])?;
        }
        if may_cover {
            self.primitives.add(&source, &planes, bias);
        }
        Ok(())
    }

    fn add_outline(&mut self, source: &Source, corners: &[Corner], bias: f32) -> Allocated {
        for (n, &corner) in corners.iter().enumerate() {
            if self.state.polygon_mode == PolygonMode::Line {
                self.add_line(source, corner, corners[(n + 1) % corners.len()], bias)?;
            } else if self.cover_square(source, corner.subpixels, self.point_size(source))? {
                self.primitives.add(source, &Planes { origin: corner, dx: f32x4::ZERO, dy: f32x4::ZERO }, bias);
            }
        }
        Ok(())
    }

    fn add_line(&mut self, source: &Source, from: Corner, to: Corner, bias: f32) -> Allocated {
        let extent = [0, 1].map(|axis| to.subpixels[axis] - from.subpixels[axis]);
        let major = usize::from(extent[1].abs() > extent[0].abs());
        let half_width = half_in_subpixels(self.state.line_width);
        let beside = |corner: Corner, side: i32| {
            let mut place = corner.subpixels;
            place[1 - major] += side * half_width;
            place
        };
        if self.cover_quadrangle(source, [beside(from, -1), beside(to, -1), beside(to, 1), beside(from, 1)])? {
            let mut slopes = [f32x4::ZERO; 2];
            slopes[major] = (to.values - from.values) * (SUBPIXELS as f32 / extent[major] as f32);
            self.primitives.add(source, &Planes { origin: from, dx: slopes[0], dy: slopes[1] }, bias);
        }
        Ok(())
    }

    fn add_point(&mut self, source: &Source, centre: Corner) -> Allocated {
        let size = self.point_size(source);
        if self.cover_square(source, centre.subpixels, size)? {
            let [depth, inverse_w, ..] = centre.values.to_array();
            let step = inverse_w * SUBPIXELS as f32 / (2 * half_in_subpixels(size)) as f32;
            let origin = Corner::new(Point { subpixels: centre.subpixels, depth, inverse_w }, [0.5; 2]);
            let (dx, dy) = (f32x4::new([0.0, 0.0, step, 0.0]), f32x4::new([0.0, 0.0, 0.0, step]));
            self.primitives.add(source, &Planes { origin, dx, dy }, 0.0);
        }
        Ok(())
    }

    fn point_size(&self, source: &Source) -> f32 {
        self.state
            .record
            .point_size
            .map_or(1.0, |place| f32::from_bits(self.primitives.record(source.provoking)[place]))
    }

    fn cover_square(&mut self, source: &Source, [x, y]: [i32; 2], size: f32) -> Allocated<bool> {
        let half = half_in_subpixels(size);
        let [left, right, top, bottom] = [x - half, x + half, y - half, y + half];
        self.cover_quadrangle(source, [[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    /// Returns whether it may cover anything.
    fn cover_quadrangle(&mut self, source: &Source, [a, b, c, d]: [[i32; 2]; 4]) -> Allocated<bool> {
        Ok(twice_area([a, b, c]) != 0 && self.cover(source, [a, b, c])? | self.cover(source, [a, c, d])?)
    }

    /// Adds a triangle of the primitive that is added next. Returns whether it may cover anything.
    #[inline(always)]
    fn cover(&mut self, source: &Source, corners: [[i32; 2]; 3]) -> Allocated<bool> {
        let window = &self.windows[usize::from(source.surface.viewport)];
        let scissor = if self.primitives.corners == 1 { window.scissor } else { window.visible };
        self.shapes.add(corners, scissor, self.primitives.owner(source))
    }
}

/// Half a point's size or a line's width. The least is one pixel, which NaN gets too.
fn half_in_subpixels(width: f32) -> i32 {
    (MAX_WIDTH.min(width.max(1.0)) * (SUBPIXELS / 2) as f32 + 0.5) as i32
}
