//! Shader modules, pipelines and pipeline caches.

pub mod cache;
pub mod create;
pub mod executable;
mod graphics;
mod recipe;
pub mod shader;
