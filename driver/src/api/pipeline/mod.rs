//! Shader modules, pipelines and pipeline caches.

pub mod cache;
pub mod create;
mod draw_state;
pub mod executable;
mod graphics;
pub mod shader;
