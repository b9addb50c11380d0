//! The one scan of a module: everything outside functions, and where each function's blocks lie.

use super::binary::{HEADER_WORDS, Instruction, Literal, nth, split, take};
use super::decorations::{Qualifiers, WHOLE};
use super::features;
use super::values::Def;
use crate::spirv::Translator;
use crate::spirv::control::structurize::{Block, Function};
use crate::spirv::refusal::{Result, ensure, invalid, unsupported, unsupported_enumerant};
use ::spirv::{AddressingModel, Capability, MemoryModel, Op as Spv};

/// Facts about the module as a whole.
#[derive(Default)]
pub struct Module {
    /// The `OpEntryPoint` to compile, and its function's id.
    pub entry: Option<(u32, u32)>,
    /// The entry point's `LocalSize` or `LocalSizeId`.
    pub size_mode: Option<u32>,
    /// Its `FPFastMathDefault` modes.
    pub fast_math_modes: Vec<u32>,
    /// The constant that is decorated `WorkgroupSize`, and overrides the mode.
    pub size_constant: Option<u32>,
    pub vulkan_memory_model: bool,
    /// Capabilities that call for work ahead of the entry point's code.
    pub variable_pointers: bool,
    pub sample_rate_shading: bool,
    pub interpolation_functions: bool,
    /// The entry point has the mode `Xfb`.
    pub captures: bool,
    pub derivative_group: Option<DerivativeGroup>,
    /// Whether any function has an `OpKill`, and any an instruction that takes derivatives.
    pub has_kill: bool,
    pub has_derivatives: bool,
    /// By `Float`: whether all of its arithmetic is exact.
    pub exact: [bool; 3],
    /// By `Float`: whether it rounds toward zero, if an execution mode says.
    pub stated_rounding: [Option<bool>; 3],
    /// The ordering that any decoration asks for, assumed where a pointer's origin is unknown.
    pub ordering: Qualifiers,
    /// The scalars in the largest constant.
    pub largest_constant: u32,
    /// How many of `Ids::scalars` belong to constants.
    pub constant_scalars: u32,
}

/// Which invocations of a compute shader make a quad: squares of them, or rows of four.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DerivativeGroup {
    Quads,
    Linear,
}

impl<'a> Translator<'a> {
    /// Returns the entry point's function.
    pub fn scan(&mut self) -> Result<u32> {
        self.word = HEADER_WORDS;
        while (self.word as usize) < self.words.len() {
            let instruction = Instruction::at(self.words, self.word)?;
            if instruction.is(Spv::Function) {
                self.scan_function(instruction)?;
                continue;
            }
            if !instruction.is(Spv::Name) && !instruction.is(Spv::MemberName) {
                self.declare(instruction.op()?, instruction.operands)?;
            }
            self.word += instruction.words();
        }
        self.module.constant_scalars = self.mark();
        let Some((word, id)) = self.module.entry else { return Err(self.no_entry_point()) };
        self.word = word;
        let Def::Function(function) = self.ids.slot(id).def else {
            return Err(invalid("the entry point's function is missing; the module may be cut short"));
        };
        self.out.info.entry = Literal(&Instruction::at(self.words, word)?.operands[2..]).text();
        // These modes name constants, which come later in the module.
        self.settle_workgroup_size()?;
        self.settle_fast_math()?;
        self.word = word;
        Ok(function)
    }

