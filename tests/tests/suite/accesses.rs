//! Every way in which the x86-64 back ends tell lanes' addresses apart, at every size, under full
//! and partial masks, and at the ends of buffers.

use wavejit_compiler::{SpecValue, Target};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

const ELEMENTS: [(&str, usize); 6] =
    [("uint8_t", 1), ("uint16_t", 2), ("uint", 4), ("uvec2", 8), ("uvec3", 12), ("uvec4", 16)];
const INDICES: u32 = 14;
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
        }
        for index in 0..INDICES {
            for memory in [Memory::Buffer, Memory::RobustBuffer, Memory::Shared] {
                // Index 1 and 12 wrap below zero in the first lanes, which then have to be off.
                let condition = random.u32(u32::from(matches!(index, 1 | 12))..4);
                let invocations = [6, 24, 29, 32, 48, 64][random.usize(..6)];
                let (start, divisor) = ([0, 5, 32][random.usize(..3)], [1, 3, 8][random.usize(..3)]);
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

on_every_target!(tables_of_any_size, an_atomic_counter_hands_out_ranges, data_that_repeats_is_scattered_under_a_mask);
