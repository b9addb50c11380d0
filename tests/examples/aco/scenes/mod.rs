//! The pairs of shaders that are checked.

mod inputs;
mod outputs;
mod quads;
mod textures;

pub use textures::trilinear;

use crate::scene::Scene;

pub fn all() -> impl Iterator<Item = &'static Scene> {
    [inputs::SCENES, quads::SCENES, textures::SCENES, outputs::SCENES].into_iter().flatten()
}
