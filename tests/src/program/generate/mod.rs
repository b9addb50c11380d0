//! Makes a program from a seed: one that ends, has no race, and leaves nothing to the implementation.

mod calls;
mod casts;
mod control;
mod expression;
mod fragment;
mod guards;
mod memory;
mod resources;
mod rounding;
mod vector;

use super::{Exit, Expr, Function, Kind, Program, Stmt, Var, Variable};
use crate::scalar::Type;
use calls::Callee;
use fastrand::Rng;
use fragment::Kills;
use resources::View;
use spirv::Op;

/// Each program uses a random subset, which reaches further than using a little of everything.
struct Features {
    subgroups: bool,
    barriers: bool,
    atomics: bool,
    arrays: bool,
    calls: bool,
    graphs: bool,
    switches: bool,
    specialization: bool,
    /// Floats that are no integers, and operations that round.
    rounding: bool,
    bit_casts: bool,
    /// Buffers with any offset, stride and size that the scalar layout allows.
    odd_layouts: bool,
    descriptor_array: bool,
    /// Without them a fragment shader has only its outputs, and needs no exact mask.
    stores: bool,
    derivatives: bool,
    /// The subgroup operations of a fragment shader.
    tallies: bool,
    demotes: bool,
    kills: bool,
    /// The type of which to work on whole vectors.
    vectors: Option<Type>,
    /// How often a condition is the same for the whole workgroup, in percent.
    uniform_conditions: u32,
    /// How often a variable is an `OpVariable`, in percent.
    in_memory: u32,
    /// The types besides `bool` and `u32`.
    types: Vec<Type>,
}

/// What code may do at one point of a program.
#[derive(Clone, Default)]
struct Scope {
    readable: Vec<Var>,
    writable: Vec<Var>,
    /// Readable, and the same in all lanes that are here.
    uniform: Vec<Var>,
    /// Stay so if given a uniform value here.
    uniform_writable: Vec<Var>,
    /// Writable variables that are the components of one vector.
    vectors: Vec<Vec<Var>>,
    /// An array of such vectors.
    vector_array: usize,
    /// Rounded products, which no other expression may read.
    products: Vec<Var>,
    views: Vec<View>,
    /// The exits in reach, and whether only some lanes may take each.
    exits: Vec<(Exit, bool)>,
    /// The whole workgroup gets here together, so there may be a barrier.
    whole_group: bool,
    /// Declared merges fix which lanes get here together, so there may be subgroup operations.
    convergent: bool,
    kills: Kills,
    depth: u32,
    /// The most times that one call runs this code.
    trips: u32,
}

impl Scope {
    fn nested(&self, divergent: bool) -> Self {
        let mut inner = Self { depth: self.depth + 1, ..self.clone() };
        if divergent {
            inner.whole_group = false;
            inner.uniform_writable.clear();
            if inner.kills == Kills::WholeQuads {
                inner.kills = Kills::Nobody;
            }
            inner.exits.retain(|exit| exit.1);
        }
        inner
    }

    fn add(&mut self, var: Var, uniform: bool) {
        self.readable.push(var);
        self.uniform.extend(uniform.then_some(var));
    }
}

struct Generator {
    rng: Rng,
    features: Features,
    wave_size: u32,
    program: Program,
    callees: Vec<Callee>,
    function: Function,
    is_in_main: bool,
    /// The buffer that the entry point's variables end up in.
    results: Option<usize>,
    /// The array that records rounded results.
    roundings: Option<usize>,
    /// Statements still to make in this function.
    budget: u32,
    /// An estimate of the statements that one call of this function runs.
    cost: u32,
}

const MAX_DEPTH: u32 = 6;

const WORKGROUP_SIZES: [[u32; 3]; 14] = [
    [1, 1, 1],
    [7, 1, 1],
    [8, 1, 1],
    [16, 1, 1],
    [4, 3, 2],
    [32, 1, 1],
    [32, 1, 1],
    [33, 1, 1],
    [5, 8, 1],
    [64, 1, 1],
    [64, 1, 1],
    [8, 8, 1],
    [72, 1, 1],
    [32, 2, 2],
];

impl Program {
    /// The wave size only caps the size of clusters.
    pub fn generate(seed: u64, wave_size: u32) -> Self {
        Generator::new(seed, wave_size).run()
    }

    /// A program whose branches are all uniform, with nothing else that needs a mask.
    pub fn generate_uniform(seed: u64, wave_size: u32) -> Self {
        let mut generator = Generator::new(seed, wave_size);
        let Features { subgroups, barriers, atomics, arrays, graphs, uniform_conditions, .. } = &mut generator.features;
        [*subgroups, *barriers, *atomics, *arrays, *graphs] = [false; 5];
        *uniform_conditions = 100;
        (generator.features.descriptor_array, generator.features.bit_casts) = (false, false);
        generator.run()
    }
}

