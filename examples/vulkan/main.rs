//! An ordinary Vulkan program. It computes the Mandelbrot set, timing wavejit's compiler and cache, and draws a scene.
//!
//! `examples/run` builds it and its shaders, and starts it on the driver.

mod files;
mod gpu;
mod mandelbrot;
mod resources;
mod scene;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [folder] = arguments.as_slice() else {
        eprintln!("usage: vulkan FOLDER, which has the compiled shaders and takes the pictures");
        return ExitCode::from(2);
    };
    match mandelbrot::run(Path::new(folder)).and_then(|()| scene::run(Path::new(folder))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("vulkan: {error}");
            ExitCode::FAILURE
        }
    }
}
