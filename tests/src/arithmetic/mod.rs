//! Every operation and width on edge values, with its operands constant, uniform and divergent.

mod float;
mod geometry;
mod integer;
mod interval;
mod kernel;
mod values;

use crate::harness::{self, Failure, Job};
use crate::module::{Id, Module};
use crate::scalar::{Operation, Type};
use interval::Interval;
use kernel::{Constants, Kernel};
use values::Domain;
use wavejit_compiler::Target;
use wavejit_sim::Config;

pub use float::{conversion_cases, float_cases};
pub use geometry::geometry_cases;
pub use integer::integer_cases;

/// What Vulkan allows one result to be.
#[derive(Clone, Copy, Debug)]
enum Allowed {
    /// The operation must only not trap.
    Anything,
    /// For a float, any NaN matches a NaN.
    Bits(u64),
    /// A float's value, or an integer's as signed.
    Within(Interval),
}

impl Allowed {
    fn includes(self, ty: Type, bits: u64) -> bool {
        match (self, ty) {
            (Self::Anything, _) => true,
            (Self::Bits(wanted), Type::Float(_)) if ty.decode_float(wanted).is_nan() => ty.decode_float(bits).is_nan(),
            (Self::Bits(wanted), _) => bits == wanted & ty.mask(),
            (Self::Within(range), Type::Float(_)) => bits <= ty.mask() && range.contains(ty.decode_float(bits)),
            (Self::Within(range), Type::Bool) => range.contains(bits as f64),
            (Self::Within(range), _) => bits <= ty.mask() && range.contains(ty.signed(bits) as f64),
        }
    }
}

impl From<Interval> for Allowed {
    fn from(range: Interval) -> Self {
        if range.is_bounded() { Self::Within(range) } else { Self::Anything }
    }
}

type Emit = Box<dyn Fn(&mut Module, &[Id]) -> Vec<Id>>;
type Expect = Box<dyn Fn(&[u64]) -> Vec<Allowed>>;

/// One operation on one set of types. Vectors and structures are spread out into scalars.
pub struct Case {
    name: String,
    inputs: Vec<(Type, Domain)>,
    outputs: Vec<Type>,
    /// The module asks for denormals, signed zeros, infinities, NaNs and rounding to nearest.
    strict: bool,
    /// The module asks for denormals to be flushed, so no result may be one.
    flushes: bool,
    emit: Emit,
    expect: Expect,
}

impl Case {
    fn scalar(
        operation: impl Into<Operation>,
        inputs: &[Type],
        output: Type,
        expect: impl Fn(&[u64]) -> Allowed + 'static,
    ) -> Self {
        let operation = operation.into();
        Self {
            name: operation.to_string(),
            inputs: inputs.iter().map(|&ty| (ty, Domain::Edges)).collect(),
            outputs: vec![output],
            strict: false,
            flushes: false,
            emit: Box::new(move |module, operands| vec![module.apply(operation, output, operands)]),
            expect: Box::new(move |row| vec![expect(row)]),
        }
    }

    /// Draws the operands from `first` on from another domain.
    fn drawing(mut self, first: usize, domain: Domain) -> Self {
        self.inputs[first..].iter_mut().for_each(|input| input.1 = domain);
        self
    }

    fn title(&self) -> String {
        let inputs: Vec<String> = self.inputs.iter().take(4).map(|input| input.0.to_string()).collect();
        format!(
            "{}({}) -> {}{}",
            self.name,
            inputs.join(", "),
            self.outputs[0],
            if self.strict {
                ", strict"
            } else if self.flushes {
                ", flushing"
            } else {
                ""
            }
        )
    }

    /// The title and one of the modules that `check` runs, for checks that only compile.
    pub fn module(&self, uniform: bool) -> (String, Vec<u8>) {
        (self.title(), Kernel::new(self, uniform, Constants::None).job().module)
    }

    /// The same with its inputs.
    pub fn job(&self, uniform: bool) -> (String, Job) {
        (self.title(), Kernel::new(self, uniform, Constants::None).job())
    }

    /// Runs every form of the operation, and describes the first that is wrong.
    pub fn check(&self, target: Target) -> Result<(), String> {
        Kernel::FORMS.into_iter().try_for_each(|(uniform, constants)| {
            self.check_form(target, uniform, constants).map_err(|failure| {
                let lanes = if uniform { "uniform" } else { "divergent" };
                format!(
                    "{} [{lanes}, constants: {constants:?}]: {}",
                    self.title(),
                    failure.to_string().replace('\n', ": ")
                )
            })
        })
    }

