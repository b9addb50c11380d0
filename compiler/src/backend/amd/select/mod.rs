//! `select`: turns IR into gfx11 instructions on virtual registers.
//!
//! Every value is computed where it stands. An instruction that absorbs its operand's work reads
//! that operand's own sources instead, and `prune` then drops whatever nobody reads.
//!
//! A uniform value is in SGPRs unless only the vector unit can compute it. A `Bool` is always a
//! lane mask, whose bits for inactive lanes mean nothing.

mod atomic;
mod boolean;
mod control;
mod entry;
mod export;
mod fence;
mod float;
mod fragment;
mod halves;
mod image;
mod inputs;
mod integer;
mod memory;
mod packed;
mod parts;
mod prune;
mod scalar_load;
mod sources;
mod subgroup;
mod vertex;

use super::Shader;
use super::arguments::Inputs;
use super::isa::{GET_REALTIME, Instr, Mnemonic, WRITES_SCC};
use super::operand::{OFF, Source};
use super::stage::Plan;
use crate::Result;
use crate::backend::amd::operand::vector;
use crate::codegen::code::{File, Function, Opcode, Operand, Role};
use crate::codegen::prune::Pruner;
use crate::codegen::regions::Regions;
use crate::ir::{Body, Float, Info, Inst, Op, Scope, Slot, Ty, Value, Values};
use crate::support::{IdMap, List};
use entry::Registers;
use smallvec::SmallVec;
use std::collections::BTreeMap;

pub use memory::{MAX_VECTOR_OFFSET, vector_load, vector_store};

/// How many VGPRs are kept for work that ignores EXEC.
pub const WHOLE_WAVE_REGISTERS: u32 = 2;

/// The buffers that selection keeps between shaders.
#[derive(Default)]
pub struct Tables {
    /// By value: where it is.
    homes: IdMap<Value, Operand>,
    uses: List<u32>,
    halves: halves::Halves,
    regions: Regions<control::Region>,
    /// Scalars that this block has already copied to a VGPR.
    vector_copies: List<(Operand, Operand)>,
    /// 64-bit constants that this block has already put in SGPRs.
    wide_constants: List<(Value, Operand)>,
    /// Likewise second literals.
    literals: List<(u32, Operand)>,
    /// Descriptors of which this block has already made a changed copy.
    patched: List<(Value, Operand)>,
    /// Halves that this block has already packed.
    packs: BTreeMap<[Value; 2], Operand>,
    /// Values that this block has already moved within quads.
    swizzles: List<(Value, u32, Operand)>,
    /// LDS addresses that this block has already moved on by a multiple of 1 KiB.
    shared_pages: List<(Value, u32, Operand)>,
    /// By value: the components of a texel that are read. Empty until an image is.
    read_components: IdMap<Value, u8>,
    /// Registers that must outlive a loop, each after that loop's opener.
    outliving: List<(Value, Operand)>,
    outputs: List<(Slot, Value)>,
    pruner: Pruner<Instr>,
}

pub struct Selector<'a> {
    body: &'a Body,
    info: &'a Info,
    plan: &'a Plan,
    inputs: &'a Inputs,
    code: &'a mut Function<Instr>,
    tables: &'a mut Tables,
    /// What the wave starts with: the SGPRs before the user SGPRs, all from those on, and the VGPRs.
    system: Registers,
    arguments: Registers,
    lane_inputs: Registers,
    /// The lanes of a fragment wave that are covered and not demoted.
    live: Operand,
    /// The pair for each pointer among them, by its first SGPR and whether it is narrow.
    pointers: SmallVec<[((u8, bool), Operand); 8]>,
    /// What is yet to be selected.
    upcoming: &'a [Value],
    /// The `Bool` that SCC holds.
    scc: Value,
    /// Where the current block's IR began: values from there on ran under the same mask.
    block_start: Value,
    /// The openers of the open loops.
    loops: Values,
    /// The outermost open region in which lanes have parted by now.
    parted_in: Option<Value>,
    /// Up to here, the shader has most likely picked one lane itself.
    alone_until: Value,
    /// How many of the open regions, the root aside, are divergent.
    divergent_depth: u32,
    whole_wave: [Operand; WHOLE_WAVE_REGISTERS as usize],
    uses_whole_wave: bool,
    /// The last angle that this block has converted for a sine or cosine.
    turns: Option<((Value, Float), Operand)>,
    /// How far the shader's fences make it see; found at the first barrier.
    fence_reach: Option<Scope>,
    /// What each `absent` instruction stands for.
    absent: List<String>,
}

