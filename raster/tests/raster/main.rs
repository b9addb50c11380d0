//! Random draws against a plain reference, and what must hold whatever the vertices are.

mod assembly;
mod coverage;
mod interpolation;
mod memory;
mod occlusion;
mod recorder;