    fn declare(&mut self, op: Spv, operands: &[u32]) -> Result<()> {
        use Spv::*;
        match op {
            Nop | Source | SourceContinued | SourceExtension | String | Line | NoLine | ModuleProcessed
            | DecorationGroup | DecorateId | DecorateString | MemberDecorateString => Ok(()),
            Capability => self.capability(nth(operands, 0)?),
            Extension => features::check_extension(Literal(operands)),
            ExtInstImport => self.import(operands),
            MemoryModel => self.memory_model(take(operands)?),
            EntryPoint => self.entry_point(operands),
            ExecutionMode | ExecutionModeId => self.execution_mode(operands),
            Decorate => {
                let ([id, decoration], literals) = split(operands)?;
                self.decorate(id, WHOLE, decoration, literals)
            }
            MemberDecorate => {
                let ([id, member, decoration], literals) = split(operands)?;
                self.decorate(id, member, decoration, literals)
            }
            GroupDecorate => {
                let ([group], ids) = split(operands)?;
                ids.iter().try_for_each(|&id| self.apply_group(group, id, WHOLE))
            }
            GroupMemberDecorate => {
                let ([group], members) = split(operands)?;
                members.as_chunks().0.iter().try_for_each(|&[id, member]| self.apply_group(group, id, member))
            }
            TypeVoid
            | TypeBool
            | TypeInt
            | TypeFloat
            | TypeVector
            | TypeMatrix
            | TypeImage
            | TypeSampler
            | TypeSampledImage
            | TypeArray
            | TypeRuntimeArray
            | TypeStruct
            | TypePointer
            | TypeForwardPointer
            | TypeFunction
            | TypeCooperativeMatrixKHR => self.declare_type(op, operands),
            ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantComposite
            | ConstantCompositeReplicateEXT
            | ConstantNull
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantCompositeReplicateEXT
            | SpecConstantOp
            | Undef => self.declare_constant(self.computation(op, operands)?),
            Variable => self.declare_global(self.computation(op, operands)?),
            ExtInst | ExtInstWithForwardRefsKHR if self.is_non_semantic(operands) => Ok(()),
            _ => Err(unsupported("outside a function, this instruction")),
        }
    }

    pub fn is_non_semantic(&self, operands: &[u32]) -> bool {
        matches!(operands, &[_, _, set, ..] if matches!(self.ids.slot(set).def, Def::NonSemantic))
    }

    /// Whether the instruction only tells a debugger something.
    pub fn is_debug(&self, instruction: Instruction) -> bool {
        let extended = instruction.is(Spv::ExtInst) || instruction.is(Spv::ExtInstWithForwardRefsKHR);
        [Spv::Line, Spv::NoLine, Spv::Nop].into_iter().any(|op| instruction.is(op))
            || (extended && self.is_non_semantic(instruction.operands))
    }

    fn capability(&mut self, number: u32) -> Result<()> {
        self.module.variable_pointers |= number == Capability::VariablePointers as u32;
        self.module.sample_rate_shading |= number == Capability::SampleRateShading as u32;
        self.module.interpolation_functions |= number == Capability::InterpolationFunction as u32;
        features::check_capability(number, self.lacking)
    }

    fn import(&mut self, operands: &[u32]) -> Result<()> {
        let ([id], name) = split(operands)?;
        let name = Literal(name);
        if name.is("GLSL.std.450") {
            self.ids.declare(id, Def::Glsl)
        } else if name.is("SPV_AMD_shader_trinary_minmax") {
            self.ids.declare(id, Def::TrinaryMinmax)
        } else if name.starts_with("NonSemantic.") || name.is("OpenCL.DebugInfo.100") || name.is("DebugInfo") {
            self.ids.declare(id, Def::NonSemantic)
        } else {
            Err(unsupported(format_args!("instruction set {}", name.text().escape_debug())))
        }
    }

    fn memory_model(&mut self, [addressing, memory]: [u32; 2]) -> Result<()> {
        match AddressingModel::from_u32(addressing) {
            Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {}
            other => return Err(unsupported_enumerant("addressing model", other, addressing)),
        }
        self.module.vulkan_memory_model = match MemoryModel::from_u32(memory) {
            Some(MemoryModel::Simple | MemoryModel::GLSL450) => false,
            Some(MemoryModel::Vulkan) => true,
            other => return Err(unsupported_enumerant("memory model", other, memory)),
        };
        Ok(())
    }

