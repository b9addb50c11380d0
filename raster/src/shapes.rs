//! What tiles are told of a chunk's triangles, in order: the cells that small ones cover, and the corners of the others.

use crate::Rect;
use crate::bins::Tiles;
use crate::cells::{Bits, Grid, LANES};
use crate::cpu::with_best_instructions;
use crate::memory::Allocated;
use crate::patches::position;
use crate::project::SUBPIXEL_BITS;
use crate::small::{self, Eight, Waiting};
use fearless_simd::Simd;

#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: Kind,
    /// The pixels that it may cover. Never empty.
    pub bounds: Rect,
    pub surface: Surface,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Those of small triangles that come in turn and touch the same tiles.
    Cells { start: u32, end: u32 },
    /// The corners are in subpixels, clockwise.
    Large { corners: [[i32; 2]; 3], primitive: u32 },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(align(4))]
pub struct Surface {
    pub layer: u16,
    pub viewport: u16,
}

#[derive(Clone, Copy)]
pub struct Cell {
    /// Of its first pixel.
    pub position: u32,
    pub primitive: u32,
    /// By sample.
    pub masks: [u32; 4],
}

/// Whose a triangle is.
#[derive(Clone, Copy, Default)]
pub struct Owner {
    pub primitive: u32,
    pub surface: Surface,
}

#[derive(Default)]
pub struct Shapes {
    pub list: Vec<Shape>,
    pub cells: Vec<Cell>,
    multisampled: bool,
    waiting: Waiting,
    owners: [Owner; LANES],
}

impl Shapes {
    pub fn start(&mut self, multisampled: bool) {
        self.list.clear();
        self.cells.clear();
        (self.multisampled, self.waiting.len) = (multisampled, 0);
    }

    /// Adds a triangle that has an area, unless its bounds hold no sample within the scissor. Returns whether it did.
    #[inline(always)]
    pub fn add(&mut self, [a, b, c]: [[i32; 2]; 3], scissor: Rect, owner: Owner) -> Allocated<bool> {
        let [below, above] = small::margins(self.multisampled);
        let own = Rect {
            min: [0, 1].map(|axis| (a[axis].min(b[axis]).min(c[axis]) + below) >> SUBPIXEL_BITS),
            max: [0, 1].map(|axis| (a[axis].max(b[axis]).max(c[axis]) + above) >> SUBPIXEL_BITS),
        };
        let bounds = own.intersection(scissor);
        if bounds.is_empty() {
            return Ok(false);
        }
        if bounds == own && small::fits(&bounds) {
            self.owners[self.waiting.len] = owner;
            self.waiting.push([a, b, c]);
            if self.waiting.len == LANES {
                self.catch_up()?;
            }
            return Ok(true);
        }
        self.catch_up()?;
        let corners = if twice_area([a, b, c]) > 0 { [a, b, c] } else { [a, c, b] };
        self.list.try_reserve(1)?;
        self.list.push(Shape {
            kind: Kind::Large { corners, primitive: owner.primitive },
            bounds,
            surface: owner.surface,
        });
        Ok(true)
    }

    /// Covers the triangles that `add` has kept waiting. It comes before `add_covered`, and at the end.
    #[inline(always)]
    pub fn catch_up(&mut self) -> Allocated {
        match (self.waiting.len, self.multisampled) {
            (0, _) => Ok(()),
            (_, true) => self.cover_waiting::<4>(),
            (_, false) => self.cover_waiting::<1>(),
        }
    }

    #[inline(never)]
    fn cover_waiting<const SAMPLES: usize>(&mut self) -> Allocated {
        with_best_instructions!(simd => {
            let ((eight, lanes), mut grid, owners) = (self.waiting.take(simd, SAMPLES > 1), Grid::EMPTY, self.owners);
            let occupied = eight.cover::<SAMPLES>(simd, lanes, &mut grid);
            self.add_covered(&eight, &grid, occupied, |lane| owners[lane])
        })
    }

    /// `owner` is asked once of each lane that has a cell, in order.
    #[inline(always)]
    pub fn add_covered<S: Simd, const SAMPLES: usize>(
        &mut self,
        eight: &Eight<S>,
        grid: &Grid<SAMPLES>,
        occupied: u64,
        mut owner: impl FnMut(usize) -> Owner,
    ) -> Allocated {
        self.list.try_reserve(LANES)?;
        self.cells.try_reserve(u64::BITS as usize)?;
        let (mut heads, mut end, mut left) = ([[0; 2]; LANES], self.cells.len() as u32, occupied);
        while left != 0 {
            let lane = left.trailing_zeros() as usize / 8;
            let (own, bounds, Owner { primitive, surface }) =
                (left & 0xff << (8 * lane), eight.bounds(lane), owner(lane));
            heads[lane] = [position(bounds.min[0] & !1, bounds.min[1] & !1), primitive];
            let start = end;
            (end, left) = (end + own.count_ones(), left ^ own);
            match self.list.last_mut() {
                Some(Shape { kind: Kind::Cells { end: so_far, .. }, bounds: all, surface: theirs })
                    if *theirs == surface && Tiles::are_the_same(all, &bounds) =>
                {
                    (*so_far, *all) = (end, all.around(bounds))
                }
                _ => self.list.push(Shape { kind: Kind::Cells { start, end }, bounds, surface }),
            }
        }
        for bit in Bits(occupied) {
            let ([first, primitive], [x, y], mut masks) = (heads[bit / 8], small::place_of(bit % 8), [0; 4]);
            masks[..SAMPLES].copy_from_slice(&grid.masks(bit / 8, bit % 8));
            self.cells.push(Cell { position: first + position(x, y), primitive, masks });
        }
        Ok(())
    }
}

/// Positive if the corners go clockwise, with y down.
#[inline(always)]
pub fn twice_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}
