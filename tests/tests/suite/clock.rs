//! Each read of the clock happens, once, where the shader has it.

use wavejit_compiler::{Request, Target};
use wavejit_tests::harness::{self, Job, words};
use wavejit_tests::tools;
use wavejit_tests::witness::Witness;

const LANES: usize = 64;

/// `mine` is the invocation's four times, and `pause` takes long enough for any clock to tick.
fn shader(body: &str) -> Vec<u8> {
    tools::glsl(&format!(
        "#version 450
        #extension GL_ARB_gpu_shader_int64 : require
        #extension GL_ARB_shader_clock : require
        #extension GL_EXT_shader_realtime_clock : require
        layout(local_size_x = {LANES}) in;
        layout(binding = 0) buffer Data {{ uint rounds; uint ticks; uint64_t times[{LANES}][4]; }};
        #define lane gl_LocalInvocationIndex
        #define mine times[lane]
        void pause() {{ for (uint n = 0; n < 20 + rounds; n++) atomicAdd(ticks, 1); }}
        void main() {{ {body} }}"
    ))
}

fn times(target: Target, body: &str) -> Vec<[u64; 4]> {
    let job = Job { module: shader(body), buffers: vec![vec![0; 8 + 32 * LANES]], groups: 1, ..Job::default() };
    let words = words(&job.run(harness::checked(target)).unwrap()[0]);
    let times: Vec<u64> =
        words[2..].chunks(2).map(|halves| u64::from(halves[1]) << 32 | u64::from(halves[0])).collect();
    times.as_chunks().0.to_vec()
}

const EVERY_FORM: &str = "mine[0] = clockARB(); pause();
    mine[1] = packUint2x32(clock2x32ARB()); pause();
    mine[2] = clockRealtimeEXT(); pause();
    mine[3] = packUint2x32(clockRealtime2x32EXT());";

fn every_form_reads_one_rising_clock(target: Target) {
    for mine in times(target, EVERY_FORM) {
        assert!(mine.is_sorted_by(|early, late| early < late) && mine[3] - mine[0] < 1 << 40, "{mine:?}");
    }
}

fn reads_stay_in_their_loop(target: Target) {
    for mine in times(target, "for (uint n = 0; n < 4 + rounds; n++) { mine[n] = clockARB(); pause(); }") {
        assert!(mine.is_sorted_by(|early, late| early < late), "{mine:?}");
    }
}

fn a_lane_keeps_the_time_of_its_last_iteration(target: Target) {
    let body = "uint64_t last; uint n = 0; do { pause(); last = clockARB(); } while (n++ < lane % 4); mine[0] = last;";
    for quad in times(target, body).chunks(4) {
        assert!(quad.is_sorted_by(|early, late| early[0] < late[0]), "{quad:?}");
    }
}

/// Times could not show these, so this reads the code.
fn reads_are_neither_merged_nor_speculated(target: Target) {
    let module = shader("mine[0] = clockARB() - clockARB(); mine[1] = rounds != 0 ? clockARB() : 0;");
    let listing = harness::compile_with_listing(&Request::new(&module, target)).unwrap().1;
    let (read, branch) = if target.is_gpu() { ("s_sendmsg_rtn_b64", "s_cbranch") } else { ("rdtsc", " j") };
    let between: Vec<&str> = listing.split(read).collect();
    assert!(between.len() == 4 && between[2].contains(branch), "{listing}");
}

fn the_witness_agrees(target: Target) {
    let mut witness = Witness::new(target);
    witness.add("clocks", &Request::new(&shader(EVERY_FORM), target));
    assert_eq!(witness.findings(), [""; 0]);
}

on_every_target!(
    every_form_reads_one_rising_clock,
    reads_stay_in_their_loop,
    a_lane_keeps_the_time_of_its_last_iteration,
    reads_are_neither_merged_nor_speculated,
    the_witness_agrees
);
