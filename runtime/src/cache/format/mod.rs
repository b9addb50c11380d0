//! The bytes on disk, as `docs/cache.md` describes them. Format 2 is written; format 1 is read as well.

pub mod entry;
pub mod pack;
mod recipe_1;
pub mod record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    One = 1,
    Two = 2,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::One, Self::Two];
    pub const CURRENT: Self = Self::Two;

    pub const fn segment_magic(self) -> [u8; 8] {
        [b'W', b'J', b'S', b'E', b'G', 0, 0, self as u8]
    }

    pub const fn pack_magic(self) -> [u8; 8] {
        [b'W', b'J', b'P', b'A', b'C', b'K', 0, self as u8]
    }
}