/// Returns whether the code uses `WHOLE_WAVE_REGISTERS`.
pub fn run(shader: &Shader, order: &[Value], tables: &mut Tables, code: &mut Function<Instr>) -> Result<bool> {
    let &Shader { body, info, plan, inputs } = shader;
    code.clear();
    code.expect(body.len());
    tables.homes.reset(body.len(), OFF);
    body.count_uses(&mut tables.uses);
    tables.halves.find(body, info, &tables.uses);
    tables.regions.clear();
    tables.pruner.clear();
    tables.read_components.clear();
    tables.outliving.clear();
    tables.outputs.clear();
    let mut selector = Selector {
        body,
        info,
        plan,
        inputs,
        code,
        tables,
        arguments: Registers::new(),
        system: Registers::new(),
        lane_inputs: Registers::new(),
        live: OFF,
        pointers: SmallVec::new(),
        upcoming: order,
        scc: Value::NONE,
        parted_in: None,
        alone_until: Value::ROOT,
        block_start: Value::ROOT,
        loops: Values::new(),
        divergent_depth: 0,
        whole_wave: [0, 1].map(|n| vector(plan.input_vgprs() + n)),
        uses_whole_wave: false,
        turns: None,
        fence_reach: None,
        absent: List::new(),
    };
    selector.start_block(Value::ROOT);
    match plan {
        Plan::Compute => selector.compute_shader(),
        Plan::Vertex(plan) => selector.vertex_shader(plan),
        Plan::Fragment(plan) => selector.fragment_shader(plan),
        Plan::Prolog(_) => selector.prolog(),
        Plan::Epilog(plan) => selector.epilog(plan),
    }
    selector.prune();
    selector.check_inputs()?;
    Ok(selector.uses_whole_wave)
}

