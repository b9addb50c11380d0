//! Holds compiled code against the reference.

use super::{Pixels, Program, vertex_shader};
use crate::draw::{self, Draw};
use crate::harness::{self, Failure, Job};
use crate::stages::Stages;
use fastrand::Rng;
use wavejit_compiler::{OptionalPass, Options, PassSet, RegisterLimits, Robustness, Stage, Target};
use wavejit_sim::Config;

/// One way to compile and run a program.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub options: Options,
    pub wave_order_seed: u64,
}

impl Trial {
    pub fn plain(target: Target) -> Self {
        Self { options: harness::checked(target), wave_order_seed: 0 }
    }

    /// Turns passes off, shrinks register files and shuffles waves, differently for each target.
    pub fn from_seed(seed: u64, target: Target) -> Self {
        let mut rng = Rng::with_seed(!seed ^ (target as u64) << 60);
        let mut options = harness::checked(target);
        options.disabled = match rng.u32(..5) {
            0 | 1 => PassSet::default(),
            2 | 3 => PassSet::default().with(OptionalPass::ALL[rng.usize(..OptionalPass::ALL.len())]),
            _ => OptionalPass::ALL.into_iter().filter(|_| rng.bool()).fold(PassSet::default(), PassSet::with),
        };
        let (scalar, vector) = if target.is_gpu() { (24, 16) } else { (6, 6) };
        let mut limit = |least: u16| (rng.u32(..3) == 0).then(|| least + rng.u16(..=least / 2) * rng.u16(..2));
        options.registers = RegisterLimits { scalar: limit(scalar), vector: limit(vector) };
        Self { options, wave_order_seed: rng.u64(..4) }
    }

    pub fn wave_size(&self) -> u32 {
        self.options.target.default_wave_size()
    }

    pub fn options_for(&self, program: &Program) -> Options {
        let robust = program.robust;
        self.options.with_robustness(Robustness::default().with_storage_buffers(robust).with_uniform_buffers(robust))
    }

    /// The program that a seed gives.
    pub fn program(&self, stage: Stage, seed: u64) -> Program {
        match stage {
            Stage::Fragment => Program::generate_fragment(seed),
            _ => Program::generate(seed, self.wave_size()),
        }
    }

    pub fn check_seed(&self, stage: Stage, seed: u64) -> Result<(), Failure> {
        let program = self.program(stage, seed);
        let expected = program.interpret(self.wave_size());
        self.check(&program, &expected.unwrap_or_else(|why| panic!("the generator is wrong at seed {seed}: {why:?}")))
    }

    /// Gives `work` the request that compiles a program.
    pub fn with_stages<T>(&self, program: &Program, work: impl FnOnce(Stages) -> T) -> T {
        let options = self.options_for(program);
        if let Some(draw) = program.draw() {
            return work(draw.stages(&draw.job.layout(), options));
        }
        let job = program.job();
        work(Stages::Compute(job.request(&job.layout(), options)))
    }

    pub fn check(&self, program: &Program, expected: &[Vec<u8>]) -> Result<(), Failure> {
        let config = Config { wave_order_seed: self.wave_order_seed, ..harness::simulator_config() };
        let found = if let Some(draw) = program.draw() {
            draw.run(self.options_for(program), &config)?
        } else {
            let job = program.job();
            job.execute(&job.compile(self.options_for(program))?, &config)?
        };
        let Some(binding) = (0..found.len()).find(|&binding| found[binding] != expected[binding]) else {
            return Ok(());
        };
        let pairs = harness::words(&found[binding]).into_iter().zip(harness::words(&expected[binding])).enumerate();
        let wrong: Vec<(usize, (u32, u32))> = pairs.filter(|(_, (found, expected))| found != expected).collect();
        let describe = |&(word, (found, expected)): &(usize, (u32, u32))| {
            format!("; word {word} is {found:#x}, not {expected:#x}")
        };
        let first: String = wrong.iter().take(3).map(describe).collect();
        let place = if binding < program.buffers.len() { format!("binding {binding}") } else { "the picture".into() };
        Err(Failure::Wrong(format!("{} words of {place} differ{first}", wrong.len())))
    }

    /// The smallest program and plainest trial found that fail as this does. `outcome` runs a check
    /// and gives its failure as text, or nothing.
    pub fn shrink(
        mut self,
        program: Program,
        outcome: impl Fn(&dyn Fn() -> Result<(), Failure>) -> String,
    ) -> (Self, Program, String) {
        let run = |trial: &Self, program: &Program| match program.interpret(trial.wave_size()) {
            Ok(expected) => outcome(&|| trial.check(program, &expected)),
            Err(_) => String::new(),
        };
        let kind = failure_kind(&run(&self, &program));
        if kind.is_empty() {
            return (self, program, "passes alone, so the shader before it matters".into());
        }
        let simplifications: [fn(&mut Self); 4] = [
            |trial| trial.options.disabled = PassSet::default(),
            |trial| trial.options.registers.scalar = None,
            |trial| trial.options.registers.vector = None,
            |trial| trial.wave_order_seed = 0,
        ];
        for simplify in simplifications {
            let mut plainer = self;
            simplify(&mut plainer);
            if failure_kind(&run(&plainer, &program)) == kind {
                self = plainer;
            }
        }
        let program = program.shrink(|candidate| failure_kind(&run(&self, candidate)) == kind);
        let failure = run(&self, &program);
        (self, program, failure)
    }
}

impl std::fmt::Display for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Options { target, disabled, registers, .. } = self.options;
        let disabled: Vec<&str> = disabled.iter().map(OptionalPass::name).collect();
        write!(f, "{}, disabled {disabled:?}, {registers:?}, wave order {}", target.name(), self.wave_order_seed)
    }
}

/// A failure's first words, less those that name a place or a value, to tell one fault from another.
pub fn failure_kind(failure: &str) -> String {
    let words = failure.lines().next().unwrap_or_default().split_whitespace();
    words.filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '_')).take(10).collect::<Vec<_>>().join(" ")
}

impl Program {
    pub fn job(&self) -> Job {
        let (module, specialization) = self.emit();
        let buffers: Vec<Vec<u8>> = self.buffers.iter().map(|buffer| buffer.bytes.clone()).collect();
        let arrayed = self.described.iter().filter_map(|&array| self.arrays[array].storage.buffer()).collect();
        Job { module, specialization, push_constants: buffers[0].clone(), buffers, arrayed, groups: self.groups }
    }

    /// The draw, if this is a fragment shader.
    pub fn draw(&self) -> Option<Draw> {
        let Pixels { quads, outputs } = self.pixels.clone()?;
        let state = draw::state(self.arrays[outputs].length as usize);
        Some(Draw { vertex: vertex_shader(), job: Job { groups: 0, ..self.job() }, quads, state })
    }
}
