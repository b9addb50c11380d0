//! Instruction selection: one walk over the IR.
//!
//! A value is computed in the form that its shape suggests, and converted when a use wants
//! another. Conversions go before the loops that the value is constant in. Values that are
//! constant for the whole dispatch are computed once, in block 0, and live in the workspace.
//! Selection is free to emit what nobody may need, since `prune` follows.

mod address;
mod atomic;
mod control;
mod emit;
mod extract;
mod filter;
mod float;
mod guard;
mod guess;
mod half;
mod image;
mod invariant;
mod lane_loop;
mod load;
mod mask;
mod patterned;
mod primitive;
mod prune;
mod rows;
mod runs;
mod scalar;
mod store;
mod subgroup;
mod update;
mod vector;
mod wide;

pub use image::is_call;

use super::code::{BlockLabel, Geometry, Instr, Program, in_memory, tag};
use super::hashing::WordMap;
use super::workspace;
use crate::backend::cpu::shape::{Shape, Shapes};
use crate::codegen::code::{Opcode, Operand};
use crate::codegen::prune::Pruner;
use crate::codegen::regions::{Regions, Walk};
use crate::ir::{Body, Info, Inst, Op, Ty, Value};
use crate::support::List;
use control::{Loop, Region};
use mask::Mask;

/// The forms that a value can be held in. A tuple has the first two for each dword.
#[derive(Clone, Copy)]
enum Form {
    /// The origin; for a `Bool`, zero or one.
    Scalar,
    /// A dword for each lane: the low one of a `B64`, all ones or none for a `Bool`.
    Vector,
    /// A `B64`'s high dwords, a `Bool`'s opposite, or an `f16`: as `f32` if `is_half`, otherwise packed.
    Other,
    /// For a likely value: its place in `Buffers::guesses`.
    Guess,
    /// A `B64` as qwords: of the first two lanes in every four, then of the last two.
    WideLow,
    WideHigh,
}

/// An operand, and the scope inside which it has been computed.
#[derive(Clone, Copy)]
struct Held {
    operand: Operand,
    scope: u32,
}

impl Held {
    const NOTHING: Self = Self { operand: Operand::immediate(0), scope: u32::MAX };
}

/// What selection keeps between shaders.
#[derive(Default)]
pub struct Buffers {
    /// By value: where its forms start in `held`.
    first_held: List<u32>,
    held: List<Held>,
    uses: List<u32>,
    /// By tuple: a bit for each dword that is read. Empty until an image operation asks.
    read_dwords: List<u8>,
    /// By scope: whether it is still open. Scope 0 always is.
    open_scopes: List<bool>,
    pruner: Pruner<Instr>,
    /// The first instruction to ask for each invariant input.
    inputs: List<Value>,
    /// By a few bits of its offset: the latest invariant load.
    arguments: List<Value>,
    guesses: List<guess::Guess>,
    steps: List<guess::Step>,
    /// By the place of an input, and a descriptor's offset from it: the buffer's address and size.
    descriptors: WordMap<(u32, u32), [Operand; 2]>,
    /// By the place of such a size, and by reach: the first offset that is out of bounds.
    limits: WordMap<(u32, u32), Operand>,
    /// By the offsets of runs and their lanes: the scope in which they are scalars, and those.
    run_offsets: WordMap<(Value, u32), (u32, runs::Scalars)>,
}

struct Selector<'a> {
    body: &'a Body,
    info: &'a Info,
    shapes: &'a Shapes,
    geometry: Geometry,
    program: &'a mut Program,
    buffers: &'a mut Buffers,
    regions: Regions<Region>,
    loops: List<Loop>,
    mask: Mask,
    scope: u32,
    in_cold_code: bool,
    zero: Operand,
    /// Invariant scalars fill a vector's room at a time.
    next_scalar: u32,
}

/// Fills `program`, whose geometry is set.
pub fn select(body: &Body, info: &Info, shapes: &Shapes, buffers: &mut Buffers, program: &mut Program) {
    program.start(info);
    buffers.start(body);
    let (geometry, mask) = (program.geometry, Mask::new(Operand::immediate(0), Value::ROOT));
    // It follows the tables, so a whole register may be read from any place in those.
    let zero = in_memory(tag::CONSTANT | tag::SPLAT, program.constants.splat(0));
    let (regions, loops) = (Regions::default(), List::new());
    let mut selector = Selector {
        body,
        info,
        shapes,
        geometry,
        program,
        buffers,
        regions,
        loops,
        mask,
        scope: 0,
        in_cold_code: false,
        zero,
        next_scalar: 0,
    };
    selector.run();
    prune::prune(program, &mut buffers.pruner, workspace::invariants_start(info));
    program.connect_blocks();
}

