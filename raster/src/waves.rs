//! Packs a tile's quads into waves.
//!
//! A wave reads and writes whole quads of the attachments, so it may not hold one place twice, and neighbouring
//! triangles nearly always share a quad. So many waves are open at once, and a quad joins the first with room
//! that comes after the last one to hold its place.

use crate::Quad;
use crate::bins::TILE_SIDE;

const WAVES: usize = u64::BITS as usize;
const MAX_QUADS_PER_WAVE: usize = 16;
const SIDE_IN_QUADS: usize = TILE_SIDE as usize / 2;

pub struct Waves {
    quads: Box<[Quad; WAVES * MAX_QUADS_PER_WAVE]>,
    quads_per_wave: usize,
    lengths: [u8; WAVES],
    /// A bit for each wave that is not full.
    with_room: u64,
    /// The waves before this one have a quad.
    used: usize,
    /// By place in the tile: the wave after the last that holds it, counting those handed on.
    free_from: Box<[u64; SIDE_IN_QUADS * SIDE_IN_QUADS]>,
    handed_on: u64,
}

impl Default for Waves {
    fn default() -> Self {
        Self {
            quads: Box::new([Quad::default(); _]),
            quads_per_wave: 1,
            lengths: [0; _],
            with_room: u64::MAX,
            used: 0,
            free_from: Box::new([0; _]),
            handed_on: 0,
        }
    }
}

impl Waves {
    pub fn start(&mut self, quads_per_wave: usize) {
        self.take();
        self.quads_per_wave = quads_per_wave.clamp(1, MAX_QUADS_PER_WAVE);
    }

    /// Whether a block might not fit. Take the waves before adding anything.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.used + 4 >= WAVES
    }

    #[inline]
    pub fn add(&mut self, quad: Quad) {
        let earliest = self.free_from[place(&quad)].saturating_sub(self.handed_on);
        let wave = (self.with_room & u64::MAX << earliest).trailing_zeros() as usize % WAVES;
        let length = usize::from(self.lengths[wave]);
        self.quads[wave * self.quads_per_wave + length] = quad;
        self.lengths[wave] += 1;
        self.with_room &= !(u64::from(length + 1 == self.quads_per_wave) << wave);
        self.used = self.used.max(wave + 1);
        self.free_from[place(&quad)] = self.handed_on + wave as u64 + 1;
    }

    /// Keeps a block's quads together, where they make whole waves.
    #[inline(always)]
    pub fn add_block(&mut self, quads: [Quad; 4]) {
        let waves = match self.quads_per_wave {
            4 => 1,
            2 => 2,
            _ => return quads.into_iter().for_each(|quad| self.add(quad)),
        };
        self.quads[self.used * self.quads_per_wave..][..4].copy_from_slice(&quads);
        self.with_room &= !(((1 << waves) - 1) << self.used);
        self.used += waves;
        quads.iter().for_each(|quad| self.free_from[place(quad)] = self.handed_on + self.used as u64);
    }

    /// All the waves so far, padded.
    pub fn take(&mut self) -> &[Quad] {
        let mut partial = self.with_room & ((1 << self.used) - 1);
        while partial != 0 {
            let wave = partial.trailing_zeros() as usize;
            let quads = &mut self.quads[wave * self.quads_per_wave..][..self.quads_per_wave];
            let padding = Quad { coverage: 0, ..quads[0] };
            quads[self.lengths[wave].into()..].fill(padding);
            partial &= partial - 1;
        }
        let used = std::mem::take(&mut self.used);
        (self.lengths, self.with_room) = ([0; _], u64::MAX);
        self.handed_on += used as u64;
        &self.quads[..used * self.quads_per_wave]
    }
}

#[inline]
fn place(quad: &Quad) -> usize {
    quad.y as usize / 2 % SIDE_IN_QUADS * SIDE_IN_QUADS + quad.x as usize / 2 % SIDE_IN_QUADS
}
