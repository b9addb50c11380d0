//! Computes the Mandelbrot set, and times the compiler and the cache.

mod picture;
mod pipeline;

use crate::gpu::Gpu;
use crate::{Result, files};
use picture::View;
use pipeline::{Compile, Pipeline};
use std::path::Path;
use std::time::Instant;

const VIEW: View = View { corner: [-2.25, -1.125], size: [800, 600], pixel: 0.00375, max_steps: 200 };

pub fn run(folder: &Path) -> Result<()> {
    let spirv = files::read_spirv(&folder.join("mandelbrot.spv"))?;
    let gpu = Gpu::open()?;
    println!("device:          {}", gpu.name);
    match Pipeline::new(&gpu, &spirv, Compile::Never)? {
        Some(_) => println!("cold compile:    none, an earlier run left the code in the disk cache"),
        None => println!("cold compile:    {:.0?}", compile(&gpu, &spirv)?.creation_time),
    }
    drop(gpu);

    // A new device has nothing in memory, so a hit comes from the disk.
    let gpu = Gpu::open()?;
    let pipeline = match Pipeline::new(&gpu, &spirv, Compile::Never)? {
        Some(cached) => {
            println!("disk cache hit:  {:.0?}", cached.creation_time);
            cached
        }
        None => {
            println!("disk cache hit:  none, the cache is off");
            compile(&gpu, &spirv)?
        }
    };

    let start = Instant::now();
    let steps = pipeline.draw(&VIEW)?;
    println!("dispatch:        {:.1?}", start.elapsed());
    VIEW.check(&steps)?;
    println!("result:          all {} pixels match the host's", steps.len());
    files::write_png(&folder.join("mandelbrot.png"), VIEW.size, &VIEW.colours(&steps))
}

fn compile<'a>(gpu: &'a Gpu, spirv: &[u32]) -> Result<Pipeline<'a>> {
    Ok(Pipeline::new(gpu, spirv, Compile::IfNeeded)?.ok_or("the driver did not compile the shader")?)
}
