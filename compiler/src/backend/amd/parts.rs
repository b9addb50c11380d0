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
use crate::layout::Arguments;
use crate::{Binary, Metadata, Options, Part, Result, Stage, State};

/// In RSRC1.
const VGPR_BLOCKS: u32 = 0x3f;

pub fn describe(info: &Info, options: &Options, arguments: Option<&Arguments>) -> Part {
    let (is_prolog, graphics) = (info.stage == Stage::Vertex, &info.graphics);
    Part {
        wave_size: info.wave_size,
        slots: if is_prolog { graphics.inputs } else { graphics.outputs }.0,
        kills: graphics.kills,
        is_robust: is_prolog && options.robustness.storage_buffers,
        arguments: arguments.filter(|_| is_prolog).cloned(),
        ..Part::empty(options.target, info.stage)
    }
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

/// Completes a shader with what `Compiler::compile_part` made for its `Metadata::missing_part`.
pub fn join(shader: &Binary, part: &Binary) -> Binary {
    let size = |binary: &Binary| binary.statistics.0[CODE_SIZE] as usize;
    let (mut metadata, code) = (shader.metadata.clone(), &part.bytes[..size(part)]);
    let bytes = if metadata.stage == Stage::Vertex {
        metadata.code_bytes += code.len() as u32;
        metadata.rsrc[1] |= part.metadata.rsrc[1] & WITH_INSTANCE_ID;
        [code, &shader.bytes].concat()
    } else {
        [&shader.bytes[..size(shader)], code, &shader.bytes[size(shader) + code.len()..]].concat()
    };
    let vgpr_blocks = (metadata.rsrc[0] & VGPR_BLOCKS).max(part.metadata.rsrc[0] & VGPR_BLOCKS);
    metadata.rsrc[0] = metadata.rsrc[0] & !VGPR_BLOCKS | vgpr_blocks;
    metadata.registers.extend_from_slice(&part.metadata.registers);
    metadata.missing_part = None;
    Binary { bytes, metadata, statistics: statistics::joined(shader.statistics, part.statistics) }
}

/// Tells a fragment shader's registers where a vertex shader that was compiled apart leaves its varyings.
pub fn connect(vertex: &Metadata, fragment: &mut Metadata) {
    Varyings(fragment.inputs.map(Locations)).connect(&mut fragment.registers, Locations(vertex.varyings));
}
