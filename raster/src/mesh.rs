//! Sets up filled triangles eight at a time. Most are culled or small, and the others go to `Setup::add`.

use crate::cells::{self, Bits, Grid, LANES};
use crate::memory::Allocated;
use crate::planes::Group;
use crate::project::{Projected, outside};
use crate::setup::Setup;
use crate::small::Eight;
use fearless_simd::{i32x4, i32x8, mask32x8, prelude::*};

impl Setup<'_> {
    /// There is one viewport.
    #[inline(always)]
    pub fn add_mesh<S: Simd, const SAMPLES: usize>(&mut self, simd: S, triangles: &[[u16; 3]]) -> Allocated {
        let (mut grid, (groups, rest)) = (Grid::<SAMPLES>::EMPTY, triangles.as_chunks::<LANES>());
        let mut last = [[0; 3]; LANES];
        last[..rest.len()].copy_from_slice(rest);
        for (number, group) in groups.iter().chain((!rest.is_empty()).then_some(&last)).enumerate() {
            let mut lanes = (1 << (triangles.len() - number * LANES).min(LANES)) - 1;
            if self.state.record.layer.is_some() || self.layers == 0 {
                lanes = Bits(lanes)
                    .filter(|&lane| self.has_layer(group[lane].map(usize::from)))
                    .map(|lane| 1 << lane)
                    .sum();
            }
            self.add_eight(simd, number * LANES, group, lanes, &mut grid)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn add_eight<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        first: usize,
        triangles: &[[u16; 3]; LANES],
        lanes: u64,
        grid: &mut Grid<SAMPLES>,
    ) -> Allocated {
        let ([ax, ay, a], [bx, by, b], [cx, cy, c]) = (
            gather(simd, self.projected, triangles, 0),
            gather(simd, self.projected, triangles, 1),
            gather(simd, self.projected, triangles, 2),
        );
        let eight = Eight::new([[ax, ay], [bx, by], [cx, cy]], SAMPLES > 1);
        let [shows, is_small] = eight.sort(simd, self.windows[0].visible);
        let is_whole = ((a | b | c) & outside::CUTTING as i32).simd_eq(0);
        let counts = (a & b & c & !outside::GUARD_BAND as i32).simd_eq(0) & mask32x8::from_bitmask(simd, lanes);
        let (state, area) = (self.state, eight.twice_area);
        let (is_clockwise, is_anticlockwise) = (area.simd_gt(0), area.simd_lt(0));
        let [is_front, is_back] =
            if state.front_is_clockwise { [is_clockwise, is_anticlockwise] } else { [is_anticlockwise, is_clockwise] };
        let is_drawn =
            is_front & mask32x8::splat(simd, !state.culls_front) | is_back & mask32x8::splat(simd, !state.culls_back);

        let (small, others) =
            (counts & is_whole & shows & is_small & is_drawn, counts & (!is_whole | shows & !is_small));
        let mut occupied = if small.any_true() { eight.cover(simd, small, grid) } else { 0 };
        let (mut others, fronts) = (Bits(others.to_bitmask()), is_front.to_bitmask());
        loop {
            let other = others.next();
            let earlier = other.map_or(occupied, |lane| occupied & ((1 << (8 * lane)) - 1));
            if earlier != 0 {
                self.shapes.catch_up()?;
                self.primitives.make_room(LANES)?;
                let group = Group { first, triangles, twice_areas: area.to_array(), fronts };
                let owners = self.primitives.add_group(&group, cells::lanes_of(earlier), self.projected);
                self.shapes.add_covered([eight.positions(), eight.tiles()], grid, earlier, &owners)?;
            }
            let Some(lane) = other else { return Ok(()) };
            occupied ^= earlier;
            self.add(first + lane, triangles[lane].map(usize::from))?;
        }
    }
}

/// The subpixels of one corner of each triangle, and the planes that it is outside of.
#[inline(always)]
fn gather<S: Simd>(simd: S, projected: &[Projected], triangles: &[[u16; 3]; LANES], corner: usize) -> [i32x8<S>; 3] {
    let mut rows = [i32x4::splat(simd, 0); LANES];
    for (row, triangle) in rows.iter_mut().zip(triangles) {
        let Projected { outside, viewport, point } = &projected[usize::from(triangle[corner])];
        *row = i32x4::simd_from(simd, [*outside as i32, *viewport as i32, point.subpixels[0], point.subpixels[1]]);
    }
    let ([outside, _, x, y], [more_outside, _, more_x, more_y]) = (transpose(&rows[..4]), transpose(&rows[4..]));
    [x.combine(more_x), y.combine(more_y), outside.combine(more_outside)]
}

#[inline(always)]
fn transpose<S: Simd>(rows: &[i32x4<S>]) -> [i32x4<S>; 4] {
    let ((a, b), (c, d)) = (rows[0].interleave(rows[2]), rows[1].interleave(rows[3]));
    let ((first, second), (third, fourth)) = (a.interleave(c), b.interleave(d));
    [first, second, third, fourth]
}
