//! What a fragment wave starts with.

use super::registers::INPUT_VGPRS;
use super::{FragmentShader, Interpolants, Quad, Quads, parameters};
use crate::schedule::Runner;
use crate::{Fault, Work, bit, field, first_lanes};

const CENTRE: [f32; 2] = [0.5; 2];
/// Any multiple of 128 would do. Zero would hide an M0 that was never set.
const PARAMETER_OFFSET: u32 = 0x480;

/// The places in a pixel, in the order of SPI_PS_INPUT_ENA's bits.
#[derive(Clone, Copy)]
enum Location {
    Sample,
    Centre,
    Centroid,
}

#[derive(Clone, Copy, Default)]
struct Pixel {
    x: u32,
    y: u32,
    /// A bit for each sample.
    coverage: u32,
    /// By `Location`.
    places: [[f32; 2]; 3],
    values: [Interpolants; 3],
}

impl Quads<'_> {
    pub(super) fn covered_lanes(&self) -> u64 {
        let pixels = |quad: &Quad| match quad.sample {
            Some(sample) => quad.coverage.unbounded_shr(sample.saturating_mul(4)) & 15,
            None => (0..8).fold(0, |pixels, sample| pixels | quad.coverage >> (4 * sample) & 15),
        };
        self.quads.iter().rev().fold(0, |lanes, quad| lanes << 4 | u64::from(pixels(quad)))
    }

    /// A pixel's coverage if it has every sample.
    fn full_coverage(&self) -> u32 {
        first_lanes(self.sample_positions.len()) as u32
    }

    fn pixel(&self, lane: usize, interpolate: &dyn Fn(usize, [f32; 2]) -> Interpolants) -> Pixel {
        let (quad, corner) = (&self.quads[lane / 4], lane as u32 % 4);
        let (x, y) = (quad.x + corner % 2, quad.y + corner / 2);
        let coverage = (0..8).map(|sample| u32::from(bit(quad.coverage, 4 * sample + corner)) << sample).sum();
        let position = |sample: u32| self.sample_positions.get(sample as usize).copied().unwrap_or(CENTRE);
        let centroid = if coverage == self.full_coverage() { CENTRE } else { position(u32::trailing_zeros(coverage)) };
        let places =
            [quad.sample.map_or(CENTRE, position), CENTRE, centroid].map(|[s, t]| [x as f32 + s, y as f32 + t]);
        let centre = places[Location::Centre as usize];
        let at_centre = interpolate(lane / 4, centre);
        let values = places.map(|place| if place == centre { at_centre } else { interpolate(lane / 4, place) });
        Pixel { x, y, coverage, places, values }
    }

    /// A bit for each quad after the first that starts a new primitive.
    fn new_primitives(&self) -> u32 {
        let identity = |quad: &Quad| (quad.attributes.map(<[u32]>::as_ptr), quad.primitive_id);
        self.quads
            .windows(2)
            .rev()
            .fold(0, |mask, pair| mask << 1 | u32::from(identity(&pair[0]) != identity(&pair[1])))
    }
}

impl FragmentShader {
    pub(super) fn launch(
        &self,
        runner: &mut Runner,
        quads: &Quads,
        interpolate: &dyn Fn(usize, [f32; 2]) -> Interpolants,
    ) -> Result<(), Fault> {
        let (registers, lanes) = (&self.registers, 4 * quads.quads.len());
        runner.start(Work::Pixels { first: [quads.quads[0].x, quads.quads[0].y] }, 1)?;
        let as_held =
            |quad: usize, place: [f32; 2]| registers.weighed_as_held(&quads.quads[quad], interpolate(quad, place));
        let pixels: Vec<Pixel> = (0..lanes).map(|lane| quads.pixel(lane, &as_held)).collect();

        // With both a centre and its centroid enabled, the hardware skips the centroid for a wave of whole pixels.
        let enabled = registers.spi_ps_input_ena;
        let is_whole = pixels.iter().all(|pixel| pixel.coverage == 0 || pixel.coverage == quads.full_coverage());
        let may_skip = is_whole && !bit(registers.spi_ps_in_control, 14);
        let skipped = if may_skip { enabled & enabled << 1 & 0b100_0100 } else { 0 };
        let m0 = u32::from(skipped != 0) << 31 | quads.new_primitives() << 16 | PARAMETER_OFFSET;
        parameters::fill(&mut runner.group.parameters, m0, registers, quads.quads)
            .map_err(|trap| runner.fault(0, 0, &trap))?;

        let wave = &mut runner.waves[0];
        wave.set_user_sgprs(0, quads.user_sgprs);
        let wave_id = bit(registers.rsrc2, 7).then_some(0);
        let first_vertices = (registers.loads_first_vertices())
            .then(|| quads.quads.iter().rfold(0, |later, quad| later << 2 | registers.first_vertex(quad) as u32));
        wave.set_sgprs(self.code.setup.user_sgprs, [Some(m0), wave_id, first_vertices].into_iter().flatten());
        wave.set_covered(quads.covered_lanes());

        let allotted = (0..16).filter(|&input| bit(registers.spi_ps_input_addr, input));
        let words = allotted.flat_map(|input| (0..INPUT_VGPRS[input as usize] as usize).map(move |word| (input, word)));
        for (vgpr, (input, word)) in (0..).zip(words).filter(|&(_, (input, _))| bit(enabled & !skipped, input)) {
            wave.set_vgpr(vgpr, first_lanes(lanes), |lane| {
                self.input(input, word, &quads.quads[lane / 4], &pixels[lane])
            });
        }
        Ok(())
    }

    /// One of the VGPRs that a bit of SPI_PS_INPUT_ENA fills.
    fn input(&self, input: u32, word: usize, quad: &Quad, pixel: &Pixel) -> u32 {
        let control = self.registers.spi_baryc_cntl;
        // POS_FLOAT_LOCATION
        let location = match field(control, 17, 16) {
            1 => Location::Centroid,
            2 => Location::Sample,
            _ => Location::Centre,
        } as usize;
        let Interpolants { perspective: [i, j], inverse_w, .. } = pixel.values[Location::Centre as usize];
        match input {
            0..=2 => pixel.values[input as usize].perspective[word].to_bits(),
            3 => [i * inverse_w, j * inverse_w, inverse_w][word].to_bits(),
            4..=6 => pixel.values[input as usize - 4].linear[word].to_bits(),
            // Lines have no stipple.
            7 => 0,
            8 | 9 => pixel.places[location][input as usize - 8].to_bits(),
            10 => pixel.values[location].depth.to_bits(),
            11 => pixel.values[location].inverse_w.recip().to_bits(),
            // FRONT_FACE_ALL_BITS
            12 if bit(control, 24) => quad.is_front.into(),
            12 => f32::to_bits(if quad.is_front { 1.0 } else { -1.0 }),
            13 => quad.shape as u32 | quad.sample.unwrap_or(0) << 8 | field(quad.layer, 12, 0) << 16,
            14 => pixel.coverage,
            _ => pixel.x & 0xffff | pixel.y << 16,
        }
    }
}
