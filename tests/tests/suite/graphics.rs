//! Vertex and fragment shaders: generated ones against the reference, LLVM on their code, and bad input.

use std::array::from_fn;
use wavejit_compiler::format::Numeric;
use wavejit_compiler::state::{Channels, Color};
use wavejit_compiler::{ErrorKind, GraphicsRequest, Request, Stage, State, Target};
use wavejit_tests::damage::damage;
use wavejit_tests::draw::{self, Draw, Quad};
use wavejit_tests::harness::{self, Failure, Job, bytes, words};
use wavejit_tests::program::{Program, Trial, vertex_shader};
use wavejit_tests::shapes::Shape;
use wavejit_tests::stages::Stages;
use wavejit_tests::tools;
use wavejit_tests::witness::Witness;

fn pair(name: &str) -> [Vec<u8>; 2] {
    ["vert", "frag"]
        .map(|stage| tools::glsl_stage(stage, &std::fs::read_to_string(format!("shaders/{name}.{stage}")).unwrap()))
}

fn linked<'a>(modules: &'a [Vec<u8>; 2], state: &'a State, target: Target) -> Stages<'a> {
    let [vertex, fragment] = modules
        .each_ref()
        .map(|module| Some(Request { options: harness::checked(target), ..Request::new(module, target) }));
    Stages::Graphics(GraphicsRequest { vertex, fragment, state })
}

#[test]
fn generated_fragment_programs_agree_with_the_reference() {
    let trials =
        draw::targets().into_iter().flat_map(|target| (0..600).map(move |seed| (seed, Trial::from_seed(seed, target))));
    let failures: Vec<String> = trials
        .filter_map(|(seed, trial)| {
            Some(format!("seed {seed}, {trial}: {}", trial.check_seed(Stage::Fragment, seed).err()?))
        })
        .collect();
    let shrink = "cargo run -p wavejit-tests --example generated -- fragment SEED 1 TARGET";
    assert!(failures.is_empty(), "{} programs fail; `{shrink}` shrinks one\n{}", failures.len(), failures.join("\n"));
}

/// Helpers read coherent memory as other lanes do, so what they learn in one loop must serve them in the next.
#[test]
fn helpers_keep_their_values_past_a_loop_on_coherent_memory() {
    let module = tools::glsl_stage(
        "frag",
        "#version 460
        layout(binding = 0) coherent buffer Data { uint drawn, steps[]; };
        layout(location = 0) out uvec4 color;
        void main() {
            uint n = uint(dFdx(gl_FragCoord.x)), step, sum = 0;
            do step = steps[n++]; while (step == 0);
            for (uint x = 0; x < 20; x += step) sum += x;
            atomicAdd(drawn, 1);
            color = uvec4(sum);
        }",
    );
    let job = Job { module, buffers: vec![bytes([0, 0, 0, 0, 7])], ..Job::default() };
    let draw =
        Draw { vertex: vertex_shader(), job, quads: vec![Quad { coverage: 1, primitive: 0 }], state: draw::state(1) };
    for target in draw::targets() {
        let results = draw.run(harness::checked(target), &harness::simulator_config()).unwrap();
        assert_eq!([words(&results[0])[0], words(&results[1])[0]], [1, 21]);
    }
}

/// On `avx2`, a loop that is one long chain makes four waves run as one.
#[test]
fn every_lane_of_a_wide_wave_adds_to_one_counter() {
    let module = tools::glsl_stage(
        "frag",
        "#version 460
        layout(binding = 0) buffer Data { uint turns, sum; };
        layout(location = 0) out uvec4 color;
        void main() {
            float x = gl_FragCoord.x;
            for (uint n = 0, count = turns; n < count; n++) x = sqrt(sqrt(sqrt(x + 1.0) + 1.0) + 1.0);
            atomicAdd(sum, uint(gl_FragCoord.x));
            color = uvec4(x);
        }",
    );
    let job = Job { module, buffers: vec![bytes([3, 0])], ..Job::default() };
    let quads = vec![Quad { coverage: 15, primitive: 0 }; 16];
    let draw = Draw { vertex: vertex_shader(), job, quads, state: draw::state(1) };
    for target in draw::targets() {
        let results = draw.run(harness::checked(target), &harness::simulator_config()).unwrap();
        assert_eq!(words(&results[0])[1], 2 * (0..32).sum::<u32>(), "{}", target.name());
    }
}

