//! What fragments are told of a primitive: its planes, its vertices and its facts.

use crate::cells::LANES;
use crate::memory::Allocated;
use crate::project::{Point, Projected, SUBPIXELS};
use crate::shapes::{Owner, Surface};
use crate::{DepthBias, Primitive, State};
use wide::{f32x4, i32x4};

#[derive(Clone, Copy)]
pub struct Corner {
    pub subpixels: [i32; 2],
    /// As `Primitive::planes`.
    pub values: f32x4,
}

impl Corner {
    #[inline]
    pub fn new(Point { subpixels, depth, inverse_w }: Point, [i, j]: [f32; 2]) -> Self {
        Self { subpixels, values: f32x4::new([depth, inverse_w, inverse_w, inverse_w]) * f32x4::new([1.0, 1.0, i, j]) }
    }

    /// Those of a primitive that nothing has cut.
    #[inline(always)]
    pub fn of_whole([a, b, c]: [&Point; 3]) -> [Self; 3] {
        [Self::new(*a, [0.0, 0.0]), Self::new(*b, [1.0, 0.0]), Self::new(*c, [0.0, 1.0])]
    }
}

#[derive(Clone, Copy)]
pub struct Planes {
    pub origin: Corner,
    pub dx: f32x4,
    pub dy: f32x4,
}

/// What all the pieces of one primitive share.
#[derive(Clone, Copy)]
pub struct Source {
    /// Among the chunk's.
    number: usize,
    vertices: [usize; 3],
    pub provoking: usize,
    pub surface: Surface,
    pub is_front: bool,
}

/// Eight small triangles that nothing has cut, in the first viewport.
pub struct Group<'a> {
    /// The first one's number among the chunk's.
    pub first: usize,
    pub triangles: &'a [[u16; 3]; LANES],
    pub twice_areas: [i32; LANES],
    /// A bit for each.
    pub fronts: u64,
}

/// A chunk's list.
pub struct Primitives<'a> {
    pub state: &'a State,
    pub records: &'a [u32],
    /// How many vertices each has.
    pub corners: usize,
    pub first_id: u32,
    pub in_instance: usize,
    pub list: &'a mut Vec<Primitive>,
}

impl<'a> Primitives<'a> {
    #[inline(always)]
    pub fn make_room(&mut self, count: usize) -> Allocated {
        self.list.try_reserve(count)
    }

    #[inline(always)]
    pub fn record(&self, vertex: usize) -> &'a [u32] {
        &self.records[vertex * self.state.record.dwords..][..self.state.record.dwords]
    }

    #[inline(always)]
    pub fn provoking(&self, vertices: [usize; 3]) -> usize {
        if self.state.provoking_last { vertices[2] } else { vertices[0] }
    }

    #[inline(always)]
    pub fn layer(&self, vertices: [usize; 3]) -> u32 {
        self.state.record.layer.map_or(0, |place| self.record(self.provoking(vertices))[place])
    }

    /// The target has its layer.
    #[inline(always)]
    pub fn source(&self, number: usize, vertices: [usize; 3], viewport: u32, is_front: bool) -> Source {
        let surface = Surface { layer: self.layer(vertices) as u16, viewport: viewport as u16 };
        Source { number, vertices, provoking: self.provoking(vertices), surface, is_front }
    }

    /// Of the triangles of the primitive that is added next.
    #[inline(always)]
    pub fn owner(&self, source: &Source) -> Owner {
        Owner { primitive: self.list.len() as u32, surface: source.surface }
    }

    /// Those that have bit `8 * lane` of `lanes`.
    #[inline(never)]
    pub fn add_group(&mut self, group: &Group, mut lanes: u64, projected: &[Projected]) -> [Owner; LANES] {
        let (mut owners, mut list) = ([Owner::default(); LANES], std::mem::take(self.list));
        let first = list.len() as u32;
        list.extend((first..first + lanes.count_ones()).map(|primitive| {
            let lane = lanes.trailing_zeros() as usize / 8 % LANES;
            let [a, b, c] = &group.triangles[lane];
            let vertices = [usize::from(*a), usize::from(*b), usize::from(*c)];
            let source = self.source(group.first + lane, vertices, 0, group.fronts >> lane & 1 != 0);
            (owners[lane], lanes) = (Owner { primitive, surface: source.surface }, lanes & (lanes - 1));
            self.whole(&source, projected, group.twice_areas[lane].into())
        }));
        *self.list = list;
        owners
    }

    /// A triangle that nothing has cut.
    #[inline(always)]
    pub fn whole(&self, source: &Source, projected: &[Projected], twice_area: i64) -> Primitive {
        let [a, b, c] = source.vertices;
        let [a, b, c] = [&projected[a].point, &projected[b].point, &projected[c].point];
        let planes = Planes::through(Corner::of_whole([a, b, c]), twice_area);
        self.describe(source, &planes, self.bias(|| a.depth.abs().max(b.depth.abs()).max(c.depth.abs()), &planes))
    }

    pub fn add(&mut self, source: &Source, planes: &Planes, bias: f32) {
        self.list.push(self.describe(source, planes, bias));
    }

    #[inline(always)]
    fn describe(&self, source: &Source, planes: &Planes, bias: f32) -> Primitive {
        let starts = source.vertices.map(|vertex| vertex * self.state.record.dwords);
        let within_instance =
            if source.number < self.in_instance { source.number } else { source.number % self.in_instance };
        let pixels = |axis: usize| planes.origin.subpixels[axis] as f32 / SUBPIXELS as f32;
        Primitive {
            planes: (planes.origin.values + f32x4::new([bias, 0.0, 0.0, 0.0])).to_array(),
            planes_dx: planes.dx.to_array(),
            planes_dy: planes.dy.to_array(),
            origin: [pixels(0), pixels(1)],
            linear_scale: [f32::from_bits(self.records[starts[1] + 3]), f32::from_bits(self.records[starts[2] + 3])],
            vertices: starts.map(|start| start as u32),
            provoking: (source.provoking * self.state.record.dwords) as u32,
            kind: self.corners as u32 - 1,
            is_front: source.is_front.into(),
            id: self.first_id + within_instance as u32,
        }
    }

    #[inline(always)]
    pub fn bias(&self, greatest_depth: impl FnOnce() -> f32, planes: &Planes) -> f32 {
        self.state.depth_bias.map_or(0.0, |bias| bias.amount(greatest_depth(), depth(planes.dx).max(depth(planes.dy))))
    }
}

/// The magnitude of the first of `Corner::values`.
#[inline(always)]
pub fn depth(values: f32x4) -> f32 {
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
    pub fn through([a, b, c]: [Corner; 3], twice_area: i64) -> Self {
        let scale = SUBPIXELS as f32 / twice_area as f32;
        let ([ax, ay], [bx, by], [cx, cy]) = (a.subpixels, b.subpixels, c.subpixels);
        let [bx, by, cx, cy] =
            ((i32x4::new([bx, by, cx, cy]) - i32x4::new([ax, ay, ax, ay])).round_float() * scale).to_array();
        let (to_b, to_c) = (b.values - a.values, c.values - a.values);
        Self { origin: a, dx: to_b * cy - to_c * by, dy: to_c * bx - to_b * cx }
    }
}
