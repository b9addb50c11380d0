//! Command buffers, and the commands that they record.

pub mod bind;
pub mod buffer;
pub mod dispatch;
pub mod draw;
pub mod feedback;
pub mod rendering;
pub mod state;
pub mod transfer;