impl Generator {
    fn new(seed: u64, wave_size: u32) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut types = vec![Type::Int(8), Type::Int(16), Type::Int(64), Type::Float(16), Type::F32, Type::Float(64)];
        let plain = rng.u32(..4) == 0;
        types.retain(|&ty| !plain && rng.u32(..if ty == Type::F32 { 2 } else { 4 }) == 0);
        let vectors = [Type::Float(16), Type::Float(16), Type::F32].get(rng.usize(..12)).copied();
        types.extend(vectors);
        let features = Features {
            vectors,
            subgroups: rng.u32(..5) < 2,
            barriers: rng.u32(..4) == 0,
            atomics: rng.u32(..4) == 0,
            arrays: rng.u32(..3) == 0,
            calls: rng.u32(..3) == 0,
            graphs: rng.u32(..6) == 0,
            switches: rng.bool(),
            specialization: rng.u32(..4) == 0,
            rounding: rng.u32(..4) == 0,
            bit_casts: rng.u32(..4) == 0,
            odd_layouts: rng.u32(..3) == 0,
            descriptor_array: rng.u32(..5) == 0,
            stores: true,
            derivatives: false,
            tallies: false,
            demotes: false,
            kills: false,
            uniform_conditions: [10, 40, 40, 70, 100][rng.usize(..5)],
            in_memory: [0, 0, 50, 100][rng.usize(..4)],
            types,
        };
        let program = Program {
            workgroup_size: WORKGROUP_SIZES[rng.usize(..WORKGROUP_SIZES.len())],
            groups: 1 + u32::from(rng.u32(..4) == 0),
            pixels: None,
            robust: rng.u32(..4) == 0,
            redundant_phis: rng.u32(..8) == 0,
            strides_everywhere: rng.u32(..3) == 0,
            buffers: Vec::new(),
            described: Vec::new(),
            arrays: Vec::new(),
            functions: Vec::new(),
        };
        let (callees, function) = (Vec::new(), Function::default());
        Self {
            rng,
            features,
            wave_size,
            program,
            callees,
            function,
            is_in_main: false,
            results: None,
            roundings: None,
            budget: 0,
            cost: 0,
        }
    }

    fn run(mut self) -> Program {
        let views = self.resources();
        let structured = if self.features.calls { self.rng.u32(1..=3) } else { 0 };
        for index in 0..structured + u32::from(self.features.graphs) {
            self.callee(&views, index == structured);
        }
        self.main(views);
        self.program
    }

    fn needs_whole_groups(&self) -> bool {
        self.features.barriers || self.features.derivatives
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Type {
        match self.rng.u32(..10) {
            0 => Type::Bool,
            1..5 => self.rng.choice(&self.features.types).copied().unwrap_or(Type::U32),
            _ => Type::U32,
        }
    }

    fn declare(&mut self, ty: Type) -> Var {
        let in_memory = self.percent(self.features.in_memory);
        self.function.variables.push(Variable { ty, in_memory });
        self.function.variables.len() - 1
    }

    fn type_of(&self, var: Var) -> Type {
        self.function.variables[var].ty
    }

    fn read(&self, var: Var) -> Expr {
        Expr::leaf(self.type_of(var), Kind::Variable(var))
    }

    fn variable_of(&mut self, ty: Type, among: &[Var]) -> Option<Var> {
        let fitting: Vec<Var> = among.iter().copied().filter(|&var| self.type_of(var) == ty).collect();
        self.rng.choice(fitting)
    }

    /// Declares variables that the rest of the scope may read and write.
    fn locals(&mut self, scope: &mut Scope, count: u32, uniform_percent: u32, out: &mut Vec<Stmt>) {
        for _ in 0..count {
            let (ty, uniform) = (self.any_type(), self.percent(uniform_percent));
            let (var, value) = (self.declare(ty), self.stored_value(ty, scope, uniform, 1));
            out.push(Stmt::Assign(var, value));
            scope.add(var, uniform);
            if uniform { &mut scope.uniform_writable } else { &mut scope.writable }.push(var);
        }
    }

    fn start_function(&mut self, views: Vec<View>, whole_group: bool, convergent: bool) -> Scope {
        self.cost = 0;
        Scope {
            views,
            whole_group,
            convergent,
            kills: self.kills(whole_group),
            exits: vec![(Exit::Return, !whole_group)],
            trips: 1,
            ..Scope::default()
        }
    }

    fn main(&mut self, views: Vec<View>) {
        self.results = self.features.stores.then(|| self.result_array());
        self.is_in_main = true;
        let whole_group = self.needs_whole_groups() || (self.program.pixels.is_none() && self.percent(50));
        let mut scope = self.start_function(views, whole_group, true);
        let mut body = Vec::new();
        self.start_outputs(&mut body);
        let first = self.declare(Type::U32);
        body.push(Stmt::Assign(first, self.global_index()));
        scope.add(first, false);
        scope.writable.push(first);
        let (count, uniform_percent) = match self.rng.u32(..100) {
            0 => (self.rng.u32(150..320), self.pick(&[0, 50])),
            1..12 => (self.rng.u32(12..48), self.pick(&[10, 50, 90])),
            _ => (self.rng.u32(2..8), 30),
        };
        self.locals(&mut scope, count, uniform_percent, &mut body);
        self.local_array(&mut scope, &mut body);
        self.vectors(&mut scope, &mut body);
        let longest = self.pick(&[8, 16, 32, 48]);
        self.budget = self.rng.u32(4..longest);
        if self.features.graphs {
            self.call(self.callees.len() - 1, &mut scope, &mut body);
        }
        self.fill(&mut scope, u32::MAX, &mut body);
        self.after_derivatives(&mut scope, &mut body);
        self.store_results(&scope.readable, &mut body);
        self.finish_function(body);
    }

    fn finish_function(&mut self, body: Vec<Stmt>) {
        let function = Function { body, ..std::mem::take(&mut self.function) };
        self.program.functions.push(function);
    }

    fn block(&mut self, scope: &Scope) -> Vec<Stmt> {
        let (mut body, count) = (Vec::new(), self.rng.u32(1..=4));
        self.fill(&mut scope.clone(), count, &mut body);
        body
    }

    fn fill(&mut self, scope: &mut Scope, count: u32, out: &mut Vec<Stmt>) {
        for index in 0..count {
            if self.budget == 0 {
                out.extend((index == 0).then(|| self.assignment(scope)));
                return;
            }
            self.budget -= 1;
            self.cost += scope.trips;
            if scope.depth >= MAX_DEPTH || !self.control(scope, out) {
                self.straight_line(scope, out);
            }
        }
    }

    fn straight_line(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        match self.rng.u32(..12) {
            0 | 2 | 4 | 6 | 9 if self.features.rounding && self.percent(70) => self.rounded_work(scope, out),
            1 | 6 | 10 if self.features.bit_casts && self.percent(70) => self.typeless_work(scope, out),
            0 | 2 | 6 | 11 if self.features.tallies && scope.convergent => self.tally(scope, out),
            3 | 5 | 7 | 9..11 if !scope.vectors.is_empty() => self.vector_work(scope, out),
            0 => self.locals(scope, 1, 40, out),
            1 | 2 => self.loads(scope, out),
            3 | 4 => self.stores(scope, out),
            5 | 6 if self.features.atomics => self.atomic(scope, out),
            7 | 8 if !self.callees.is_empty() => {
                let function = self.rng.usize(..self.callees.len());
                self.call(function, scope, out);
            }
            _ => out.push(self.assignment(scope)),
        }
    }

    fn assignment(&mut self, scope: &Scope) -> Stmt {
        let uniform = !scope.uniform_writable.is_empty() && self.percent(30);
        let var = self.pick(if uniform { &scope.uniform_writable } else { &scope.writable });
        // A uniform value in a variable that divergent code sets is what tests the analysis.
        let uniform = uniform || self.percent(25);
        let depth = self.rng.u32(..4);
        let mut value = self.stored_value(self.type_of(var), scope, uniform, depth);
        // Keeping the old value alive makes an earlier wrong one show.
        if matches!(value.ty, Type::Int(_)) && self.percent(60) {
            value = self.read(var).with(self.pick(&[Op::IAdd, Op::BitwiseXor, Op::ISub]), value);
        }
        Stmt::Assign(var, value)
    }

    /// Lets later code read a new variable, and makes sure that its value can reach the results.
    fn keep(&mut self, var: Var, scope: &mut Scope, out: &mut Vec<Stmt>) {
        scope.add(var, false);
        out.push(self.observe(self.read(var), scope));
    }

    /// Mixes a value into a variable that can reach the results.
    fn observe(&mut self, value: Expr, scope: &Scope) -> Stmt {
        let sum = self.variable_of(Type::U32, &scope.writable).expect("every function has one");
        Stmt::Assign(sum, self.read(sum).mixed_with(value))
    }
}
