//! A fragment's way: early tests, the shader, coverage, late tests and blending.

use super::{ATTRIBUTES, Sample, Shaders, blend, depth_stencil};
use crate::error::Result;
use crate::object::pipeline::simulated::fault;
use crate::wj::Color;
use wavejit_raster::{Fragments, Quad, SAMPLE_POSITIONS};
use wavejit_sim::{self as sim, Config, Fragment};

const PIXELS: u32 = 4;
/// The coverage of the first pixel in every sample.
const FIRST_PIXEL: u32 = 0x1111;

struct Batch<'a> {
    shaders: &'a Shaders<'a>,
    fragments: &'a Fragments<'a>,
    positions: &'static [[f32; 2]],
    tests_early: bool,
}

/// A quad that the shader runs for, and the samples that take its results.
struct Invocation<'a> {
    quad: &'a Quad,
    live: u32,
    sample: Option<u32>,
}

pub fn shade(shaders: &Shaders<'_>, fragments: &Fragments<'_>) -> Result<()> {
    let (state, stage) = (&*shaders.call.draw.state, shaders.stages.fragment.as_ref());
    let batch = Batch {
        shaders,
        fragments,
        positions: if state.output.samples > 1 { &SAMPLE_POSITIONS } else { &[[0.5; 2]] },
        tests_early: stage.is_none_or(|stage| {
            stage.code.must_test_early() || stage.code.may_test_early() && !state.output.alpha_to_coverage
        }),
    };
    let mut invocations = Vec::new();
    for quad in fragments.quads {
        let live = if batch.tests_early { batch.test(quad, quad.samples(), None)? } else { quad.samples() };
        if stage.is_some_and(|stage| stage.per_sample) {
            let of_sample =
                |sample: u32| Invocation { quad, live: live & 0xf << (PIXELS * sample), sample: Some(sample) };
            invocations.extend((0..state.output.samples).map(of_sample));
        } else {
            invocations.push(Invocation { quad, live, sample: None });
        }
    }
    invocations.retain(|invocation| invocation.live != 0);
    let Some(stage) = stage.filter(|_| !invocations.is_empty()) else { return Ok(()) };
    for (invocation, pixels) in invocations.iter().zip(batch.run(&stage.code, &invocations)?) {
        for (pixel, fragment) in (0..).zip(&pixels) {
            if let Some(fragment) = fragment {
                batch.merge(invocation.quad, invocation.live & FIRST_PIXEL << pixel, fragment)?;
            }
        }
    }
    Ok(())
}

impl Batch<'_> {
    fn run(&self, code: &sim::FragmentShader, invocations: &[Invocation<'_>]) -> Result<Vec<[Option<Fragment>; 4]>> {
        let (Fragments { primitives, records, .. }, dwords) =
            (*self.fragments, super::record(self.shaders.stages).dwords);
        let describe = |&Invocation { quad, live, sample }: &Invocation<'_>| {
            let primitive = &primitives[quad.primitive as usize];
            // The shader sees a pixel's coverage from before the tests.
            let live_pixels = (0..PIXELS).map(|pixel| FIRST_PIXEL << pixel).filter(|pixel| live & pixel != 0);
            sim::Quad {
                x: quad.x,
                y: quad.y,
                coverage: quad.samples() & live_pixels.sum::<u32>(),
                sample,
                shape: sim::Shape::ALL[primitive.kind as usize],
                last_provokes: primitive.provoking != primitive.vertices[0],
                attributes: primitive.vertices.map(|start| &records[start as usize..][ATTRIBUTES..dwords]),
                primitive_id: primitive.id,
                is_front: primitive.is_front != 0,
                layer: self.fragments.layer,
            }
        };
        let interpolate = |index: usize, place: [f32; 2]| {
            let at = primitives[invocations[index].quad.primitive as usize].at(place);
            sim::Interpolants {
                depth: at.depth,
                inverse_w: at.inverse_w,
                perspective: at.perspective,
                linear: at.linear,
            }
        };
        let quads: Vec<sim::Quad<'_>> = invocations.iter().map(describe).collect();
        let quads =
            sim::Quads { user_sgprs: &self.shaders.fragment_sgprs, sample_positions: self.positions, quads: &quads };
        code.run(&quads, interpolate, self.shaders.memory, &Config::default()).map(|(pixels, _)| pixels).map_err(fault)
    }

    /// Each sample of `coverage`, with its bit.
    fn samples(&self, quad: &Quad, coverage: u32) -> impl Iterator<Item = (u32, Sample)> {
        (0..u16::BITS).filter(move |bit| coverage >> bit & 1 != 0).map(|bit| {
            (
                1 << bit,
                Sample { texel: [quad.x + bit % 2, quad.y + bit / 2 % 2, self.fragments.layer], number: bit / PIXELS },
            )
        })
    }

    /// The samples that pass.
    fn test(&self, quad: &Quad, coverage: u32, exported: Option<&Fragment>) -> Result<u32> {
        let (Shaders { call, context, .. }, primitive) =
            (self.shaders, &self.fragments.primitives[quad.primitive as usize]);
        let ([least, greatest], mut passed) = (self.fragments.depth_range, 0_u32);
        for (bit, sample) in self.samples(quad, coverage) {
            let place = [0, 1].map(|axis| sample.texel[axis] as f32 + self.positions[sample.number as usize][axis]);
            let depth = exported.and_then(|fragment| fragment.depth).unwrap_or_else(|| primitive.at(place).depth);
            let (depth, stencil) = (depth.max(least).min(greatest), exported.and_then(|fragment| fragment.stencil));
            if depth_stencil::test(
                &call.draw.state.fragment,
                context.rendering,
                sample,
                primitive.is_front != 0,
                depth,
                stencil,
            )? {
                passed |= bit;
            }
        }
        context.count_samples(passed.count_ones());
        Ok(passed)
    }

    fn merge(&self, quad: &Quad, live: u32, fragment: &Fragment) -> Result<()> {
        let state = &*self.shaders.call.draw.state;
        let mut kept = fragment.sample_mask.unwrap_or(u32::MAX);
        if state.output.alpha_to_coverage {
            let alpha = fragment.alpha.or(fragment.colors[0].map(|[.., alpha]| f32::from_bits(alpha))).unwrap_or(1.0);
            kept &= (1 << (alpha.clamp(0.0, 1.0) * state.output.samples as f32).round() as u32) - 1;
        }
        let kept: u32 = (0..state.output.samples)
            .filter(|sample| kept >> sample & 1 != 0)
            .map(|sample| 0xf << (PIXELS * sample))
            .sum();
        let live = if self.tests_early { live & kept } else { self.test(quad, live & kept, Some(fragment))? };
        for (attachment, (texels, color)) in
            self.shaders.context.rendering.colors.iter().zip(fragment.colors).enumerate()
        {
            let (Some(texels), Some(color)) = (texels, color) else { continue };
            let sources: [Color; 2] = [color, fragment.colors[1].unwrap_or_default()];
            self.samples(quad, live)
                .try_for_each(|(_, sample)| blend::write(&state.output, attachment, texels, sample, sources))?;
        }
        Ok(())
    }
}
