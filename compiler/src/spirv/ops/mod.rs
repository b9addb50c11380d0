//! The instructions in a block, a file for each family. This one hands each instruction to its family.

pub mod arithmetic;
pub mod clock;
pub mod composite;
pub mod convert;
pub mod cooperative;
pub mod derivatives;
pub mod floats;
pub mod functions;
pub mod glsl;
pub mod image;
pub mod integers;
pub mod matrix;
pub mod sampling;
pub mod subgroup;
pub mod trinary;
pub mod vertex_sums;

use crate::ir::Value;
use crate::spirv::Translator;
use crate::spirv::module::binary::{COMMON_OPS, Instruction, nth, split, take};
use crate::spirv::module::values::{Computation, Def};
use crate::spirv::refusal::{Result, unsupported};
use ::spirv::Op as Spv;

impl Translator<'_> {
    #[inline]
    pub fn computation<'w>(&self, op: Spv, operands: &'w [u32]) -> Result<Computation<'w>> {
        let ([ty, id], args) = split(operands)?;
        Ok(Computation { op, ty: self.type_id(ty)?, id, args })
    }

    #[inline(always)]
    pub fn execute(&mut self, instruction: Instruction) -> Result<()> {
        match COMMON_FAMILIES.get(usize::from(instruction.opcode)) {
            Some(&Some((op, family))) => family(self, self.computation(op, instruction.operands)?),
            _ if instruction.is(Spv::Store) => self.store(instruction.operands),
            _ => self.execute_other(instruction.op()?, instruction.operands),
        }
    }

    #[inline(never)]
    fn execute_other(&mut self, op: Spv, operands: &[u32]) -> Result<()> {
        use Spv::*;
        match op {
            Nop | Line | NoLine | SelectionMerge | LoopMerge | AssumeTrueKHR => Ok(()),
            ExtInst | ExtInstWithForwardRefsKHR if self.is_non_semantic(operands) => Ok(()),
            CopyMemory => self.copy_memory(operands),
            ControlBarrier => self.control_barrier(take(operands)?),
            MemoryBarrier => self.memory_barrier(take(operands)?),
            AtomicStore => self.atomic_store(take(operands)?),
            DemoteToHelperInvocation => self.demote(),
            CooperativeMatrixStoreKHR => self.store_matrix(operands),
            ImageWrite => self.image_write(operands),
            _ => known_family(op)?(self, self.computation(op, operands)?),
        }
    }

    pub fn compute(&mut self, c: Computation) -> Result<()> {
        known_family(c.op)?(self, c)
    }

    fn extended(&mut self, c: Computation) -> Result<()> {
        let ([set, number], args) = split(c.args)?;
        let c = Computation { args, ..c };
        match self.ids.slot(set).def {
            Def::Glsl => self.glsl(c, number),
            Def::TrinaryMinmax => self.trinary(c, number),
            _ => Err(self.ids.misused(set, "an instruction set")),
        }
    }
}

type Family = fn(&mut Translator, Computation) -> Result<()>;

/// By opcode. An extended instruction may be only for a debugger, and then names no type that we know.
static COMMON_FAMILIES: [Option<(Spv, Family)>; 256] = {
    let (mut table, mut opcode) = ([None; 256], 0);
    while opcode < table.len() {
        if let Some(op) = COMMON_OPS[opcode]
            && let Some(family) = family(op)
            && !matches!(op, Spv::ExtInst)
        {
            table[opcode] = Some((op, family));
        }
        opcode += 1;
    }
    table
};

fn known_family(op: Spv) -> Result<Family> {
    family(op).ok_or_else(|| unsupported("this instruction"))
}