impl Buffers {
    fn start(&mut self, body: &Body) {
        self.first_held.clear();
        self.first_held.resize(body.len(), u32::MAX);
        self.held.clear();
        self.read_dwords.clear();
        body.count_uses(&mut self.uses);
        self.open_scopes.clear();
        self.open_scopes.push(true);
        self.pruner.clear();
        self.inputs.clear();
        self.arguments.reset(invariant::REMEMBERED_ARGUMENTS, Value::NONE);
        self.guesses.clear();
        self.steps.clear();
        self.descriptors.clear();
        self.limits.clear();
        self.run_offsets.clear();
    }
}

impl Selector<'_> {
    fn run(&mut self) {
        let (invariants, wave) = (self.label(), self.label());
        self.bind(invariants);
        self.jump(wave);
        self.bind(wave);
        self.mask = self.first_mask();
        let body = self.body;
        for (at, inst) in body.iter() {
            match inst.op {
                Op::SaveMask | Op::EndCf | Op::Tuple | Op::Nop | Op::Param | Op::Result => {}
                // x86-64 orders memory as strongly as acquire and release ask.
                Op::Fence(..) => {}
                Op::Barrier => self.barrier(),
                Op::Unreachable => self.push(Instr::Exit, &[]),
                op if op.is_control() => self.walk(body, at),
                // An earlier load has seen to it.
                _ if self.is_reserved(at) => {}
                _ if inst.ty != Ty::Void && self.shape(at).invariant => self.invariant(at, inst),
                _ => self.instruction(at, inst),
            }
        }
        self.push(Instr::Exit, &[]);
    }

    fn instruction(&mut self, at: Value, inst: &Inst) {
        self.reserve(at);
        match inst.op {
            Op::Input(input) => self.input(at, input),
            Op::Extract => self.extract(at, inst),
            Op::ReadClock => self.read_clock(at),
            Op::Load(access) => self.load(at, inst, access),
            Op::Store(access) => self.store(inst, access),
            Op::Atomic(space, atomic) => self.atomic(at, inst, space, atomic),
            Op::LoadRuns(lanes, bytes) => self.load_runs(at, inst, lanes.into(), bytes.into()),
            Op::StoreRuns(lanes, bytes) => self.store_runs(inst, lanes.into(), bytes.into()),
            Op::LoadStrips => self.load_strips(at, inst),
            Op::StoreStrips => self.store_strips(inst),
            Op::LoadPrimitive(count) => self.load_primitive(at, inst, count.into()),
            Op::LoadRecords => self.load_records(at, inst),
            Op::FilterTexels => self.filter_texels(at, inst),
            Op::FilterAt => self.filter_at(at, inst),
            op if is_call(op) => self.image(at, inst),
            op if op.is_convergent() => self.subgroup(at, inst),
            _ if self.shape(at).is_derived() => {}
            _ if self.shape(at).in_vector => self.vector_instruction(at, inst),
            // Most only decide a branch, which does its own comparing.
            Op::ICmp(..) => {}
            _ if inst.ty == Ty::B32 && self.shape(at).has_zero_origin() => {
                self.hold(at, Form::Scalar, Operand::immediate(0))
            }
            _ => {
                let origin = self.scalar_instruction(inst);
                self.hold(at, Form::Scalar, origin);
            }
        }
    }

    fn barrier(&mut self) {
        if self.info.invocations() > self.geometry.lanes() {
            self.program.has_barrier = true;
            self.program.function.push(Opcode::Target(Instr::Barrier), &[]).reports_live = true;
        }
    }

    fn extract(&mut self, at: Value, inst: &Inst) {
        let first = self.buffers.first_held[inst.args[0].index()] as usize + 2 * inst.imm as usize;
        let [scalar, vector] = [0, 1].map(|form| self.buffers.held[first + form]);
        if inst.ty == Ty::B32 {
            *self.held_mut(at, Form::Scalar) = scalar;
            *self.held_mut(at, Form::Vector) = vector;
        } else if self.shape(at).in_vector {
            self.hold_halves(at, [vector.operand, self.buffers.held[first + 3].operand]);
        } else {
            let whole = self.join_halves(scalar.operand, self.buffers.held[first + 2].operand);
            self.hold(at, Form::Scalar, whole);
        }
    }

    #[inline(always)]
    fn shape(&self, value: Value) -> Shape {
        self.shapes.of(self.body, value)
    }

    /// Makes room for the forms of a value.
    #[inline]
    fn reserve(&mut self, value: Value) {
        let Buffers { first_held, held, .. } = self.buffers;
        first_held[value.index()] = held.len() as u32;
        match self.body[value].ty {
            Ty::Void => {}
            Ty::B64 => held.extend_from_slice(&[Held::NOTHING; 6]),
            ty if ty.is_tuple() => held.resize(held.len() + 2 * ty.dwords() as usize, Held::NOTHING),
            _ => held.extend_from_slice(&[Held::NOTHING; 4]),
        }
    }

    #[inline]
    fn is_reserved(&self, value: Value) -> bool {
        self.buffers.first_held[value.index()] != u32::MAX
    }

    #[inline]
    fn held_mut(&mut self, value: Value, form: Form) -> &mut Held {
        &mut self.buffers.held[self.buffers.first_held[value.index()] as usize + form as usize]
    }

    /// Records a form that was computed where the value is defined.
    #[inline]
    fn hold(&mut self, value: Value, form: Form, operand: Operand) {
        *self.held_mut(value, form) = Held { operand, scope: 0 };
    }

    #[inline]
    fn visible(&self, held: Held) -> Option<Operand> {
        (self.buffers.open_scopes.get(held.scope as usize) == Some(&true)).then_some(held.operand)
    }

    #[inline]
    fn held(&self, value: Value, form: Form) -> Option<Operand> {
        self.visible(self.buffers.held[*self.buffers.first_held.get(value.index())? as usize + form as usize])
    }

    /// A form of `value`, which `convert` makes from another if it is not at hand.
    #[inline]
    fn form(&mut self, value: Value, form: Form, convert: impl FnOnce(&mut Self) -> Operand) -> Operand {
        self.held(value, form).unwrap_or_else(|| {
            let held = if self.shape(value).invariant {
                Held { operand: self.once_per_dispatch(convert), scope: 0 }
            } else {
                self.outside_loops(value, convert)
            };
            *self.held_mut(value, form) = held;
            held.operand
        })
    }

    /// Runs `compute`, which reads only what exists at `since`, before the loops opened after that.
    fn outside_loops(&mut self, since: Value, compute: impl FnOnce(&mut Self) -> Operand) -> Held {
        let start = self.position();
        let operand = compute(self);
        match self.loops.get(self.loops.partition_point(|open| open.opener <= since)) {
            Some(&Loop { entry, outer_scope, .. }) => {
                self.defer(start, entry);
                Held { operand, scope: outer_scope }
            }
            None => Held { operand, scope: self.scope },
        }
    }

    fn position(&self) -> u32 {
        self.program.function.insts.len() as u32
    }

    /// Moves the instructions from `start` on to before the one at `place`.
    fn defer(&mut self, start: u32, place: u32) {
        self.buffers
            .pruner
            .deferred
            .extend(self.program.function.insts.drain(start as usize..).map(|inst| (place, inst)));
    }

    /// Starts a stretch of code that what follows it cannot count on, and returns the scope around it.
    fn open_scope(&mut self) -> u32 {
        self.buffers.open_scopes.push(true);
        std::mem::replace(&mut self.scope, self.buffers.open_scopes.len() as u32 - 1)
    }

    fn close_scope(&mut self, outer: u32) {
        self.buffers.open_scopes[self.scope as usize] = false;
        self.scope = outer;
    }

    fn label(&mut self) -> BlockLabel {
        self.program.blocks.push(0);
        BlockLabel(self.program.blocks.len() as u32 - 1)
    }

    /// Starts a block. The one before it must have ended with a jump.
    fn bind(&mut self, label: BlockLabel) {
        let depth = if self.in_cold_code { 0 } else { self.loops.len() as u32 };
        self.program.blocks[label.0 as usize] = self.program.function.start_block(depth);
        self.program.cold.push(self.in_cold_code);
    }
}
