//! Every way in which the x86-64 back ends tell lanes' addresses apart, at every size, under full
//! and partial masks, and at the ends of buffers.

use wavejit_compiler::{SpecValue, Target};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

const ELEMENTS: [(&str, usize); 6] =
    [("uint8_t", 1), ("uint16_t", 2), ("uint", 4), ("uvec2", 8), ("uvec3", 12), ("uvec4", 16)];
const INDICES: u32 = 22;
const SHARED: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Memory {
    Buffer,
    /// Ends before the last indices.
    RobustBuffer,
    Shared,
}

#[derive(Debug)]
struct Case {
    memory: Memory,
    index: u32,
    condition: u32,
    invocations: u32,
    start: u32,
    divisor: u32,
}

impl Case {
    fn index(&self, id: u32) -> u32 {
        let Self { start, divisor, .. } = *self;
        match self.index {
            0 => start + id,
            1 => id.wrapping_sub(3),
            2 => start,
            3 => 2 * id + start,
            4 => 100 - id,
            5 => id / 4 * 9 + id % 4,
            6 => (start + id) / 2,
            7 => (start + 8 * id) / 32 * 5 + id % 4,
            8 => id.saturating_sub(2).min(40),
            9 => id / divisor * 20 + id % divisor,
            10 => id * divisor,
            11 => id ^ 1,
            12 => id.wrapping_sub(4) / 4,
            13 => (start + id) % 8 + (start + id) / 8 * 11,
            14 => ((start + id) & !3) * 2 + id % 4,
            15 => (start + id) % 64,
            16 => start + id / 4 * 3,
            17 => start + id % 16 / 6 + id / 16 * 7,
            18 => start + id % 4 * 5 + id / 4,
            19 => start + id / 4 * (divisor + 4) + id % 4,
            20 => start + id / 2 * (divisor + 4) + id % 4,
            _ => id * id % 101,
        }
    }

    fn picked(&self) -> impl Iterator<Item = u32> {
        (0..self.invocations).filter(|&id| match self.condition {
            0 => true,
            1 => id >= 4,
            2 => id % 3 == 1 && id > 3,
            _ => id >= 4 && id < self.start + 18,
        })
    }

    fn check(&self, module: &[u8], size: usize, target: Target) {
        let highest = self.picked().map(|id| self.index(id) as usize).max().unwrap_or(0);
        // A buffer ends with the last element that is meant to be touched, right before a guard page.
        let length = match self.memory {
            Memory::Buffer => ((highest + 2) * size).next_multiple_of(4),
            Memory::RobustBuffer => (highest * size * 2 / 3).next_multiple_of(4) + 4,
            Memory::Shared => SHARED * size,
        };
        let source: Vec<u8> = (0..length).map(|at| (at * 7 % 251) as u8 + 1).collect();
        let byte = |index: u32, n: usize| source.get(index as usize * size + n).copied().unwrap_or(0);
        let buffers = vec![source.clone(), vec![0xee; 64 * size], vec![0xee; length]];
        let mut expected = buffers.clone();
        if self.memory == Memory::Shared {
            expected[2].clone_from(&source);
        }
        for (id, n) in self.picked().flat_map(|id| (0..size).map(move |n| (id, n))) {
            expected[1][id as usize * size + n] = byte(self.index(id), n);
            if let Some(stored) = expected[2].get_mut(self.index(id) as usize * size + n) {
                *stored = byte(self.index(id) + 1, n);
            }
        }

        let values = [self.invocations, self.index, self.condition, (self.memory == Memory::Shared).into()];
        let specialization = (0..).zip(values).map(|(id, bits)| SpecValue { id, bits: bits.into() }).collect();
        let job = Job {
            module: module.into(),
            specialization,
            buffers,
            push_constants: bytes([self.start, self.divisor]),
            groups: 1,
            ..Job::default()
        };
        let mut options = harness::checked(target);
        options.robustness.storage_buffers = self.memory == Memory::RobustBuffer;
        assert!(job.run(options).unwrap() == expected, "{size} bytes, {self:?}");
    }
}

