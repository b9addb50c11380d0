//! Remembers what small Function and Private variables hold, so that most loads need no IR.
//!
//! `promote` would remove those loads too. Doing it here is cheaper, and lets a constant that went
//! through a variable rule out a branch before the dead arm is built.
//!
//! An access stands for its scalar while it is in scope and no loop has begun since. A store on a
//! path that has ended leaves behind an access that is out of scope, so no merge needs handling.

use crate::ir::{Access, Builder, Inst, Op, Space, Ty, Value};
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

/// A scalar at a fixed offset in a variable.
#[derive(Clone, Copy)]
pub struct Place {
    pub variable: Value,
    pub imm: u32,
    pub ty: Ty,
}

impl Place {
    /// The `n`th of a row of such scalars.
    #[inline(always)]
    pub fn nth(self, n: u32) -> Self {
        Self { imm: self.imm.saturating_add(n * 4 * self.ty.dwords()), ..self }
    }

    #[inline(always)]
    fn access(self) -> Access {
        Access::scalar(Space::Local, 4 * self.ty.dwords() as u8)
    }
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
    pub fn access(&mut self, out: &mut Builder, inst: Inst) -> Value {
        let [variable, offset, data] = inst.args;
        match (offset, inst.ty) {
            (Value::ZERO, Ty::Void) => self.store(out, Place { variable, imm: inst.imm, ty: out.ty(data) }, data),
            (Value::ZERO, ty) => self.load(out, Place { variable, imm: inst.imm, ty }),
            _ => self.emit_untracked(out, inst),
        }
    }

    #[inline(always)]
    pub fn load(&mut self, out: &mut Builder, place: Place) -> Value {
        let load = || Inst::new(Op::Load(place.access()), place.ty, &[place.variable, Value::ZERO]).with_imm(place.imm);
        let Some((dword, clobbered)) = self.find(out, place) else { return self.emit_untracked(out, load()) };
        let (latest, since) =
            (&mut self.dwords[dword], clobbered.max(self.loops.last().copied().unwrap_or(Value::ROOT)));
        if *latest > since && out.is_visible(*latest) {
            return if let Op::Store(_) = out[*latest].op { out[*latest].data() } else { *latest };
        }
        // Nothing has been stored there, and no back edge can bring a later store here.
        if since.max(*latest) == Value::ROOT {
            return Value::undefined(place.ty);
        }
        *latest = out.push(load());
        *latest
    }

    #[inline(always)]
    pub fn store(&mut self, out: &mut Builder, place: Place, data: Value) -> Value {
        let store =
            || Inst::new(Op::Store(place.access()), Ty::Void, &[place.variable, Value::ZERO, data]).with_imm(place.imm);
        let Some((dword, _)) = self.find(out, place) else { return self.emit_untracked(out, store()) };
        self.dwords[dword] = out.push(store());
        self.dwords[dword]
    }

    /// Its entry in `dwords`, and its variable's latest store through a computed index.
    #[inline(always)]
    fn find(&self, out: &Builder, place: Place) -> Option<(usize, Value)> {
        let variable = &self.variables[out.bits(place.variable).unwrap_or(0) as usize];
        (place.imm / 4 < variable.len).then(|| ((variable.first + place.imm / 4) as usize, variable.clobbered))
    }

    #[inline(never)]
    fn emit_untracked(&mut self, out: &mut Builder, inst: Inst) -> Value {
        let access = out.emit(inst);
        if inst.ty == Ty::Void {
            self.variables[out.bits(inst.base()).unwrap_or(0) as usize].clobbered = access;
        }
        access
    }
}
