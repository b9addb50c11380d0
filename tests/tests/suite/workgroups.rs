//! What generated programs leave out: large workgroups, and results that depend on who comes first.

use wavejit_compiler::Target;
use wavejit_sim::Config;
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

fn in_each_wave_order(job: Job, target: Target, check: impl Fn(Vec<Vec<u32>>)) {
    let binary = job.compile(harness::checked(target)).unwrap();
    for wave_order_seed in 0..3 {
        let buffers = job.execute(&binary, &Config { wave_order_seed, ..harness::simulator_config() }).unwrap();
        check(buffers.iter().map(|buffer| words(buffer)).collect());
    }
}

fn prefix_sum(target: Target) {
    let values: Vec<u32> = (0..2048).map(|index| index * index % 1009).collect();
    let sums = |group: &[u32]| (1..=1024).map(|count| group[..count].iter().sum()).collect::<Vec<u32>>();
    let expected: Vec<u32> = values.chunks(1024).flat_map(sums).collect();
    let module = tools::glsl(include_str!("../../shaders/prefix_sum.comp"));
    let job = Job { module, buffers: vec![bytes(values)], groups: 2, ..Job::default() };
    in_each_wave_order(job, target, |buffers| assert_eq!(buffers[0], expected));
}

fn contended_atomics(target: Target) {
    let module = tools::glsl(include_str!("../../shaders/tickets.comp"));
    let job = Job { module, buffers: vec![bytes([0, 1, 0]), vec![0; 300 * 16]], groups: 3, ..Job::default() };
    in_each_wave_order(job, target, |buffers| {
        let sorted = |component: usize, extra: &[u32]| {
            let mut values: Vec<u32> =
                buffers[1].chunks(4).map(|ticket| ticket[component]).chain(extra.iter().copied()).collect();
            values.sort_unstable();
            values
        };
        assert_eq!(buffers[0][..2], [200, (0..300).fold(1, |product: u32, id| product.wrapping_mul(2 * id + 1))]);
        assert_eq!(sorted(0, &[]), (0..200).chain([!0; 100]).collect::<Vec<_>>());
        assert_eq!(sorted(1, &[]), (0..300).map(|index| index / 3 * 2).collect::<Vec<_>>());
        assert_eq!(sorted(2, &buffers[0][2..]), (0..=300).collect::<Vec<_>>());
    });
}

on_every_target!(prefix_sum, contended_atomics);