    fn check_form(&self, target: Target, uniform: bool, constants: Constants) -> Result<(), Failure> {
        let kernel = Kernel::new(self, uniform, constants);
        let job = kernel.job();
        let allowed: Vec<Allowed> = kernel.rows.iter().flat_map(|row| (self.expect)(row)).collect();
        assert!(allowed.iter().any(|allowed| !matches!(allowed, Allowed::Anything)), "{} checks nothing", self.title());
        let binary = job.compile(harness::checked(target))?;
        let biases: &[i32] = if target.is_gpu() && constants == Constants::None { &[0, -1, 1] } else { &[0] };
        for &bias in biases {
            let buffers = job.execute(&binary, &Config { transcendental_bias: bias, ..harness::simulator_config() })?;
            let results = buffers[1].as_chunks().0.iter().map(|&slot| u64::from_le_bytes(slot));
            let output = |slot: usize| self.outputs[slot % self.outputs.len()];
            let is_wrong = |&(slot, bits): &(usize, u64)| {
                !allowed[slot].includes(output(slot), bits) || (self.flushes && output(slot).is_denormal(bits))
            };
            let wrong: Vec<(usize, u64)> = results.enumerate().filter(is_wrong).collect();
            if let Some(&(slot, bits)) = wrong.first() {
                let row = self.inputs.iter().zip(&kernel.rows[slot / self.outputs.len()]);
                let row: Vec<String> = row.map(|(input, &bits)| show(input.0, bits)).collect();
                let wanted = match allowed[slot] {
                    Allowed::Bits(bits) => show(output(slot), bits & output(slot).mask()),
                    other => format!("{other:?}"),
                };
                let (count, part, found) = (wrong.len(), slot % self.outputs.len(), show(output(slot), bits));
                return Err(Failure::Wrong(format!(
                    "{count} at bias {bias}; ({}).{part} gave {found}, not {wanted}",
                    row.join(", ")
                )));
            }
        }
        Ok(())
    }
}

/// Every operation that gives a float, under `DenormFlushToZero`.
pub fn flushing_cases() -> Vec<Case> {
    let cases = [float_cases(), conversion_cases(), geometry_cases()].into_iter().flatten();
    let gives_float = |case: &Case| matches!(case.outputs[0], Type::Float(_));
    cases.filter(|case| !case.strict && gives_float(case)).map(|case| Case { flushes: true, ..case }).collect()
}

fn show(ty: Type, bits: u64) -> String {
    match ty {
        Type::Float(_) => format!("{:?} = {bits:#x}", ty.decode_float(bits)),
        _ => format!("{bits:#x}"),
    }
}

fn construct(module: &mut Module, ty: Type, parts: &[Id]) -> Id {
    let vector = module.vector(ty, parts.len() as u32);
    if let [only] = parts { *only } else { module.value(spirv::Op::CompositeConstruct, vector, parts) }
}

/// Applies an operation whose result is a scalar or a vector, and takes the result apart.
fn spread(module: &mut Module, operation: Operation, (ty, count): (Type, u32), operands: &[Id]) -> Vec<Id> {
    let vector = module.vector(ty, count);
    let whole = module.value(operation, vector, operands);
    if count == 1 {
        vec![whole]
    } else {
        (0..count).map(|part| module.apply(spirv::Op::CompositeExtract, ty, &[whole, part])).collect()
    }
}

impl Case {
    /// An operation on vectors, each given as its scalar type and length.
    fn vector(
        operation: impl Into<Operation>,
        inputs: &[(Type, u32)],
        output: (Type, u32),
        expect: impl Fn(&[u64]) -> Vec<Allowed> + 'static,
    ) -> Self {
        let (operation, shapes) = (operation.into(), inputs.to_vec());
        let emit = move |module: &mut Module, mut parts: &[Id]| {
            let take = |&(ty, count): &(Type, u32)| {
                construct(module, ty, parts.split_off(..count as usize).expect("one each"))
            };
            let operands: Vec<Id> = shapes.iter().map(take).collect();
            spread(module, operation, output, &operands)
        };
        Self {
            name: operation.to_string(),
            inputs: inputs.iter().flat_map(|&(ty, count)| vec![(ty, Domain::Edges); count as usize]).collect(),
            outputs: vec![output.0; output.1 as usize],
            strict: false,
            flushes: false,
            emit: Box::new(emit),
            expect: Box::new(expect),
        }
    }

    /// An operation whose result is a structure of two scalars.
    fn pair(
        operation: impl Into<Operation>,
        inputs: &[Type],
        outputs: [Type; 2],
        expect: impl Fn(&[u64]) -> [Allowed; 2] + 'static,
    ) -> Self {
        let operation = operation.into();
        let emit = move |module: &mut Module, operands: &[Id]| {
            let members = outputs.map(|ty| module.scalar(ty));
            let structure = module.intern(spirv::Op::TypeStruct, None, &members);
            let whole = module.value(operation, structure, operands);
            (0..)
                .zip(outputs)
                .map(|(member, ty)| module.apply(spirv::Op::CompositeExtract, ty, &[whole, member]))
                .collect()
        };
        Self {
            name: operation.to_string(),
            inputs: inputs.iter().map(|&ty| (ty, Domain::Edges)).collect(),
            outputs: outputs.into(),
            strict: false,
            flushes: false,
            emit: Box::new(emit),
            expect: Box::new(move |row| expect(row).into()),
        }
    }
}
