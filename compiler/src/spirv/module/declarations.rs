//! The one scan of a module: everything outside functions, and where each function's blocks lie.

use super::binary::{HEADER_WORDS, Instruction, Literal, nth, split, take};
use super::decorations::{Qualifiers, WHOLE, forbids_folding};
use super::features;
use super::types::Scalar;
use super::values::Def;
use crate::ir::{Denormals, Float};
use crate::spirv::control::structurize::{Block, Function};
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, refuse, unsupported, unsupported_enumerant};
use crate::spirv::{Translator, limits};
use crate::{Error, ErrorKind};
use ::spirv::{AddressingModel, ExecutionMode, ExecutionModel, MemoryModel, Op as Spv};

/// Facts about the module as a whole.
#[derive(Default)]
pub struct Module {
    /// The `OpEntryPoint` to compile, and its function's id.
    entry: Option<(u32, u32)>,
    /// The entry point's `LocalSize` or `LocalSizeId`.
    size_mode: Option<u32>,
    /// Its `FPFastMathDefault` modes.
    fast_math_modes: Vec<u32>,
    /// The constant that is decorated `WorkgroupSize`, and overrides the mode.
    pub size_constant: Option<u32>,
    pub vulkan_memory_model: bool,
    pub variable_pointers: bool,
    /// By `Float`: whether all of its arithmetic is exact.
    pub exact: [bool; 3],
    /// The ordering that any decoration asks for, assumed where a pointer's origin is unknown.
    pub ordering: Qualifiers,
    /// The scalars in the largest constant.
    pub largest_constant: u32,
    /// How many of `Ids::scalars` belong to constants.
    pub constant_scalars: u32,
}

