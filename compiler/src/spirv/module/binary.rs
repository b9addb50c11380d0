//! The binary form: the header, the byte order, and cutting words into instructions.

use crate::spirv::limits;
use crate::spirv::refusal::{Result, exceeded, invalid, unsupported, unsupported_enumerant};
use crate::support::List;
use ::spirv::{MAGIC_NUMBER, Op as Spv};

pub const HEADER_WORDS: u32 = 5;

/// The commonest instructions, by opcode. `Spv::from_u32` tries ranges in turn, which took a
/// sixteenth of the front end's time.
#[rustfmt::skip]
pub static COMMON_OPS: [Option<Spv>; 256] = {
    use Spv::*;
    let ops = [
        Line, Decorate, MemberDecorate, TypePointer, TypeVector, TypeStruct, Constant, SpecConstant,
        ConstantComposite, SpecConstantOp, Variable, Load, Store, AccessChain, FunctionCall, ExtInst, VectorShuffle,
        CompositeConstruct, CompositeExtract, CompositeInsert, ConvertSToF, ConvertUToF, UConvert, SConvert, FConvert,
        Bitcast, FNegate, IAdd, FAdd, ISub, FSub, IMul, FMul, UDiv, SDiv, FDiv, UMod, UMulExtended, VectorTimesScalar,
        LogicalOr, LogicalAnd, LogicalNot, Select, IEqual, INotEqual, UGreaterThanEqual, SGreaterThanEqual, ULessThan,
        SLessThan, ShiftRightLogical, ShiftLeftLogical, BitwiseOr, BitwiseAnd, LoopMerge, SelectionMerge, Label,
        Branch, BranchConditional, Switch, Return, Dot, MatrixTimesVector, SampledImage, ImageSampleImplicitLod,
        ImageSampleExplicitLod, FOrdLessThan, FOrdGreaterThan, Phi, TypeArray, TypeFunction, FunctionParameter,
        Capability, TypeInt, TypeFloat, TypeRuntimeArray, ConvertFToS, ConvertFToU, SMod, SNegate, UGreaterThan,
        SGreaterThan, ULessThanEqual, SLessThanEqual, BitwiseXor, ShiftRightArithmetic, ControlBarrier, ReturnValue,
    ];
    let (mut table, mut n) = ([None; 256], 0);
    while n < ops.len() {
        table[ops[n] as usize] = Some(ops[n]);
        n += 1;
    }
    table
};

/// Puts `module` into `words` in the host's byte order, and returns its id bound.
pub fn read(module: &[u8], words: &mut List<u32>) -> Result<u32> {
    let (chunks, rest) = module.as_chunks::<4>();
    let swapped = match chunks.first().map(|&first| u32::from_le_bytes(first)) {
        Some(MAGIC_NUMBER) => false,
        Some(first) if first.swap_bytes() == MAGIC_NUMBER => true,
        _ => return Err(at(0, invalid(describe_stranger(module)))),
    };
    if module.len() > limits::MODULE_BYTES as usize {
        return Err(exceeded("bytes in the module", limits::MODULE_BYTES));
    }
    words.clear();
    words.extend(chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)));
    if swapped {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    let end = words.len() as u32;
    let Some(&[_, version, _, bound, _]) = words.first_chunk() else {
        return Err(at(end, invalid("the module is cut short inside its header")));
    };
    if !rest.is_empty() {
        return Err(at(
            end,
            invalid(format_args!("the module is cut short: {} bytes are not whole words", module.len())),
        ));
    }
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(at(1, unsupported(format_args!("SPIR-V version {major}.{minor}"))));
    }
    if bound > limits::IDS {
        return Err(at(3, exceeded("ids", limits::IDS)));
    }
    Ok(bound)
}

fn at(word: u32, mut error: Box<crate::Error>) -> Box<crate::Error> {
    error.word = Some(word);
    error
}

/// Says what was given in place of a module.
#[cold]
fn describe_stranger(bytes: &[u8]) -> &'static str {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
    let has = |marks: &[&str]| marks.iter().any(|mark| start.contains(mark));
    if bytes.is_empty() {
        "the module is empty"
    } else if has(&["; SPIR-V", "OpCapability", "OpEntryPoint"]) {
        "this is SPIR-V assembly text, not a binary; assemble it with spirv-as"
    } else if has(&["#version", "gl_GlobalInvocationID", "local_size_x"]) {
        "this is GLSL source, not a SPIR-V binary; compile it with glslangValidator -V"
    } else if has(&["[numthreads", "@compute"]) {
        "this is shader source, not a SPIR-V binary; compile it to SPIR-V first"
    } else {
        "this is not a SPIR-V binary: it does not start with the magic number 0x07230203"
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub opcode: u16,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn at(words: &'a [u32], word: u32) -> Result<Self> {
        let first = words.get(word as usize).copied().unwrap_or(0);
        match words.get(word as usize + 1..word as usize + (first >> 16) as usize) {
            Some(operands) => Ok(Self { opcode: first as u16, operands }),
            None if first >> 16 == 0 => Err(invalid("the instruction's word count is zero")),
            None => Err(invalid("the module is cut short inside this instruction")),
        }
    }

    /// The instructions from `word` on, with their offsets, as far as they can be read.
    pub fn all_from(words: &'a [u32], word: u32) -> impl Iterator<Item = (u32, Self)> {
        let at = move |word: u32| Some((word, Self::at(words, word).ok()?));
        std::iter::successors(at(word), move |(word, last)| at(word + last.words()))
    }

    #[inline]
    pub fn op(self) -> Result<Spv> {
        let (opcode, common) = (self.opcode.into(), COMMON_OPS.get(usize::from(self.opcode)).copied().flatten());
        common.or_else(|| Spv::from_u32(opcode)).ok_or_else(|| unsupported_enumerant("opcode", None::<Spv>, opcode))
    }

    #[inline]
    pub fn is(self, op: Spv) -> bool {
        self.opcode == op as u16
    }

    #[inline]
    pub fn words(self) -> u32 {
        self.operands.len() as u32 + 1
    }
}

/// The first `N` operands, and the rest.
#[inline]
pub fn split<const N: usize>(operands: &[u32]) -> Result<([u32; N], &[u32])> {
    let (first, rest) = operands.split_first_chunk().ok_or_else(|| invalid("too few operands"))?;
    Ok((*first, rest))
}

#[inline]
pub fn take<const N: usize>(operands: &[u32]) -> Result<[u32; N]> {
    Ok(split(operands)?.0)
}

#[inline]
pub fn nth(operands: &[u32], n: usize) -> Result<u32> {
    operands.get(n).copied().ok_or_else(|| invalid("too few operands"))
}

/// A literal string, which ends at a zero byte.
#[derive(Clone, Copy)]
pub struct Literal<'a>(pub &'a [u32]);

impl<'a> Literal<'a> {
    /// The operands that follow it.
    pub fn rest(self) -> &'a [u32] {
        self.0.get(self.bytes().count() / 4 + 1..).unwrap_or_default()
    }

    fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn is(self, text: &str) -> bool {
        self.bytes().eq(text.bytes())
    }

    pub fn starts_with(self, text: &str) -> bool {
        self.bytes().take(text.len()).eq(text.bytes())
    }

    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.bytes().collect::<Vec<u8>>()).into_owned()
    }
}