    /// Notes a function's blocks, and leaves `self.word` after its end.
    fn scan_function(&mut self, header: Instruction) -> Result<()> {
        let [result, id] = take(header.operands)?;
        let (result, start) = (self.type_id(result)?, self.word);
        self.ids.declare(id, Def::Function(self.plan.functions.len() as u32))?;
        self.word += header.words();
        let (parameters, first_block) = (self.word, self.plan.blocks.len() as u32);
        loop {
            let instruction = self.next_in_function(start)?;
            match instruction.op()? {
                Spv::Label => self.scan_block(instruction, start)?,
                Spv::FunctionEnd => {
                    let blocks = first_block..self.plan.blocks.len() as u32;
                    self.plan.functions.push(Function::new(result, parameters..self.word, blocks));
                    self.word += instruction.words();
                    return Ok(());
                }
                op => {
                    ensure(
                        op == Spv::FunctionParameter || self.is_debug(instruction),
                        "the instruction is in no block",
                    )?;
                    self.word += instruction.words();
                }
            }
        }
    }

    fn scan_block(&mut self, label: Instruction, function_start: u32) -> Result<()> {
        // Bare numbers, so that the scan need not decode the other opcodes.
        const PHI: u16 = Spv::Phi as u16;
        const LOOP_MERGE: u16 = Spv::LoopMerge as u16;
        const SELECTION_MERGE: u16 = Spv::SelectionMerge as u16;
        const LABEL: u16 = Spv::Label as u16;
        const FUNCTION_END: u16 = Spv::FunctionEnd as u16;
        const BRANCH: u16 = Spv::Branch as u16;
        const UNREACHABLE: u16 = Spv::Unreachable as u16;
        const KILL: u16 = Spv::Kill as u16;
        const SAMPLE: u16 = Spv::ImageSampleImplicitLod as u16;
        const SAMPLE_PROJECTED: u16 = Spv::ImageSampleProjDrefImplicitLod as u16;
        const QUERY_LEVEL: u16 = Spv::ImageQueryLod as u16;
        const DERIVATIVE: u16 = Spv::DPdx as u16;
        const WIDTH: u16 = Spv::FwidthCoarse as u16;
        const TERMINATE: u16 = Spv::TerminateInvocation as u16;
        /// By opcode: whether the scan passes over it.
        const IS_PLAIN: [bool; 256] = {
            let (mut is_plain, mut opcode) = ([false; 256], 0);
            while opcode < PHI {
                is_plain[opcode as usize] =
                    !matches!(opcode, FUNCTION_END | SAMPLE..=SAMPLE_PROJECTED | QUERY_LEVEL | DERIVATIVE..=WIDTH);
                opcode += 1;
            }
            is_plain
        };

        let id = nth(label.operands, 0)?;
        self.ids.declare(id, Def::Block(self.plan.blocks.len() as u32))?;
        self.word += label.words();
        let mut block = Block::new(id, self.word);
        loop {
            // This stops at the last instruction that starts inside the module, which may be cut short.
            let mut word = self.word as usize;
            while let Some(&first) = self.words.get(word) {
                self.word = word as u32;
                if first >> 16 == 0 || IS_PLAIN.get(usize::from(first as u16)) != Some(&true) {
                    break;
                }
                word += first as usize >> 16;
            }
            let (instruction, word) = (self.next_in_function(function_start)?, self.word);
            match instruction.opcode {
                PHI => block.body = word + instruction.words(),
                LOOP_MERGE | SELECTION_MERGE => block.merge_word = word,
                LABEL | FUNCTION_END => return Err(invalid("the block before this has no branch or return")),
                // Implicit and explicit levels take turns.
                SAMPLE..=SAMPLE_PROJECTED => {
                    self.module.has_derivatives |= (instruction.opcode - SAMPLE).is_multiple_of(2)
                }
                QUERY_LEVEL | DERIVATIVE..=WIDTH => self.module.has_derivatives = true,
                BRANCH..=UNREACHABLE | TERMINATE => {
                    self.module.has_kill |= instruction.opcode == KILL;
                    self.plan.blocks.push(Block { terminator: word, ..block });
                    self.word += instruction.words();
                    return Ok(());
                }
                _ => {}
            }
            self.word += instruction.words();
        }
    }

    #[inline]
    fn next_in_function(&mut self, function_start: u32) -> Result<Instruction<'a>> {
        if self.word as usize >= self.words.len() {
            self.word = function_start;
            return Err(invalid("the module is cut short inside this function"));
        }
        Instruction::at(self.words, self.word)
    }
}
