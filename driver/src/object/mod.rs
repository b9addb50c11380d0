//! What programs create. Nothing here knows of handles or of commands.

pub mod buffer;
pub mod descriptor;
pub mod draw_state;
pub mod image;
#[allow(unsafe_code)]
pub mod memory;
pub mod pipeline;
pub mod query;
pub mod render_pass;
pub mod rows;
pub mod swapchain;
pub mod sync;
pub mod texels;
