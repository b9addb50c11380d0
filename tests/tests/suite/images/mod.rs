//! Images and texel buffers on every target, against values worked out from the specification.
//!
//! gfx1100 leaves the work to the simulator's texture unit, and x86-64 to the compiler's own code.

mod detail;
mod formats;
mod kernel;
mod sampling;
mod texels;
mod texture;

use texture::Texture;

/// Fails unless each result is within `tolerance` of what is expected, besides an `f32`'s rounding.
fn expect(texture: &Texture, query: impl std::fmt::Debug, found: [u32; 4], expected: [f64; 4], tolerance: f64) {
    let found = found.map(|bits| texture.format.number(bits));
    let is_float = texture.format.prefix().is_empty();
    let tolerance = if texture.format.name.ends_with("SRGB") { tolerance + 1e-6 } else { tolerance };
    let agree = |(found, expected): (f64, f64)| {
        let rounded = if is_float { f64::from(expected as f32) } else { expected };
        found == rounded || (found - expected).abs() <= tolerance || found.is_nan() && expected.is_nan()
    };
    let Texture { format, image, view, sampler, .. } = texture;
    assert!(
        found.into_iter().zip(expected).all(agree),
        "{} at {query:?}: {found:?}, not {expected:?}\n{image:?}\n{view:?}\n{sampler:?}",
        format.name
    );
}
