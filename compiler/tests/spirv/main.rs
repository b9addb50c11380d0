//! The front end alone: what it refuses, the shape of its IR, and what that IR computes.

mod arithmetic;
mod interface;
mod memory;
mod refusals;
mod structurize;
mod subgroups;

use wavejit_compiler::ir::{Body, Builder, Info, Op, interpreter::Interpreter, verify};
use wavejit_compiler::spirv::Frontend;
use wavejit_compiler::{Request, Result, Target};

const LANES: u32 = 8;

/// A shader of `lanes` invocations. `lane` is the invocation, and `data` the words of binding 0.
fn glsl_of(lanes: u32, declarations: &str, body: &str) -> Vec<u8> {
    let extensions = [
        "EXT_shader_explicit_arithmetic_types",
        "EXT_shader_subgroup_extended_types_int8",
        "EXT_shader_subgroup_extended_types_int64",
        "EXT_shader_subgroup_extended_types_float16",
        "EXT_buffer_reference2",
        "EXT_buffer_reference_uvec2",
        "EXT_control_flow_attributes",
        "EXT_null_initializer",
        "EXT_shared_memory_block",
        "KHR_memory_scope_semantics",
        "KHR_shader_subgroup_arithmetic",
        "KHR_shader_subgroup_ballot",
        "KHR_shader_subgroup_clustered",
        "KHR_shader_subgroup_quad",
        "KHR_shader_subgroup_shuffle",
        "KHR_shader_subgroup_shuffle_relative",
        "KHR_shader_subgroup_vote",
    ];
    let extensions = extensions.map(|name| format!("#extension GL_{name} : require\n")).concat();
    let source = format!(
        "#version 460\n{extensions}layout(local_size_x = {lanes}) in;
        layout(binding = 0) buffer Data {{ uint data[]; }};\n{declarations}
        void main() {{ uint lane = gl_LocalInvocationIndex; {body} }}"
    );
    wavejit_test_tools::glsl(&source)
}

fn glsl(declarations: &str, body: &str) -> Vec<u8> {
    glsl_of(LANES, declarations, body)
}

/// Parts of a module. The body has `%lane`, and `%slot`, a pointer to that lane's word of binding 0.
#[derive(Default)]
struct Text<'a> {
    capabilities: &'a str,
    modes: &'a str,
    declarations: &'a str,
    body: &'a str,
    functions: &'a str,
}

impl Text<'_> {
    fn assemble(&self) -> Vec<u8> {
        let Self { capabilities, modes, declarations, body, functions } = self;
        let numbers: String = (0..10).map(|n| format!("%u{n} = OpConstant %uint {n}\n")).collect();
        let text = format!(
            "OpCapability Shader {capabilities} OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize {LANES} 1 1 {modes}
            OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4
            OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0 OpDecorate %word_pointer ArrayStride 4
            OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
            %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
            %float = OpTypeFloat 32 %words = OpTypeRuntimeArray %uint %Data = OpTypeStruct %words
            %data_pointer = OpTypePointer StorageBuffer %Data %word_pointer = OpTypePointer StorageBuffer %uint
            %input = OpTypePointer Input %uint %index = OpVariable %input Input
            %data = OpVariable %data_pointer StorageBuffer {numbers} {declarations}
            %main = OpFunction %void None %procedure %entry = OpLabel
            %lane = OpLoad %uint %index %slot = OpAccessChain %word_pointer %data %u0 %lane
            {body} OpFunctionEnd {functions}"
        );
        wavejit_test_tools::assemble(&text)
    }
}

fn assemble(body: &str) -> Vec<u8> {
    Text { body, ..Text::default() }.assemble()
}

#[derive(Debug)]
struct Shader {
    body: Body,
    info: Info,
}

impl Shader {
    fn translate(request: &Request, wave_size: u32) -> Result<Self> {
        let (mut out, mut body) = (Builder::default(), Body::default());
        out.start_shader(wave_size);
        Frontend::default().translate(request, &Default::default(), &[], &mut out, &mut |_| {})?;
        out.finish(&mut body);
        verify::structure(&body).unwrap_or_else(|error| panic!("{error}\n{body}"));
        Ok(Self { body, info: out.info })
    }

    fn of(module: &[u8]) -> Self {
        Self::translate(&Request::new(module, Target::Avx2), LANES).unwrap()
    }

    fn count(&self, wanted: impl Fn(Op) -> bool) -> usize {
        self.body.iter().filter(|(_, inst)| wanted(inst.op)).count()
    }

    /// Runs one wave. The interpreter puts every set and table at address zero.
    fn run_on(&self, words: &[u32]) -> Vec<u32> {
        let memory = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut interpreter = Interpreter::new(&self.body, self.info.wave_size as usize, memory);
        interpreter.run().unwrap_or_else(|error| panic!("{error}\n{}", self.body));
        interpreter.memory.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    /// What each lane leaves in its word.
    fn run(&self) -> Vec<u32> {
        self.run_on(&vec![0; self.info.wave_size as usize])
    }
}

fn by_lane(value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..LANES).map(value).collect()
}
