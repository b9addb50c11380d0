//! Lets an opcode be written as a typed closure. The types give its operands and how their bits are read.

use super::Mode;
use super::real::{flush16, flush32, flush64, narrow, widen};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    I16,
    F16,
    I32,
    F32,
    /// Two f16 in a word.
    F16Pair,
    U64,
    I64,
    F64,
}

impl Type {
    pub fn is_half(self) -> bool {
        matches!(self, Self::I16 | Self::F16)
    }

    pub fn dwords(self) -> usize {
        if matches!(self, Self::U64 | Self::I64 | Self::F64) { 2 } else { 1 }
    }

    /// The sign's place in the top word, for the types that take `abs` and `neg`.
    pub fn sign(self) -> Option<u32> {
        match self {
            Self::F16 => Some(1 << 15),
            Self::F32 | Self::F64 => Some(1 << 31),
            Self::F16Pair => Some(1 << 31 | 1 << 15),
            _ => None,
        }
    }
}

/// An f16, held as the f32 that it equals or will be rounded from.
#[derive(Clone, Copy)]
pub struct Half(pub f32);

#[derive(Clone, Copy)]
pub struct HalfPair(pub [f32; 2]);

/// A float's bits: sign modifiers apply, and denormal modes do not.
#[derive(Clone, Copy)]
pub struct Bits<T>(pub T);

/// As a parameter after the operands: the lane's bit of the incoming mask, or SCC.
#[derive(Clone, Copy)]
pub struct Flag(pub bool);

/// As a parameter after the operands: where and under which mode the function runs.
#[derive(Clone, Copy, Default)]
pub struct Lane {
    pub index: u32,
    pub flag: bool,
    pub mode: Mode,
}

pub trait Input {
    const TYPE: Option<Type>;
    const IS_FLAG: bool = false;
    fn load(bits: u64, lane: Lane) -> Self;
}

pub trait Output {
    const TYPE: Option<Type>;
    const HAS_FLAG: bool = false;
    fn store(self, mode: Mode) -> (u64, bool);
}

macro_rules! operand {
    ($($rust:ty: $ty:ident, |$bits:ident, $from:pat_param| $load:expr, |$value:ident, $to:pat_param| $store:expr;)+) => {$(
        impl Input for $rust {
            const TYPE: Option<Type> = Some(Type::$ty);
            #[inline(always)]
            fn load($bits: u64, Lane { mode: $from, .. }: Lane) -> Self {
                $load
            }
        }

        impl Output for $rust {
            const TYPE: Option<Type> = Some(Type::$ty);
            #[inline(always)]
            fn store(self, $to: Mode) -> (u64, bool) {
                let $value = self;
                (u64::from($store), false)
            }
        }
    )+};
}

operand! {
    u16: I16, |bits, _| bits as u16, |value, _| value;
    i16: I16, |bits, _| bits as i16, |value, _| value as u16;
    u32: I32, |bits, _| bits as u32, |value, _| value;
    i32: I32, |bits, _| bits as i32, |value, _| value as u32;
    u64: U64, |bits, _| bits, |value, _| value;
    i64: I64, |bits, _| bits as i64, |value, _| value as u64;
    Bits<u16>: F16, |bits, _| Bits(bits as u16), |value, _| value.0;
    Bits<u32>: F32, |bits, _| Bits(bits as u32), |value, _| value.0;
    Bits<u64>: F64, |bits, _| Bits(bits), |value, _| value.0;
    f32: F32,
        |bits, mode| f32::from_bits(flush32(bits as u32, mode.single().reads_denormals)),
        |value, mode| flush32(value.to_bits(), mode.single().writes_denormals);
    f64: F64,
        |bits, mode| f64::from_bits(flush64(bits, mode.other().reads_denormals)),
        |value, mode| flush64(value.to_bits(), mode.other().writes_denormals);
    Half: F16,
        |bits, mode| Half(widen(flush16(bits as u32, mode.other().reads_denormals))),
        |value, mode| flush16(narrow(value.0, mode.other().rounding, mode.saturates_f16()), mode.other().writes_denormals);
}

impl Input for HalfPair {
    const TYPE: Option<Type> = Some(Type::F16Pair);
    #[inline(always)]
    fn load(bits: u64, lane: Lane) -> Self {
        Self([Half::load(bits, lane).0, Half::load(bits >> 16, lane).0])
    }
}

impl Input for Flag {
    const TYPE: Option<Type> = None;
    const IS_FLAG: bool = true;
    #[inline(always)]
    fn load(_: u64, lane: Lane) -> Self {
        Self(lane.flag)
    }
}

impl Input for Lane {
    const TYPE: Option<Type> = None;
    #[inline(always)]
    fn load(_: u64, lane: Lane) -> Self {
        lane
    }
}

impl Output for bool {
    const TYPE: Option<Type> = None;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn store(self, _: Mode) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const TYPE: Option<Type> = T::TYPE;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn store(self, mode: Mode) -> (u64, bool) {
        (self.0.store(mode).0, self.1)
    }
}

#[derive(Clone, Copy)]
pub struct Signature {
    parameters: &'static [Option<Type>],
    pub result: Option<Type>,
    pub reads_flag: bool,
    pub writes_flag: bool,
}

impl Signature {
    pub fn sources(self) -> impl Iterator<Item = Type> {
        self.parameters.iter().copied().flatten()
    }

    pub fn result_dwords(self) -> usize {
        self.result.map_or(0, Type::dwords)
    }
}

pub trait Function<Parameters>: Send + Sync + 'static {
    const SIGNATURE: Signature;
    fn call(&self, sources: [u64; 3], lane: Lane) -> (u64, bool);
}

macro_rules! function {
    ($($parameter:ident $slot:literal),+) => {
        impl<$($parameter: Input,)+ R: Output, F> Function<($($parameter,)+)> for F
        where
            F: Fn($($parameter),+) -> R + Send + Sync + 'static,
        {
            const SIGNATURE: Signature = Signature {
                parameters: &[$($parameter::TYPE),+],
                result: R::TYPE,
                reads_flag: $($parameter::IS_FLAG)||+,
                writes_flag: R::HAS_FLAG,
            };

            #[inline(always)]
            fn call(&self, sources: [u64; 3], lane: Lane) -> (u64, bool) {
                self($($parameter::load(sources[$slot], lane)),+).store(lane.mode)
            }
        }
    };
}

function!(A 0);
function!(A 0, B 1);
function!(A 0, B 1, C 2);
// A fourth parameter is never an operand, so its slot does not matter.
function!(A 0, B 1, C 2, D 2);