#[test]
fn a_position_is_turned_over_by_the_instruction_that_computes_it() {
    let vertex = tools::glsl_stage(
        "vert",
        "#version 460
        void main() {
            float x = float(gl_VertexIndex << 2), y = x + 1.0;
            gl_Position = vec4(-(x * 3.0), -(x * y + 5.0), -(-x * y + -2.0), -(x * -y));
        }",
    );
    let job = Job { module: tools::glsl_stage("frag", "#version 460\nvoid main() {}"), ..Job::default() };
    let draw = Draw { vertex, job, quads: vec![Quad { coverage: 1, primitive: 0 }], state: draw::state(0) };
    for target in [Target::Gfx1100, Target::Gfx1100Wave64] {
        let compiled = draw.stages(&draw.job.layout(), harness::checked(target)).compile_with_listings().unwrap();
        let (binary, listing) = &compiled[0];
        assert!(listing.contains("v_add_lshl_u32") && !listing.contains("v_xor_b32"), "{listing}");
        let expected = [[0.0, -5.0, 2.0, 0.0], [-12.0, -25.0, 22.0, 20.0], [-24.0, -77.0, 74.0, 72.0]];
        assert_eq!(draw.simulated_positions(binary, &harness::simulator_config()).unwrap(), expected);
    }
}

#[test]
fn an_output_without_state_gets_an_attachment_that_can_exist() {
    for (write_mask, stored) in (1..16).zip([1, 2, 2].into_iter().chain([4; 12])) {
        let names: String = (0..4).filter(|n| write_mask >> n & 1 != 0).map(|n| ['x', 'y', 'z', 'w'][n]).collect();
        let source = format!(
            "#version 460
            layout(location = 0) out vec4 color;
            void main() {{ color.{names} = gl_FragCoord.{names}; }}"
        );
        let module = tools::glsl_stage("frag", &source);
        for target in Target::KINDS {
            let compile = |colors| {
                let mut state = draw::state(0);
                state.colors = colors;
                let request = Request { options: harness::checked(target), ..Request::new(&module, target) };
                Stages::alone(request, &state).compile().map(|mut binaries| binaries.remove(0).bytes)
            };
            let with_channels = |count: usize| {
                let bits = from_fn(|n| if n < count { 32 } else { 0 });
                let format = Channels { bits, numeric: Numeric::Float, order: Channels::RGBA };
                Some(from_fn(|location| (location == 0).then_some(Color { format, write_mask, blend: None })))
            };
            assert!(compile(None).unwrap() == compile(with_channels(stored)).unwrap(), "{names} on {}", target.name());
            let refusal = compile(with_channels(3));
            assert!(matches!(refusal, Err(Failure::Refused(error)) if error.kind == ErrorKind::InvalidRequest));
        }
    }
}

#[test]
fn the_witness_finds_nothing() {
    let pairs = ["interface", "textures"].map(|name| (name, pair(name)));
    let mut multisampled = State::default();
    (multisampled.samples, multisampled.alpha_to_coverage, multisampled.multiview) = (4, true, true);
    for target in Target::KINDS.into_iter().chain([Target::Gfx1150]) {
        let mut witness = Witness::new(target);
        for ((name, modules), state) in
            pairs.iter().flat_map(|pair| [(pair, State::default()), (pair, multisampled.clone())])
        {
            witness.add(name, linked(modules, &state, target));
            modules.iter().for_each(|module| witness.add(name, Stages::alone(Request::new(module, target), &state)));
        }
        for seed in 0..60 {
            let (name, trial) = (format!("seed {seed}"), Trial::from_seed(seed, target));
            trial.with_stages(&Program::generate_fragment(seed), |stages| witness.add(&name, stages));
        }
        assert_eq!(witness.findings(), [""; 0], "{}", target.name());
    }
}

#[test]
fn large_modules_pass_the_compilers_checks() {
    let state = State::default();
    for (shape, stage) in Shape::ALL.into_iter().flat_map(|shape| [(shape, Stage::Vertex), (shape, Stage::Fragment)]) {
        let module = shape.module(stage, 100);
        tools::validate(&module).unwrap_or_else(|log| assert_eq!(shape, Shape::UnstructuredBlocks, "{log}"));
        for target in Target::KINDS {
            let request = Request { options: harness::checked(target), ..Request::new(&module, target) };
            let outcome = Stages::alone(request, &state).compile().map(drop);
            assert!(outcome.is_ok(), "{shape:?} as {stage:?} for {}: {outcome:?}", target.name());
        }
    }
}

#[test]
fn damaged_modules_never_reach_an_internal_fault() {
    let (written, state) = (["interface", "textures"].map(pair), State::default());
    let (mut faults, mut compiled) = (Vec::new(), 0);
    for seed in 0..6000 {
        let generated = || [vertex_shader(), Program::generate_fragment(seed / 60).emit().0];
        let mut modules = written.get(seed as usize % 3).cloned().unwrap_or_else(generated);
        let module = &mut modules[seed as usize / 3 % 2];
        *module = damage(module, seed);
        match linked(&modules, &state, Target::KINDS[seed as usize / 6 % Target::KINDS.len()]).compile() {
            Ok(_) => compiled += 1,
            Err(Failure::Refused(error)) if error.kind != ErrorKind::Internal => {}
            Err(failure) => faults.push(format!("seed {seed}: {failure}")),
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!((300..5400).contains(&compiled), "{compiled} damaged modules compile");
}
