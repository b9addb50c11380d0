//! Remembers what small Function and Private variables hold, so that most loads need no IR.
//!
//! `promote` would remove those loads too. Doing it here is cheaper, and lets a constant that went
//! through a variable rule out a branch before the dead arm is built.
//!
//! An access stands for its scalar while it is in scope and no loop has begun since. A store on a
//! path that has ended leaves behind an access that is out of scope, so no merge needs handling.

use crate::ir::{Builder, Inst, Op, Ty, Value};
use crate::support::List;

/// Larger variables are mostly indexed by computed values.
const MAX_DWORDS: u32 = 64;

#[derive(Clone, Copy)]
struct Variable {
    /// Its run of `Forwarding::dwords`, which is empty if it is too large.
    first: u32,
    len: u32,
    /// Its latest store through a computed index.
    clobbered: Value,
}

#[derive(Default)]
pub struct Forwarding {
    /// In step with `Info::locals`.
    variables: List<Variable>,
    /// The latest load or store of each dword, or the root block.
    dwords: List<Value>,
    /// The openers of the loops around the code being built.
    pub loops: List<Value>,
}

impl Forwarding {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.dwords.clear();
        self.loops.clear();
    }

    pub fn add_variable(&mut self, bytes: u32) {
        let (first, len) = (self.dwords.len() as u32, if bytes / 4 <= MAX_DWORDS { bytes / 4 } else { 0 });
        self.variables.push(Variable { first, len, clobbered: Value::ROOT });
        self.dwords.resize((first + len) as usize, Value::ROOT);
    }

    /// Emits a load or store of `Space::Local`, unless it is a load whose value is known.
    #[inline]
    pub fn access(&mut self, out: &mut Builder, inst: Inst) -> Value {
        let [base, offset, _] = inst.args;
        let variable = &mut self.variables[out.bits(base).unwrap_or(0) as usize];
        if offset != Value::ZERO || inst.imm / 4 >= variable.len {
            let access = out.emit(inst);
            if inst.ty == Ty::Void {
                variable.clobbered = access;
            }
            return access;
        }
        let latest = &mut self.dwords[(variable.first + inst.imm / 4) as usize];
        let since = variable.clobbered.max(self.loops.last().copied().unwrap_or(Value::ROOT));
        // Nothing has been stored there, and no back edge can bring a later store here.
        if inst.ty != Ty::Void && since.max(*latest) == Value::ROOT {
            return Value::undefined(inst.ty);
        }
        if inst.ty != Ty::Void && *latest > since && out.is_visible(*latest) {
            return if let Op::Store(_) = out[*latest].op { out[*latest].args[2] } else { *latest };
        }
        *latest = out.push(inst);
        *latest
    }
}