impl Selector<'_> {
    #[inline(never)]
    fn select_all(&mut self) {
        while let Some(&at) = self.upcoming.split_off_first() {
            self.select(at);
        }
    }

    #[inline(always)]
    fn select(&mut self, at: Value) {
        let inst = &self.body[at];
        if inst.op.is_control() {
            return self.control(at, inst);
        }
        if let Some(pair) = self.tables.halves.pair_of(at) {
            self.tables.homes[at] = self.packed(at, pair);
            return;
        }
        if self.tables.uses[at.index()] == 0 && !inst.has_effect() && !matches!(inst.op, Op::EndCf | Op::SaveMask) {
            return;
        }
        self.tables.homes[at] = match inst.op {
            Op::IAdd | Op::ISub | Op::IMul | Op::Shl | Op::LShr => self.integer(inst),
            Op::FAdd(_) | Op::FMul(_) | Op::Fma(_) | Op::FNeg(_) | Op::SToF(_) | Op::UToF(_) => self.float(inst),
            Op::SaveMask | Op::EndCf => self.mask(at, inst),
            Op::Input(input) => self.input(input),
            Op::Copy | Op::Tuple | Op::Extract | Op::Pack64 | Op::Lo | Op::Hi if inst.ty != Ty::Bool => {
                self.arrange(inst)
            }
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Barrier | Op::Fence(..) => self.memory(at, inst),
            Op::Fetch(format) => self.fetch(inst, format),
            Op::LoadInput if let Some(register) = self.handed_over(Slot(inst.imm)) => register,
            Op::ReadClock => self.read_clock(),
            op if op.reads_slot() => self.varying_input(at),
            Op::IsHelper => self.is_helper(),
            Op::Demote => return self.demote(inst.condition()),
            Op::StoreOutput => return self.tables.outputs.push((Slot(inst.imm), inst.value())),
            Op::Cube(part) => self.cube(inst, part),
            op if op.touches_memory() => self.image(at, inst),
            op if op.is_convergent() => self.subgroup(inst),
            _ if inst.ty == Ty::Bool => self.boolean(at, inst),
            op if op.float_operands().is_some() => self.float(inst),
            _ => self.integer(inst),
        };
    }

    fn read_clock(&mut self) -> Operand {
        let time = self.code.register(File::Scalar, 2);
        self.emit(Mnemonic::s_sendmsg_rtn_b64.with(GET_REALTIME), &[time]);
        time
    }

    /// Operations that only group or split registers.
    fn arrange(&mut self, inst: &Inst) -> Operand {
        let first = match inst.op {
            Op::Tuple | Op::Pack64 | Op::Copy => {
                let parts = self.body.operands(inst);
                let file = if self.is_scalar(inst) && inst.op != Op::Tuple { File::Scalar } else { File::Vector };
                let whole = self.code.register(file, inst.ty.dwords());
                parts.iter().fold(0, |dword, &part| {
                    let count = self.body.ty(part).dwords();
                    self.assign(whole.part(dword, count), part);
                    dword + count
                });
                return whole;
            }
            Op::Hi => 1,
            _ if inst.ty == Ty::B32
                && let Some(sgpr) = self.inline_part(inst) =>
            {
                return sgpr;
            }
            _ => self.place_in_tuple(inst.args[0], inst.imm),
        };
        let part = self.home(inst.args[0]).part(first, inst.ty.dwords());
        if part.is_vgpr() || first % inst.ty.dwords().min(4) == 0 {
            return part;
        }
        let aligned = self.code.register(File::Scalar, inst.ty.dwords());
        self.copy_units(aligned, part);
        aligned
    }

    #[inline]
    fn home(&self, value: Value) -> Operand {
        self.tables.homes[value]
    }

    #[inline]
    fn in_vgpr(&self, value: Value) -> bool {
        self.tables.homes.get(value).is_some_and(Operand::is_vgpr)
    }

    /// Whether the scalar unit may compute it.
    #[inline]
    fn is_scalar(&self, inst: &Inst) -> bool {
        !inst.is_divergent() && !self.body.operands(inst).iter().any(|&operand| self.in_vgpr(operand))
    }

    /// The instruction behind `value`, if its one user may do that work itself.
    #[inline]
    fn absorbable(&self, value: Value) -> Option<&Inst> {
        self.body.def(value).filter(|_| self.tables.uses[value.index()] == 1 && value > self.block_start)
    }

    /// Emits an instruction as it is. Its results come first, in any role.
    #[inline]
    fn emit(&mut self, instr: impl Into<Instr>, operands: &[Operand]) {
        let instr = instr.into();
        let range = self.code.push(Opcode::Target(instr), operands).operands();
        for result in self.code.operands[range].iter_mut().take(instr.op.results()) {
            if result.role == Role::Use {
                *result = result.def();
            }
        }
        if instr.op.has(WRITES_SCC) {
            self.scc = Value::NONE;
        }
    }

    /// The same for one result, and quicker.
    #[inline(always)]
    fn emit_one(&mut self, instr: Instr, result: Operand, sources: &[Operand]) {
        debug_assert_eq!(instr.op.results(), 1);
        self.code.compute(instr, result, sources);
        if instr.op.has(WRITES_SCC) {
            self.scc = Value::NONE;
        }
    }

    fn start_block(&mut self, at: Value) -> u32 {
        self.scc = Value::NONE;
        self.block_start = at;
        self.turns = None;
        self.tables.patched.clear();
        self.tables.vector_copies.clear();
        self.tables.wide_constants.clear();
        self.tables.literals.clear();
        if !self.tables.packs.is_empty() {
            self.tables.packs.clear();
        }
        self.tables.swizzles.clear();
        self.tables.shared_pages.clear();
        self.code.start_block(self.loops.len() as u32)
    }
}
