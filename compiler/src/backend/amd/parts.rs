//! Pipeline libraries: stages that were compiled alone become a pipeline with no compile of their bodies.
//!
//! A prolog's code goes before its vertex shader's, and an epilog's into the room after its fragment
//! shader's. Each falls through to the next.

use super::arguments::{Inputs, max_user_sgprs};
use super::lower::Fetcher;
use super::stage::colors::Exports;
use super::stage::varyings::Varyings;
use super::stage::vertex::{Vertex, WITH_INSTANCE_ID};
use super::stage::{Epilog, Locations, Plan};
use super::statistics::{self, CODE_SIZE};
use super::{Rdna3, Shader};
use crate::analysis::nest::Nest;
use crate::analysis::uniformity::Uniformity;
use crate::backend::amd::chip::Chip;
use crate::ir::{Body, Builder, Info, Inst, Op, Slot, Slots, Ty, Values};
use crate::layout::{Arguments, DrawArguments};
use crate::state::Blend;
use crate::{Binary, Metadata, Options, Part, Result, Stage, State};

/// In RSRC1.
const VGPR_BLOCKS: u32 = 0x3f;

pub fn describe(info: &Info, options: &Options, arguments: Option<&Arguments>) -> Part {
    let graphics = &info.graphics;
    match info.stage {
        Stage::Vertex => prolog(graphics.inputs.whole_locations(), info.wave_size, options, arguments),
        _ => epilog(Epilog::slots_of(graphics), info.wave_size, options, graphics.kills),
    }
}

/// That of a shader which reads every attribute, or writes every attachment and no depth.
pub fn likely_part(stage: Stage, options: &Options, arguments: Option<&Arguments>, state: &State) -> Result<Part> {
    let wave_size = options.wave_size()?;
    if stage == Stage::Vertex {
        let locations = state.attributes.iter().flatten().flat_map(|attribute| attribute.locations());
        return Ok(prolog(Slots::of_locations(locations), wave_size, options, arguments));
    }
    let colors = state.colors.unwrap_or_default();
    let is_dual_source = colors[0].is_some_and(|color| color.blend.is_some_and(Blend::is_dual_source));
    let is_written = |&location: &u32| match location {
        _ if is_dual_source => location < 2,
        0 if state.alpha_to_coverage => true,
        _ => colors[location as usize].is_some(),
    };
    let slots = Slots::of_locations((0..colors.len() as u32).filter(is_written));
    // Where there are colours, allowing for kills costs nothing.
    Ok(epilog(slots, wave_size, options, slots != Slots::default()))
}

/// Whether the code for a `likely_part` does for a shader that lacks `needed`.
pub fn serves(likely: &Part, needed: &Part) -> bool {
    if needed.stage == Stage::Vertex {
        return likely == needed;
    }
    // Colours after the last attachment's go nowhere, and move no other's VGPR.
    let ([colors, others @ ..], before_end) = (needed.slots, u64::MAX.unbounded_shr(likely.slots[0].leading_zeros()));
    let slots = [colors & before_end, others[0], others[1]];
    *likely == Part { slots, kills: needed.kills || likely.kills, ..needed.clone() }
}

fn prolog(Slots(slots): Slots, wave_size: u32, options: &Options, arguments: Option<&Arguments>) -> Part {
    // It leaves all other user SGPRs alone, so it serves shaders that differ in those.
    let for_fetching = |&Arguments { address_high, draw, .. }: &Arguments| Arguments {
        user_sgprs: max_user_sgprs(Stage::Vertex),
        address_high,
        draw: DrawArguments { draw_index: None, view_index: None, ..draw },
        ..Arguments::default()
    };
    let (is_robust, arguments) = (options.robustness.storage_buffers, arguments.map(for_fetching));
    Part { wave_size, slots, is_robust, arguments, ..Part::empty(options.target, Stage::Vertex) }
}