impl<'a> Translator<'a> {
    /// Returns the entry point's function.
    pub fn scan(&mut self) -> Result<u32> {
        self.word = HEADER_WORDS;
        while (self.word as usize) < self.words.len() {
            let instruction = Instruction::at(self.words, self.word)?;
            if instruction.is(Spv::Function) {
                self.scan_function(instruction)?;
            } else {
                self.declare(instruction.op()?, instruction.operands)?;
                self.word += instruction.words();
            }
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
            Nop | Source | SourceContinued | SourceExtension | Name | MemberName | String | Line | NoLine
            | ModuleProcessed | DecorationGroup | DecorateId | DecorateString | MemberDecorateString => Ok(()),
            Capability => {
                self.module.variable_pointers |= operands == [::spirv::Capability::VariablePointers as u32];
                features::check_capability(nth(operands, 0)?)
            }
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
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeMatrix | TypeImage | TypeSampler
            | TypeSampledImage | TypeArray | TypeRuntimeArray | TypeStruct | TypePointer | TypeForwardPointer
            | TypeFunction => self.declare_type(op, operands),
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

    fn import(&mut self, operands: &[u32]) -> Result<()> {
        let ([id], name) = split(operands)?;
        let name = Literal(name);
        if name.is("GLSL.std.450") {
            self.ids.declare(id, Def::Glsl)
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

    fn entry_point(&mut self, operands: &[u32]) -> Result<()> {
        let ([model, id], name) = split(operands)?;
        let wanted =
            model == ExecutionModel::GLCompute as u32 && self.request.entry.is_none_or(|entry| Literal(name).is(entry));
        if wanted && self.module.entry.replace((self.word, id)).is_some() {
            let message = format!("the module has several compute entry points; name one of {}", self.entry_names());
            return Err(refuse(ErrorKind::InvalidRequest, message));
        }
        Ok(())
    }

    /// Each `OpEntryPoint`: its word, execution model and name.
    fn entry_points(&self) -> impl Iterator<Item = (u32, u32, Literal<'a>)> + use<'a> {
        Instruction::all_from(self.words, HEADER_WORDS).filter_map(|(word, instruction)| match instruction.operands {
            [model, _, name @ ..] if instruction.is(Spv::EntryPoint) => Some((word, *model, Literal(name))),
            _ => None,
        })
    }

    fn entry_names(&self) -> String {
        const MOST_LISTED: usize = 16;
        let compute = self.entry_points().filter(|&(_, model, _)| model == ExecutionModel::GLCompute as u32);
        let names: Vec<String> = compute.take(MOST_LISTED).map(|(.., name)| format!("{:?}", name.text())).collect();
        names.join(", ")
    }

    #[cold]
    fn no_entry_point(&mut self) -> Box<Error> {
        let wanted = self.request.entry;
        if let Some((word, model, _)) =
            self.entry_points().find(|(.., name)| wanted.is_none_or(|wanted| name.is(wanted)))
        {
            self.word = word;
            return unsupported_enumerant("execution model", ExecutionModel::from_u32(model), model);
        }
        match (wanted, self.entry_names()) {
            (Some(wanted), names) if !names.is_empty() => refuse(
                ErrorKind::InvalidRequest,
                format_args!("the module has no compute entry point {wanted:?}; it has {names}"),
            ),
            _ => invalid("the module has no compute entry point"),
        }
    }

    fn execution_mode(&mut self, operands: &[u32]) -> Result<()> {
        use ExecutionMode::*;
        let ([function, number], literals) = split(operands)?;
        if self.module.entry.is_none_or(|(_, entry)| entry != function) {
            return Ok(());
        }
        let float = || match nth(literals, 0)? {
            16 => Ok(Float::F16 as usize),
            32 => Ok(Float::F32 as usize),
            64 => Ok(Float::F64 as usize),
            _ => Err(invalid("a float is 16, 32 or 64 bits wide")),
        };
        match ExecutionMode::from_u32(number) {
            Some(LocalSize | LocalSizeId) => self.module.size_mode = Some(self.word),
            Some(DenormPreserve) => self.out.info.denormals[float()?] = Denormals::Preserve,
            Some(DenormFlushToZero) => self.out.info.denormals[float()?] = Denormals::Flush,
            Some(SignedZeroInfNanPreserve) => self.module.exact[float()?] = true,
            Some(FPFastMathDefault) => self.module.fast_math_modes.push(self.word),
            // These hold for every shader.
            Some(RoundingModeRTE | SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR) => {}
            other => return Err(unsupported_enumerant("execution mode", other, number)),
        }
        Ok(())
    }

    fn settle_fast_math(&mut self) -> Result<()> {
        while let Some(word) = self.module.fast_math_modes.pop() {
            self.word = word;
            let [_, _, ty, flags] = take(Instruction::at(self.words, word)?.operands)?;
            let float = self.float_mode(0, self.shape(self.type_id(ty)?)?.scalar)?.float;
            self.module.exact[float as usize] |= forbids_folding(self.constant_u32(flags)?);
        }
        Ok(())
    }

    fn settle_workgroup_size(&mut self) -> Result<()> {
        self.word = self.module.size_mode.unwrap_or(self.word);
        let size = if let Some(id) = self.module.size_constant {
            let size = self.components(id, Scalar::I32.times(3))?;
            [0, 1, 2].map(|axis| self.out.bits(size[axis]).unwrap_or(0) as u32)
        } else {
            ensure(self.module.size_mode.is_some(), "the entry point has no workgroup size")?;
            let [_, mode, x, y, z] = take(Instruction::at(self.words, self.word)?.operands)?;
            if mode == ExecutionMode::LocalSize as u32 {
                [x, y, z]
            } else {
                [self.constant_u32(x)?, self.constant_u32(y)?, self.constant_u32(z)?]
            }
        };
        match size.into_iter().fold(1, u32::saturating_mul) {
            0 => return Err(invalid(format_args!("the workgroup size is {size:?}"))),
            1..=limits::INVOCATIONS => self.out.info.workgroup_size = size,
            _ => return Err(exceeded(&format!("invocations in a workgroup of {size:?}"), limits::INVOCATIONS)),
        }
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
        const TERMINATE: u16 = Spv::TerminateInvocation as u16;

        let id = nth(label.operands, 0)?;
        self.ids.declare(id, Def::Block(self.plan.blocks.len() as u32))?;
        self.word += label.words();
        let mut block = Block::new(id, self.word);
        loop {
            let (instruction, word) = (self.next_in_function(function_start)?, self.word);
            match instruction.opcode {
                PHI => block.body = word + instruction.words(),
                LOOP_MERGE | SELECTION_MERGE => block.merge_word = word,
                LABEL | FUNCTION_END => return Err(invalid("the block before this has no branch or return")),
                BRANCH..=UNREACHABLE | TERMINATE => {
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
