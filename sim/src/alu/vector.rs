//! The table of VALU opcodes, and the loop that runs one over 32 lanes.

use std::sync::LazyLock;

use super::function::{Function, Lane, Signature};
use super::half_rows::{self, Terms};
use super::{Mode, Spread, Type, compare, float, integer};
use crate::inst::Rate;

/// Opcodes are numbered as in VOP3, where compares start at 0 and the short encodings at these bases.
pub const VOP2: u32 = 0x100;
pub const VOP1: u32 = 0x180;
/// VOP3P follows them.
pub const PACKED: u32 = 0x400;
/// A mixed-sign dot product has four entries this far apart, one for each choice of signed sources.
pub const SIGNS: u32 = 0x80;
/// VINTERP comes last.
pub const INTERPOLATE: u32 = PACKED + 4 * SIGNS;

/// One dword in each of 32 lanes. A wave64 runs as two such halves, as on the hardware.
pub type Row = [u32; 32];

pub struct Inputs<'a> {
    /// Each source's low and high word.
    pub words: [[&'a Row; 2]; 3],
    pub flags: u32,
    pub first_lane: u32,
    pub mode: Mode,
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct Outputs {
    pub words: [Row; 2],
    pub flags: u32,
}

type Run = dyn Fn(&Inputs, &mut Outputs) + Send + Sync;

pub struct Kernel {
    pub signature: Signature,
    pub run: Box<Run>,
}

impl Kernel {
    fn new<P, F: Function<P>>(function: F) -> Self {
        Self { signature: F::SIGNATURE, run: Box::new(move |inputs, outputs| each_lane(&function, inputs, outputs)) }
    }
}

/// Inactive lanes are computed too, which is harmless and lets the loop vectorize.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
fn each_lane<P, F: Function<P>>(function: &F, inputs: &Inputs, outputs: &mut Outputs) {
    let Inputs { words: [a, b, c], flags, first_lane, mode } = *inputs;
    let mut new_flags = 0;
    for i in 0..32 {
        let join = |[low, high]: [&Row; 2]| u64::from(low[i]) | u64::from(high[i]) << 32;
        let lane = Lane { index: first_lane + i as u32, flag: flags >> i & 1 != 0, mode };
        let (bits, flag) = function.call([join(a), join(b), join(c)], lane);
        outputs.words[0][i] = bits as u32;
        if const { matches!(F::SIGNATURE.result, Some(Type::U64 | Type::I64 | Type::F64)) } {
            outputs.words[1][i] = (bits >> 32) as u32;
        }
        new_flags |= u32::from(flag) << i;
    }
    outputs.flags = new_flags;
}

/// Where the operands that the encoding has no field for come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The third source is the destination.
    Accumulate,
    /// The second source is the literal, and the encoding's second is the third.
    LiteralFactor,
    LiteralAddend,
}

pub struct VectorDef {
    pub name: String,
    pub kernel: Kernel,
    /// For rounding other than to nearest.
    pub directed: Option<Kernel>,
    /// For an integer result with the clamp bit.
    pub saturating: Option<Kernel>,
    pub spread: Spread,
    pub rate: Rate,
    pub form: Form,
}

impl VectorDef {
    pub(super) fn directed<P>(&mut self, function: impl Function<P>) -> &mut Self {
        self.directed = Some(Kernel::new(function));
        self
    }

    pub(super) fn saturating<P>(&mut self, function: impl Function<P>) -> &mut Self {
        self.saturating = Some(Kernel::new(function));
        self
    }

    pub(super) fn by_half_rows(&mut self, terms: Terms) -> &mut Self {
        let by_lanes = std::mem::replace(&mut self.kernel.run, Box::new(|_, _| {}));
        self.kernel.run = Box::new(move |inputs, outputs| match half_rows::applies(inputs.mode) {
            true => half_rows::run(terms, inputs, outputs),
            false => by_lanes(inputs, outputs),
        });
        self
    }

    pub(super) fn spread(&mut self, spread: Spread) -> &mut Self {
        self.spread = spread;
        self
    }

    pub(super) fn rate(&mut self, rate: Rate) -> &mut Self {
        self.rate = rate;
        self
    }

    pub(super) fn form(&mut self, form: Form) -> &mut Self {
        self.form = form;
        self
    }
}

pub(super) struct Table(Vec<Option<VectorDef>>);

impl Table {
    pub fn op<P>(&mut self, opcode: u32, name: &str, function: impl Function<P>) -> &mut VectorDef {
        self.insert(opcode, name, Kernel::new(function))
    }

    #[inline(never)]
    fn insert(&mut self, opcode: u32, name: &str, kernel: Kernel) -> &mut VectorDef {
        let signature = kernel.signature;
        let is_double = signature.sources().chain(signature.result).any(|ty| ty == Type::F64);
        self.0[opcode as usize].insert(VectorDef {
            name: name.into(),
            kernel,
            directed: None,
            saturating: None,
            spread: Spread::Whole,
            rate: if is_double { Rate::Double } else { Rate::Full },
            form: Form::Plain,
        })
    }
}

pub fn vector_def(opcode: u32) -> Option<&'static VectorDef> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table((0..INTERPOLATE + 0x80).map(|_| None).collect());
        compare::define(&mut table);
        integer::define(&mut table);
        float::define(&mut table);
        table
    });
    TABLE.0.get(opcode as usize)?.as_ref()
}