fn loads_and_stores(target: Target) {
    let mut random = fastrand::Rng::with_seed(1);
    for (element, size) in ELEMENTS {
        let source = include_str!("../../shaders/accesses.comp");
        let module = tools::glsl(&source.replacen('\n', &format!("\n#define ELEMENT {element}\n"), 1));
        for invocations in [48, 64] {
            let dense = Case { memory: Memory::Buffer, index: 0, condition: 0, invocations, start: 5, divisor: 1 };
            dense.check(&module, size, target);
            Case { condition: 2, ..dense }.check(&module, size, target);
            for (index, memory) in [(19, Memory::Buffer), (19, Memory::Shared), (20, Memory::Buffer)] {
                Case { index, memory, divisor: 3, ..dense }.check(&module, size, target);
            }
        }
        for index in 0..INDICES {
            for memory in [Memory::Buffer, Memory::Buffer, Memory::RobustBuffer, Memory::Shared] {
                // Index 1 and 12 wrap below zero in the first lanes, which then have to be off.
                let condition = random.u32(u32::from(matches!(index, 1 | 12))..4);
                let invocations = [6, 24, 29, 32, 48, 64][random.usize(..6)];
                let (start, divisor) = ([0, 5, 32, 56][random.usize(..4)], [1, 3, 8][random.usize(..3)]);
                Case { memory, index, condition, invocations, start, divisor }.check(&module, size, target);
            }
        }
    }
}

#[test]
fn avx2() {
    loads_and_stores(Target::Avx2);
}

#[test]
fn avx512_native_or_emulated() {
    loads_and_stores(Target::Avx512);
}

/// Runs `body` in one workgroup of 64, and returns the 65 words of `results`.
fn run(target: Target, declarations: &str, body: &str) -> Vec<u32> {
    let source = format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Results {{ uint results[]; }};
        {declarations}
        void main() {{ uint id = gl_LocalInvocationID.x; {body} }}"
    );
    let job = Job { module: tools::glsl(&source), buffers: vec![vec![0; 260]], groups: 1, ..Job::default() };
    words(&job.run(harness::checked(target)).unwrap()[0])
}

fn tables_of_any_size(target: Target) {
    for size in [3, 8, 9, 16, 17, 31, 33, 64, 65] {
        let entries: Vec<u32> = (0..size).map(|n| n * n + 100).collect();
        let list = entries.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let body = format!("results[id] = TABLE[(id * 37 + 5) % {size}];");
        let expected: Vec<u32> = (0..64).map(|id| entries[(id * 37 + 5) % size as usize]).collect();
        assert_eq!(run(target, &format!("const uint TABLE[] = {{{list}}};"), &body)[..64], expected);
    }
}

fn an_atomic_counter_hands_out_ranges(target: Target) {
    let found = run(target, "", "if (id % 3 != 0) results[id] = atomicAdd(results[64], id);");
    let mut ranges: Vec<(u32, u32)> = (0..64).filter(|id| id % 3 != 0).map(|id| (found[id as usize], id)).collect();
    ranges.sort();
    let end = ranges.iter().try_fold(0, |end, &(start, length)| (start == end).then_some(start + length));
    assert_eq!(end, Some(found[64]));
}

/// Such data has one register for a pair of waves, as a uniform value has, and yet varies.
fn data_that_repeats_is_scattered_under_a_mask(target: Target) {
    let body = "if (id % 5 != 4) results[(id * id + id) / 2 % 64] = TABLE[id & 3];";
    let mut expected = vec![0; 65];
    (0..64).filter(|id| id % 5 != 4).for_each(|id| expected[(id * id + id) / 2 % 64] = 11 + id as u32 % 4);
    assert_eq!(run(target, "const uint TABLE[] = {11, 12, 13, 14};", body), expected);
}

