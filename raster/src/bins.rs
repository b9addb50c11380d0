//! Which of a chunk's shapes may touch which tile.
//!
//! Each column of tiles and each row has a set of shapes, and a tile's are those in both. So the memory grows with
//! the target's sides and not with its area, however large the shapes are.

use crate::Rect;
use crate::memory::{Allocated, lengthen};
use crate::shapes::Shape;

pub const TILE_SIDE: i32 = 64;

/// A rectangle of tiles.
#[derive(Clone, Copy, Default)]
pub struct Tiles(Rect);

impl Tiles {
    fn touching(pixels: Rect) -> Self {
        let tile = |pixel: i32| pixel >> TILE_SIDE.ilog2();
        let Rect { min: [left, top], max: [right, bottom] } = pixels;
        Self(Rect { min: [tile(left), tile(top)], max: [tile(right - 1) + 1, tile(bottom - 1) + 1] })
    }

    pub fn around(all: impl Iterator<Item = Self>) -> Self {
        Self(all.map(|tiles| tiles.0).filter(|tiles| !tiles.is_empty()).reduce(Rect::around).unwrap_or_default())
    }

    fn side(self, axis: usize) -> usize {
        (self.0.max[axis] - self.0.min[axis]) as usize
    }

    pub fn count(self) -> usize {
        self.side(0) * self.side(1)
    }

    /// Column by column: tiles that threads shade at one time then share no cache line, nor a prefetched one.
    pub fn nth(self, number: usize) -> [i32; 2] {
        [self.0.min[0] + (number / self.side(1)) as i32, self.0.min[1] + (number % self.side(1)) as i32]
    }

    pub fn contains(self, tile: [i32; 2]) -> bool {
        (0..2).all(|axis| (self.0.min[axis]..self.0.max[axis]).contains(&tile[axis]))
    }
}

#[derive(Default)]
pub struct Bins {
    pub tiles: Tiles,
    /// The sets of the columns, and those of the rows, each of `words` words.
    sets: [Vec<u64>; 2],
    words: usize,
}

impl Bins {
    pub fn fill(&mut self, shapes: &[Shape]) -> Allocated {
        let pixels = shapes.iter().map(|shape| shape.bounds).reduce(Rect::around);
        self.tiles = pixels.map(Tiles::touching).unwrap_or_default();
        self.words = shapes.len().div_ceil(64);
        for (axis, sets) in self.sets.iter_mut().enumerate() {
            sets.clear();
            lengthen(sets, self.tiles.side(axis) * self.words)?;
            for (number, shape) in shapes.iter().enumerate() {
                let Tiles(own) = Tiles::touching(shape.bounds);
                let mut add = |line: i32| {
                    sets[(line - self.tiles.0.min[axis]) as usize * self.words + number / 64] |= 1 << (number % 64);
                };
                // Most have one line or two, which then takes no branch that is hard to predict.
                add(own.min[axis]);
                add(own.max[axis] - 1);
                (own.min[axis] + 1..own.max[axis] - 1).for_each(add);
            }
        }
        Ok(())
    }

    /// The numbers of the shapes whose bounds reach one of `self.tiles`, in order.
    #[inline(always)]
    pub fn shapes(&self, tile: [i32; 2]) -> impl Iterator<Item = usize> {
        let set =
            |axis: usize| &self.sets[axis][(tile[axis] - self.tiles.0.min[axis]) as usize * self.words..][..self.words];
        let (mut words, mut first, mut both) = (set(0).iter().zip(set(1)).enumerate(), 0, 0u64);
        std::iter::from_fn(move || {
            while both == 0 {
                let (word, (column, row)) = words.next()?;
                (first, both) = (64 * word, column & row);
            }
            let number = first + both.trailing_zeros() as usize;
            both &= both - 1;
            Some(number)
        })
    }
}