/// What translates an instruction that has a result.
#[rustfmt::skip]
const fn family(op: Spv) -> Option<Family> {
    use Spv::*;
    Some(match op {
        Undef => |t, c| t.fill(c, |_, ty| Value::undefined(ty)),
        Variable => |t, c| t.function_variable(c),
        Load => |t, c| t.load(c),
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => |t, c| t.access_chain(c),
        ArrayLength => |t, c| t.array_length(c),
        PtrEqual | PtrNotEqual | PtrDiff => |t, c| t.compare_pointers(c),

        CopyObject | CopyLogical | ExpectKHR => |t, c| t.copy(c, nth(c.args, 0)?),
        CompositeConstruct | SampledImage => |t, c| t.construct(c),
        CompositeConstructReplicateEXT => |t, c| t.replicate(c),
        CompositeExtract => |t, c| t.extract(c),
        CompositeInsert => |t, c| t.insert(c),
        VectorShuffle => |t, c| t.shuffle_vectors(c),
        VectorExtractDynamic | VectorInsertDynamic => |t, c| t.dynamic_component(c),
        Select => |t, c| t.select(c),

        IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseAnd | BitwiseOr
        | BitwiseXor => |t, c| t.integer_binary(c),
        SNegate | Not | BitReverse | BitCount => |t, c| t.integer_unary(c),
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => |t, c| t.shift(c),
        BitFieldInsert | BitFieldSExtract | BitFieldUExtract => |t, c| t.bit_field(c),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => |t, c| t.extended_arithmetic(c),
        SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => |t, c| t.integer_dot(c),
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan
        | SLessThan | ULessThanEqual | SLessThanEqual => |t, c| t.compare_integers(c),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot | Any | All => |t, c| t.logical(c),
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | FmaKHR | VectorTimesScalar
        | MatrixTimesScalar => |t, c| t.float_arithmetic(c),
        FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan | FOrdGreaterThan
        | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual | IsNan | IsInf => |t, c| t.compare_floats(c),
        Dot | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct => |t, c| t.product(c),
        CooperativeMatrixLoadKHR => |t, c| t.load_matrix(c),
        CooperativeMatrixMulAddKHR => |t, c| t.multiply_matrices(c),
        CooperativeMatrixLengthKHR => |t, c| t.matrix_length(c),
        Transpose => |t, c| t.transpose(c),
        ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
        | QuantizeToF16 => |t, c| t.convert(c),
        ConvertPtrToU | ConvertUToPtr => |t, c| t.convert_address(c),
        Bitcast => |t, c| t.bitcast(c),
        ExtInst => |t, c| t.extended(c),

        AtomicLoad => |t, c| t.atomic_load(c),
        AtomicExchange | AtomicCompareExchange | AtomicCompareExchangeWeak | AtomicIIncrement | AtomicIDecrement
        | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr
        | AtomicXor | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => |t, c| t.atomic(c),

        GroupNonUniformElect | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual
        | GroupNonUniformBallot | SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR | SubgroupBallotKHR
        | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => |t, c| t.vote(c),
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract | GroupNonUniformBallotBitCount
        | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => |t, c| t.read_ballot(c),
        GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | GroupNonUniformShuffle | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown | GroupNonUniformRotateKHR
        | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap | SubgroupFirstInvocationKHR
        | SubgroupReadInvocationKHR => |t, c| t.exchange(c),
        GroupNonUniformIAdd | GroupNonUniformFAdd | GroupNonUniformIMul | GroupNonUniformFMul | GroupNonUniformSMin
        | GroupNonUniformUMin | GroupNonUniformFMin | GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax
        | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => |t, c| t.scan_lanes(c),

        Image => |t, c| t.image_of(c),
        ImageTexelPointer => |t, c| t.texel_pointer(c),
        ImageRead | ImageFetch => |t, c| t.image_read(c),
        ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => |t, c| t.image_query(c),
        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod | ImageGather | ImageDrefGather | ImageSampleImplicitLod
        | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod | ImageSampleProjDrefImplicitLod => |t, c| t.sample(c),
        ImageQueryLod => |t, c| t.query_level(c),

        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
        | FwidthCoarse => |t, c| t.derivative(c),
        ReadClockKHR => |t, c| t.read_clock(c),
        IsHelperInvocationEXT => |t, c| {
            let is_helper = t.built_in(::spirv::BuiltIn::HelperInvocation, 0)?;
            t.define(c, &[is_helper])
        },
        _ => return None,
    })
}
