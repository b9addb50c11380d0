//! Commands that move and convert bytes, with no shader.

mod blit;
mod copy;
mod decompress;
mod fill;
mod resolve;

pub use blit::blit_image;
pub use copy::{copy_buffer, copy_buffer_to_image, copy_image, copy_image_to_buffer};
pub use fill::{ClearValue, clear, clear_image, fill_buffer};
pub use resolve::{resolve, resolve_image};

use crate::error::Result;
use crate::object::memory::Region;
use crate::object::rows::Extent;
use std::ops::Range;

pub trait Transfer: Send + Sync {
    /// What it writes. Its rows do not depend on each other.
    fn extent(&self) -> Extent;

    /// Does these rows of each slice.
    fn run(&self, rows: Range<u64>) -> Result<()>;
}

/// What one region of a command comes to, in order.
pub type Transfers = Vec<Box<dyn Transfer>>;

/// `vkCmdUpdateBuffer`.
pub struct Update {
    pub target: Region,
    pub bytes: Vec<u8>,
}

impl Transfer for Update {
    fn extent(&self) -> Extent {
        Extent::row(self.bytes.len() as u64)
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        self.target.write(0, &self.bytes);
        Ok(())
    }
}
