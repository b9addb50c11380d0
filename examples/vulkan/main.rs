//! Draws the Mandelbrot set with an ordinary Vulkan program, and times wavejit's compiler and cache.
//!
//! `examples/run` builds it and points the Vulkan loader at the driver.

mod gpu;
mod picture;
mod pipeline;

use gpu::Gpu;
use picture::View;
use pipeline::{Compile, Pipeline};
use std::error::Error;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const VIEW: View = View { corner: [-2.25, -1.125], size: [800, 600], pixel: 0.00375, max_steps: 200 };

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [shader, picture] = arguments.as_slice() else {
        eprintln!("usage: mandelbrot SHADER.spv PICTURE.png");
        return ExitCode::from(2);
    };
    match run(shader.as_ref(), picture.as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mandelbrot: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(shader: &Path, picture: &Path) -> Result<()> {
    let spirv = File::open(shader).and_then(|mut file| ash::util::read_spv(&mut file));
    let spirv = spirv.map_err(|error| format!("{}: {error}", shader.display()))?;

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
    VIEW.write_png(&steps, picture).map_err(|error| format!("{}: {error}", picture.display()))?;
    println!("picture:         {}", picture.display());
    Ok(())
}

fn compile<'a>(gpu: &'a Gpu, spirv: &[u32]) -> Result<Pipeline<'a>> {
    Ok(Pipeline::new(gpu, spirv, Compile::IfNeeded)?.ok_or("the driver did not compile the shader")?)
}
