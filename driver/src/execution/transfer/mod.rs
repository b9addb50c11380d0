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

pub trait Transfer: Send + Sync {
    fn run(&self) -> Result<()>;
}

/// What one region of a command comes to, in order.
pub type Transfers = Vec<Box<dyn Transfer>>;

/// `vkCmdUpdateBuffer`.
pub struct Update {
    pub target: Region,
    pub bytes: Vec<u8>,
}

impl Transfer for Update {
    fn run(&self) -> Result<()> {
        self.target.write(0, &self.bytes);
        Ok(())
    }
}