/// Neighbours share a test of their offsets, which must not pass a store, or a load that an offset needs.
fn loads_that_share_an_origin(target: Target) {
    let module = tools::glsl(
        "#version 450
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data { uint data[]; };
        layout(binding = 1) buffer Results { uvec4 results[]; };
        layout(push_constant) uniform Arguments { uint start; uint lanes; };
        void main() {
            uint id = gl_LocalInvocationID.x, block = (start + id) / 4 * 6;
            if (id >= lanes) return;
            uint first = data[block], own = data[block + 2 + id % 4], led_to = data[block + (first & 1)];
            data[block + 2 + (start + id) % 4] = own + 1000;
            results[id] = uvec4(first, own, led_to, data[block + 2 + (start + id) % 4]);
        }",
    );
    for (start, lanes) in [(0, 32), (8, 32), (4, 8), (8, 20), (4, 4)] {
        let data: Vec<u32> = (0..(start + lanes) / 4 * 6).map(|n| n + n / 6).collect();
        let lane = |id: u32| {
            let block = &data[(start + id) as usize / 4 * 6..];
            let own = block[2 + id as usize % 4];
            [block[0], own, block[block[0] as usize & 1], own + 1000]
        };
        let job = Job {
            module: module.clone(),
            buffers: vec![bytes(data.iter().copied()), vec![0; 16 * lanes as usize]],
            push_constants: bytes([start, lanes]),
            groups: 1,
            ..Job::default()
        };
        let expected: Vec<u32> = (0..lanes).flat_map(lane).collect();
        assert_eq!(words(&job.run(harness::checked(target)).unwrap()[1]), expected, "from {start}, {lanes} lanes");
    }
}

/// Where the guess is wrong, each of the loads that shared its test gathers.
fn loads_whose_shared_guess_fails(target: Target) {
    let body = "uint block = (results[64] + gl_NumWorkGroups.x + id) / 4 * 2;
        results[id] = TABLE[block] * 256 + TABLE[block + 1 + id % 2];";
    let list = (0..40).map(|n| (3 * n).to_string()).collect::<Vec<_>>().join(", ");
    let lane = |id: u32| 3 * ((1 + id) / 4 * 2) * 257 + 3 * (1 + id % 2);
    assert_eq!(
        run(target, &format!("const uint TABLE[] = {{{list}}};"), body)[..64],
        (0..64).map(lane).collect::<Vec<_>>()
    );
}

/// The first steps are taken in a branch that half of the waves skip. Two shifts may move everything out.
fn guesses_that_share_their_steps(target: Target) {
    let list = (0..600).map(|n| (3 * n).to_string()).collect::<Vec<_>>().join(", ");
    for (inner, outer) in [(1, 2), (16, 15), (16, 16), (31, 4)] {
        let body = format!(
            "uint block = (results[64] + gl_NumWorkGroups.x + 15 + id) / 16, sum = 0;
            uint index = (((block << {inner}) + id % 2) << {outer}) & 511;
            if (id % 32 >= 16) sum = TABLE[index];
            results[id] = sum + TABLE[index + 1] + TABLE[(block << {inner}) & 511];"
        );
        let lane = |id: u32| {
            let shifted = (1 + id / 16) << inner;
            let index = ((shifted + id % 2) << outer) & 511;
            3 * (index * (id % 32 / 16) + index + 1 + (shifted & 511))
        };
        let results = run(target, &format!("const uint TABLE[] = {{{list}}};"), &body);
        assert_eq!(results[..64], (0..64).map(lane).collect::<Vec<_>>(), "{inner} and {outer}");
    }
}

on_every_target!(loads_that_share_an_origin, loads_whose_shared_guess_fails, guesses_that_share_their_steps);
on_every_target!(tables_of_any_size, an_atomic_counter_hands_out_ranges, data_that_repeats_is_scattered_under_a_mask);
