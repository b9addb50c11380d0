//! Compute shaders whose every result is known from a formula.

use ash::vk;
use wavejit_test_tools::{glsl, run};
use wavejit_tests::harness::bytes;

use crate::Result;
use crate::gpu::Gpu;
use crate::pipeline::{Pipeline, Resource, Texture};

const GROUP_SIZE: u32 = 128;
const GROUPS: u32 = 2;
const INVOCATIONS: u32 = GROUP_SIZE * GROUPS;

const PRELUDE: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #extension GL_KHR_shader_subgroup_clustered : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    #extension GL_KHR_cooperative_matrix : enable
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_spirv_intrinsics : require
    #extension GL_EXT_shader_realtime_clock : require
    layout(local_size_x = 128) in;
    layout(binding = 0) coherent buffer Results { uint results[]; };
    layout(binding = 1) readonly buffer Words { uint words[]; };
    layout(binding = 2, r32ui) coherent uniform uimage2D image;
    layout(push_constant) uniform Push { uint seven; };
    uint id = gl_GlobalInvocationID.x, local = gl_LocalInvocationIndex;
";

/// What `words` holds.
fn word(index: u32) -> u32 {
    (index + 1).wrapping_mul(0x9e37_79b1).rotate_left(index)
}

pub struct Kernel {
    pub name: &'static str,
    source: &'static str,
    /// By invocation.
    expected: fn(u32) -> u32,
}

impl Kernel {
    /// Cooperative matrices need glslang 13.
    pub fn is_too_new(&self) -> bool {
        let source = [PRELUDE, self.source].concat();
        self.source.contains("coopmat")
            && !run(
                "glslangValidator",
                &["--stdin", "-S", "comp", "--target-env", "vulkan1.2", "-o", "/dev/null"],
                source.as_bytes(),
            )
            .status
            .success()
    }

    pub fn check(&self, gpu: &mut Gpu) -> Result {
        let results = gpu.heap.add(&bytes((0..INVOCATIONS).map(|_| 0)));
        let words = gpu.heap.add(&bytes((0..INVOCATIONS).map(word)));
        let texel = |[x, y, ..]: [u32; 4]| bytes([100 * y + x]);
        let image = Texture {
            format: vk::Format::R32_UINT,
            view: vk::ImageViewType::TYPE_2D,
            size: [16, 16, 1],
            levels: 1,
            samples: 1,
            texel,
        };
        let pipeline = Pipeline {
            modules: vec![glsl(&[PRELUDE, self.source].concat())],
            resources: vec![Resource::Storage(results), Resource::Storage(words), Resource::StorageImage(image)],
            push_constants: vec![7],
            ..Pipeline::default()
        };
        gpu.dispatch(&pipeline, [GROUPS, 1, 1], [[0; 3], [GROUPS, 1, 1]])?;
        match (0..).zip(gpu.heap.read(results)).find(|&(id, found)| found != (self.expected)(id)) {
            Some((id, found)) => Err(format!("invocation {id} gave {found}, not {}", (self.expected)(id)).into()),
            None => Ok(()),
        }
    }
}