fn epilog(Slots(slots): Slots, wave_size: u32, options: &Options, kills: bool) -> Part {
    Part { wave_size, slots, kills, ..Part::empty(options.target, Stage::Fragment) }
}

impl Rdna3 {
    pub fn compile_part(&mut self, part: &Part, state: &State) -> Result<Binary> {
        let attributes = state.attributes.as_deref().unwrap_or_default();
        let fetcher = (part.stage == Stage::Vertex).then(|| Fetcher::new(attributes, part.is_robust)).transpose()?;
        let (body, info) = &copy_slots(part, fetcher.as_ref());
        let mut inputs = match &part.arguments {
            Some(arguments) => Inputs::of_embedder(arguments, Chip::of(part.target), info)?,
            // An empty body asks for no copies of the root block; which ones the shader has is not known.
            None => Inputs::of_root(&Body::default(), part.stage),
        };
        let plan = if fetcher.is_some() {
            inputs.user_sgprs = max_user_sgprs(part.stage);
            Plan::Prolog(Vertex::of(body, &Default::default(), false)?)
        } else {
            Plan::Epilog(Epilog { exports: Exports::of(&info.graphics, state), slots: Slots(part.slots) })
        };
        self.generate(&Shader { body, info, plan: &plan, inputs: &inputs }, &Options::new(part.target), &mut ())
    }
}

/// A shader whose outputs are its inputs.
fn copy_slots(part: &Part, fetcher: Option<&Fetcher>) -> (Body, Info) {
    let (mut out, mut body, slots) = (Builder::default(), Body::default(), Slots(part.slots));
    out.start_shader(part.wave_size);
    out.info.stage = part.stage;
    let graphics = &mut out.info.graphics;
    (graphics.inputs, graphics.outputs, graphics.kills) = (slots, slots, part.kills);
    let load = |slot: Slot| match fetcher {
        Some(fetcher) => fetcher.load(&mut out, slot),
        None => out.emit(Inst::new(Op::LoadInput, Ty::B32, &[]).with_imm(slot.0)),
    };
    let values: Values = slots.iter().map(load).collect();
    for (slot, value) in slots.iter().zip(values) {
        out.emit(Inst::new(Op::StoreOutput, Ty::Void, &[value]).with_imm(slot.0));
    }
    out.finish(&mut body);
    Uniformity::default().run(&mut body, &mut Nest::default(), part.wave_size, false);
    (body, out.info)
}

pub fn join(shader: &Binary, part: &Binary) -> Binary {
    let mut metadata = shader.metadata.clone();
    if metadata.stage == Stage::Vertex {
        metadata.code_bytes += size(part) as u32;
        metadata.rsrc[1] |= part.metadata.rsrc[1] & WITH_INSTANCE_ID;
    }
    let vgpr_blocks = (metadata.rsrc[0] & VGPR_BLOCKS).max(part.metadata.rsrc[0] & VGPR_BLOCKS);
    metadata.rsrc[0] = metadata.rsrc[0] & !VGPR_BLOCKS | vgpr_blocks;
    metadata.registers.extend_from_slice(&part.metadata.registers);
    metadata.missing_part = None;
    Binary { bytes: Vec::new(), metadata, statistics: statistics::joined(shader.statistics, part.statistics) }
}

pub fn joined_bytes(shader: &Binary, part: &Binary) -> Vec<u8> {
    let code = &part.bytes[..size(part)];
    match shader.metadata.stage {
        Stage::Vertex => [code, &shader.bytes].concat(),
        _ => [&shader.bytes[..size(shader)], code, &shader.bytes[size(shader) + code.len()..]].concat(),
    }
}

/// Of the code, without its padding.
fn size(binary: &Binary) -> usize {
    binary.statistics.0[CODE_SIZE] as usize
}

/// Tells a fragment shader's registers where a vertex shader that was compiled apart leaves its varyings.
pub fn connect(vertex: &Metadata, fragment: &mut Metadata) {
    Varyings(fragment.inputs.map(Locations)).connect(&mut fragment.registers, Locations(vertex.varyings));
}
