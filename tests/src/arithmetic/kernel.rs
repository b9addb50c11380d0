//! The shader that applies one operation to rows of operands.
//!
//! Each operand and result has an 8-byte slot. Narrow operands have rubbish above them, as registers may.

use super::{Case, values};
use crate::harness::Job;
use crate::module::{Id, Module};
use crate::scalar::Type;
use fastrand::Rng;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, LoopControl, Op};

/// Which operands are in the code, where the folder and the instruction selector see them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constants {
    None,
    First,
    Last,
    All,
}

pub struct Kernel<'a> {
    case: &'a Case,
    /// One invocation loops over the rows, rather than each taking one.
    uniform: bool,
    constants: Constants,
    /// The code has a copy of the operation for each run of this many rows, which share their constants.
    run: usize,
    pub rows: Vec<Vec<u64>>,
}

const WORKGROUP: usize = 64;

impl<'a> Kernel<'a> {
    pub const FORMS: [(bool, Constants); 6] = [
        (false, Constants::None),
        (true, Constants::None),
        (true, Constants::All),
        (false, Constants::First),
        (false, Constants::Last),
        (true, Constants::Last),
    ];

    pub fn new(case: &'a Case, uniform: bool, constants: Constants) -> Self {
        let mut rng = Rng::with_seed(constants as u64 * 2 + u64::from(uniform));
        let mut rows = |count: usize| values::rows(&case.inputs, count, &mut rng);
        let (run, rows) = match constants {
            Constants::None if uniform => (256, rows(256)),
            Constants::None => (1280, rows(1280)),
            Constants::All => (1, rows(256 / case.inputs.len())),
            Constants::First | Constants::Last => {
                let run = if uniform { 12 } else { WORKGROUP };
                let position = if constants == Constants::First { 0 } else { case.inputs.len() - 1 };
                let (ty, domain) = case.inputs[position];
                let copy = |constant: u64| {
                    let mut rows = rows(run);
                    rows.iter_mut().for_each(|row| row[position] = constant);
                    rows
                };
                (run, domain.edges(ty).into_iter().flat_map(copy).collect())
            }
        };
        Self { case, uniform, constants, run, rows }
    }

    pub fn job(&self) -> Job {
        let slot = |(&(ty, _), &bits): (&(Type, _), &u64)| (bits | 0xa5c3_96e1_d2b4_875a & !ty.mask()).to_le_bytes();
        let operands = self.rows.iter().flat_map(|row| self.case.inputs.iter().zip(row).flat_map(slot)).collect();
        let results = vec![0xee; self.rows.len() * self.case.outputs.len() * 8];
        let groups = if self.uniform { 1 } else { self.run / WORKGROUP } as u32;
        Job { module: self.module(), buffers: vec![operands, results], groups, ..Job::default() }
    }

    fn module(&self) -> Vec<u8> {
        let mut module = Module::new([if self.uniform { 1 } else { WORKGROUP as u32 }, 1, 1]);
        self.ask_for_float_modes(&mut module);
        let buffers = [0, 1].map(|binding| module.storage_buffer(binding, Type::U32));
        module.decorate(buffers[0], Decoration::NonWritable, &[]);
        module.begin_main();
        if self.run == 1 {
            let row = module.uint(0);
            self.copies(&mut module, buffers, row);
        } else if self.uniform {
            module.counted_loop(self.run as u32, LoopControl::DONT_UNROLL, |module, row| {
                self.copies(module, buffers, row)
            });
        } else {
            let row = module.builtin(BuiltIn::GlobalInvocationId, Some(0));
            self.copies(&mut module, buffers, row);
        }
        module.finish_main()
    }

    fn ask_for_float_modes(&self, module: &mut Module) {
        let types = self.case.inputs.iter().map(|input| input.0).chain(self.case.outputs.iter().copied());
        let widths: std::collections::BTreeSet<u32> =
            types.filter(|ty| matches!(ty, Type::Float(_))).map(Type::bits).collect();
        let modes = [
            (self.case.strict, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
            (self.case.strict, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
            (self.case.strict, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
            (self.case.flushes, Capability::DenormFlushToZero, ExecutionMode::DenormFlushToZero),
        ];
        for (_, capability, mode) in modes.into_iter().filter(|mode| mode.0) {
            module.require(capability);
            widths.iter().for_each(|&bits| module.mode(mode, &[bits]));
        }
    }

    fn copies(&self, module: &mut Module, [operands, results]: [Id; 2], row: Id) {
        let Case { inputs, outputs, emit, .. } = self.case;
        let mut start = |slots: usize| {
            let words = module.uint(slots as u32 * 2);
            module.apply(Op::IMul, Type::U32, &[row, words])
        };
        let (input_start, output_start) = (start(inputs.len()), start(outputs.len()));
        for first in (0..self.rows.len()).step_by(self.run) {
            let operand = |(position, &(ty, _)): (usize, &(Type, _))| {
                let is_constant = match self.constants {
                    Constants::First => position == 0,
                    Constants::Last => position == inputs.len() - 1,
                    other => other == Constants::All,
                };
                if is_constant {
                    return module.constant(ty, self.rows[first][position]);
                }
                let pointers = slot(module, operands, input_start, first * inputs.len() + position);
                let words = pointers.map(|pointer| module.apply(Op::Load, Type::U32, &[pointer]));
                from_words(module, ty, words)
            };
            let values: Vec<Id> = inputs.iter().enumerate().map(operand).collect();
            for (position, value) in emit(module, &values).into_iter().enumerate() {
                let pointers = slot(module, results, output_start, first * outputs.len() + position);
                for (pointer, word) in pointers.into_iter().zip(to_words(module, outputs[position], value)) {
                    module.emit(Op::Store, &[pointer, word]);
                }
            }
        }
    }
}

fn slot(module: &mut Module, buffer: Id, start: Id, slot: usize) -> [Id; 2] {
    [0, 1].map(|half| {
        let offset = module.uint(slot as u32 * 2 + half);
        let index = module.apply(Op::IAdd, Type::U32, &[start, offset]);
        module.element(buffer, Type::U32, index)
    })
}

fn from_words(module: &mut Module, ty: Type, words: [Id; 2]) -> Id {
    match ty {
        Type::U32 => words[0],
        Type::Bool => {
            let one = module.uint(1);
            let bit = module.apply(Op::BitwiseAnd, Type::U32, &[words[0], one]);
            module.apply(Op::IEqual, ty, &[bit, one])
        }
        Type::Int(64) | Type::Float(64) => {
            let pair = super::construct(module, Type::U32, &words);
            module.apply(Op::Bitcast, ty, &[pair])
        }
        Type::Int(_) => module.apply(Op::UConvert, ty, &words[..1]),
        Type::Float(bits) => {
            let integer = from_words(module, Type::Int(bits), words);
            module.apply(Op::Bitcast, ty, &[integer])
        }
    }
}

fn to_words(module: &mut Module, ty: Type, value: Id) -> Vec<Id> {
    let (zero, one) = (module.uint(0), module.uint(1));
    match ty {
        Type::U32 => vec![value, zero],
        Type::Bool => vec![module.apply(Op::Select, Type::U32, &[value, one, zero]), zero],
        Type::Int(64) | Type::Float(64) => super::spread(module, Op::Bitcast.into(), (Type::U32, 2), &[value]),
        Type::Int(_) => vec![module.apply(Op::UConvert, Type::U32, &[value]), zero],
        Type::Float(bits) => {
            let integer = module.apply(Op::Bitcast, Type::Int(bits), &[value]);
            to_words(module, Type::Int(bits), integer)
        }
    }
}