pub const KERNELS: &[Kernel] = &[
    Kernel {
        name: "integer division",
        source: "void main() {
                results[id] = words[id] / (id + seven) + uint(int(words[id]) / -int(seven)) + gl_NumWorkGroups.x;
            }",
        expected: |id| (word(id) / (id + 7)).wrapping_add((word(id) as i32 / -7) as u32).wrapping_add(GROUPS),
    },
    Kernel {
        name: "64 and 16 bits",
        source: "void main() {
                uint64_t wide = uint64_t(words[id]) * words[id ^ 1] + 0xffffffffful;
                results[id] = uint(wide >> (id % 40)) ^ uint(uint16_t(words[id]) * uint16_t(seven) + uint16_t(id));
            }",
        expected: |id| {
            let wide = (u64::from(word(id)) * u64::from(word(id ^ 1))).wrapping_add(0xf_ffff_ffff);
            (wide >> (id % 40)) as u32 ^ word(id).wrapping_mul(7).wrapping_add(id) & 0xffff
        },
    },
    Kernel {
        name: "floats of three widths",
        source: "void main() {
                float x = float(id);
                results[id] = uint(round(sqrt(x * x * 9) + exp2(id % 8)));
                results[id] += uint(double(words[id]) / 3.0lf) + uint(float16_t(x) * 4.0hf);
            }",
        expected: |id| 3 * id + (1 << (id % 8)) + word(id) / 3 + 4 * id,
    },
    Kernel {
        name: "uniform floats",
        source: "void main() {
                float x = float(seven), y = floor(x * 2.5 + float(gl_WorkGroupID.x));
                float16_t h = float16_t(x) * 1.5hf - float16_t(y);
                results[id] = uint(max(fma(x, y, 3.25), -x) * 4) + (y > 17.5 ? id : uint(ceil(-h)));
            }",
        expected: |id| if id < GROUP_SIZE { 489 + 7 } else { 517 + id },
    },
    Kernel {
        name: "rounding toward zero",
        source: "spirv_execution_mode(capabilities = [4468], 4463, 32);
            void main() { results[id] = floatBitsToUint(float(words[id] >> 8) * float(seven)); }",
        expected: |id| {
            let product = (word(id) >> 8) * 7;
            let dropped = product.checked_ilog2().unwrap_or(0).saturating_sub(23);
            ((product >> dropped << dropped) as f32).to_bits()
        },
    },
    Kernel {
        name: "packed bytes",
        source: "void main() { results[id] = packUnorm4x8(unpackUnorm4x8(words[id]).wzyx * 0.9999); }",
        expected: |id| word(id).swap_bytes(),
    },
    Kernel {
        name: "divergent loops",
        source: "void main() {
                uint steps = 0;
                for (uint n = id + 1; n != 1; steps++) {
                    if (steps == 50 + seven) break;
                    if (n % 2 == 0) { n /= 2; continue; }
                    n = 3 * n + 1;
                }
                switch (id % 4) { case 0: steps += 100; case 1: steps *= 2; break; case 2: return; }
                results[id] = steps;
            }",
        expected: |id| {
            let sequence = std::iter::successors(Some(id + 1), |&n| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
            let steps = sequence.take_while(|&n| n != 1).take(57).count() as u32;
            [2 * (steps + 100), 2 * steps, 0, steps][id as usize % 4]
        },
    },
    Kernel {
        name: "workgroup memory and barriers",
        source: "shared uint sums[128];
            void main() {
                sums[local] = words[id];
                for (uint step = 1; step < 128; step *= 2) {
                    barrier();
                    uint before = local >= step ? sums[local - step] : 0;
                    barrier();
                    sums[local] += before;
                }
                results[id] = sums[local];
            }",
        expected: |id| (id / GROUP_SIZE * GROUP_SIZE..=id).map(word).fold(0, u32::wrapping_add),
    },
    Kernel {
        name: "buffers across a barrier",
        source: "void main() {
                results[id] = words[id];
                memoryBarrierBuffer();
                barrier();
                uint other = results[id ^ 64];
                memoryBarrierBuffer();
                barrier();
                results[id] = other;
            }",
        expected: |id| word(id ^ 64),
    },
    Kernel {
        name: "subgroup operations",
        source: "void main() {
                uint lane = gl_SubgroupInvocationID, own = words[id];
                uint mirrored = subgroupShuffle(own, lane ^ 31) + subgroupClusteredMax(own, 16);
                if (id % 2 == 1) {
                    mirrored += subgroupInclusiveAdd(2u) - lane;
                    mirrored += subgroupBallotExclusiveBitCount(subgroupBallot(true)) - lane / 2;
                }
                results[id] = mirrored;
            }",
        expected: |id| {
            word(id ^ 31).wrapping_add((id & !15..=id | 15).map(word).fold(0, u32::max)).wrapping_add(id % 2)
        },
    },
    Kernel {
        name: "subgroup scans",
        source: "void main() {
                // Each 32 lanes lie below those before them, so that the size of a subgroup does not matter.
                uint key = (7 - id / 32) << 24 | words[id] >> 8, sum = subgroupInclusiveAdd(words[id]);
                results[id] = subgroupInclusiveMin(key) + sum - subgroupExclusiveAdd(words[id]);
            }",
        expected: |id| {
            (id & !31..=id).map(|i| (7 - id / 32) << 24 | word(i) >> 8).fold(u32::MAX, u32::min).wrapping_add(word(id))
        },
    },
    Kernel {
        name: "private arrays and constant tables",
        source: "const uint PRIMES[20] =
                uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71);
            void main() {
                uint table[200];
                for (uint i = 0; i < 193 + seven; i++) table[i] = i * id;
                results[id] = table[words[id] % 200] + PRIMES[id % 20];
            }",
        expected: |id| {
            word(id) % 200 * id + (2..).filter(|&n| (2..n).all(|d| n % d != 0)).nth(id as usize % 20).unwrap_or(0)
        },
    },
    Kernel {
        name: "atomics and storage images",
        source: "void main() {
                ivec2 at = ivec2(id % 16, id / 16);
                imageStore(image, at, imageLoad(image, at) * 2);
                memoryBarrierImage();
                uint old = imageAtomicAdd(image, at, seven);
                atomicAdd(results[id ^ 1], old + imageLoad(image, at).x);
                atomicAdd(results[id & ~63], imageSize(image).y);
            }",
        expected: |id| 4 * (100 * (id / 16) + (id ^ 1) % 16) + 7 + if id % 64 == 0 { 64 * 16 } else { 0 },
    },
    Kernel {
        name: "cooperative matrices",
        source: "shared float16_t a[256], b[256]; shared float product[256];
            void main() {
                for (uint i = local; i < 256; i += 128) {
                    a[i] = float16_t(words[i] % 8);
                    b[i] = float16_t(words[i] >> 29);
                }
                barrier();
                coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> left;
                coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> right;
                coopMatLoad(left, a, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
                coopMatLoad(right, b, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
                coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> sum =
                    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(seven);
                sum = coopMatMulAdd(left, right, sum);
                if (gl_SubgroupID == 0) coopMatStore(sum, product, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
                barrier();
                results[id] = uint(product[id]);
            }",
        expected: |id| 7 + (0..16).map(|k| word(id / 16 * 16 + k) % 8 * (word(16 * k + id % 16) >> 29)).sum::<u32>(),
    },
    Kernel {
        name: "the real-time clock",
        source: "void main() {
                uint64_t start = clockRealtimeEXT();
                results[id] = words[id] + uint(clockRealtimeEXT() < start);
            }",
        expected: word,
    },
];
