//! What tiles are told of a chunk's triangles, in order: the cells that small ones cover, and the corners of the others.

use crate::Rect;
use crate::bins::TILE_SIDE;
use crate::cells::{self, Bits, Grid, LANES};
use crate::cpu::with_best_instructions;
use crate::memory::Allocated;
use crate::project::SUBPIXEL_BITS;
use crate::small::{self, Waiting};

#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: Kind,
    /// The pixels that it may cover. Never empty.
    pub bounds: Rect,
    pub surface: Surface,
}

impl Shape {
    /// Whether a large triangle has enough whole blocks to look for.
    #[inline(always)]
    pub fn has_blocks(&self) -> bool {
        let Rect { min, max } = self.bounds;
        (max[0] - min[0]) * (max[1] - min[1]) >= 32 * 32
    }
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
    /// Whether any of them does.
    pub has_blocks: bool,
    multisampled: bool,
    /// The tiles and the surface of the last shape, while more cells may join it.
    open: Option<(u32, Surface)>,
    waiting: Waiting,
    owners: [Owner; LANES],
}

impl Shapes {
    pub fn start(&mut self, multisampled: bool) {
        self.list.clear();
        self.cells.clear();
        self.has_blocks = false;
        (self.multisampled, self.open, self.waiting.len) = (multisampled, None, 0);
    }

    #[inline(always)]
    pub fn first_primitive(&self, shape: &Shape) -> u32 {
        match shape.kind {
            Kind::Cells { start, .. } => self.cells[start as usize].primitive,
            Kind::Large { primitive, .. } => primitive,
        }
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
        self.open = None;
        let kind = Kind::Large { corners, primitive: owner.primitive };
        self.has_blocks |= self.list.push_mut(Shape { kind, bounds, surface: owner.surface }).has_blocks();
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
            self.add_covered([eight.positions(), eight.tiles()], &grid, occupied, &owners)
        })
    }

    /// Takes `Eight::positions` and `Eight::tiles`, and the cells of the grid that count.
    #[inline(always)]
    pub fn add_covered<const SAMPLES: usize>(
        &mut self,
        [positions, tiles]: [[u32; LANES]; 2],
        grid: &Grid<SAMPLES>,
        occupied: u64,
        owners: &[Owner; LANES],
    ) -> Allocated {
        self.list.try_reserve(LANES)?;
        self.cells.try_reserve(u64::BITS as usize)?;
        let mut left = occupied;
        while left != 0 {
            let lane = left.trailing_zeros() as usize / 8;
            let key = (tiles[lane], owners[lane].surface);
            let others =
                (0..LANES).rfold(0, |bits, lane| bits << 8 | u64::from((tiles[lane], owners[lane].surface) != key));
            let later = others & cells::lanes_of(left);
            let run = left & (later & later.wrapping_neg()).wrapping_sub(1);
            let start = self.cells.len() as u32;
            for bit in Bits(run) {
                let (lane, slot, mut masks) = (bit / 8, bit % 8, [0; 4]);
                masks[..SAMPLES].copy_from_slice(&grid.masks(lane, slot));
                self.cells.push(Cell {
                    position: positions[lane] + small::PLACES[slot],
                    primitive: owners[lane].primitive,
                    masks,
                });
            }
            self.end_run(key, start);
            left ^= run;
        }
        Ok(())
    }

    /// Gives the cells from `start` on to a shape.
    #[inline(always)]
    fn end_run(&mut self, key @ (tiles, surface): (u32, Surface), start: u32) {
        let (end, joins) = (self.cells.len() as u32, self.open.replace(key) == Some(key));
        match self.list.last_mut() {
            Some(Shape { kind: Kind::Cells { end: so_far, .. }, .. }) if joins => *so_far = end,
            _ => {
                let [left, top, right, bottom] = tiles.to_le_bytes().map(|tile| i32::from(tile) * TILE_SIDE);
                let bounds = Rect { min: [left, top], max: [right + TILE_SIDE, bottom + TILE_SIDE] };
                self.list.push(Shape { kind: Kind::Cells { start, end }, bounds, surface });
            }
        }
    }
}

/// Positive if the corners go clockwise, with y down.
#[inline(always)]
pub fn twice_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}
