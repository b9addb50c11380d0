//! Shaders in, pictures out.

use crate::Result;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

pub fn read_spirv(path: &Path) -> Result<Vec<u32>> {
    let spirv = File::open(path).and_then(|mut file| ash::util::read_spv(&mut file));
    Ok(spirv.map_err(|error| format!("{}: {error}", path.display()))?)
}

pub fn write_png(path: &Path, [width, height]: [u32; 2], pixels: &[[u8; 3]]) -> Result<()> {
    let write = || -> Result<()> {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        Ok(writer.finish()?)
    };
    write().map_err(|error| format!("{}: {error}", path.display()))?;
    println!("picture:         {}", path.display());
    Ok(())
}
