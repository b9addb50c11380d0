//! Draws a lit, textured knot with a depth buffer and four samples, and checks it.

mod model;
mod pipeline;
mod reference;
mod render;

use crate::gpu::Gpu;
use crate::{Result, files};
use model::Model;
use pipeline::Pipeline;
use std::path::Path;

pub fn run(folder: &Path) -> Result<()> {
    let (gpu, model) = (Gpu::open()?, Model::knot());
    let [vertex, fragment] = ["scene.vert.spv", "scene.frag.spv"].map(|name| files::read_spirv(&folder.join(name)));
    let pipeline = Pipeline::new(&gpu, &vertex?, &fragment?)?;
    println!("\nscene pipeline:  {:.0?}", pipeline.creation_time);
    let (pixels, time) = render::render(&gpu, &pipeline, &model)?;
    println!("draw:            {time:.1?} for {} triangles", model.triangles.len());
    let matching = reference::check(&model, &pixels)?;
    println!("result:          {matching} of {} pixels match the host's", pixels.len());
    files::write_png(&folder.join("scene.png"), model::SIZE, &pixels)
}
