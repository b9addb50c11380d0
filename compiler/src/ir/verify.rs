//! Checks what every pass may assume: regions nest and link up, arms end in a jump, operands are
//! in scope and well typed, and jumps carry what their targets take.
//!
//! `phase` adds which operations may exist, and `masks` what the back ends assume once `annotate` has run.

use super::table::{Class, Phase, UNTIL_PROMOTED};
use super::{Body, Inst, Op, Space, Ty, Value};
use crate::support::List;
use crate::{Error, ErrorKind, Result};

fn fault(body: &Body, at: Value, what: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("{what}: `{}`", body.line(at)))
}

pub fn structure(body: &Body) -> Result<()> {
    // The open regions, each with the length of `in_scope` when its arm began.
    let mut open: List<(Value, usize)> = List::new();
    let mut in_scope: List<Value> = List::new();
    let mut visible = List::filled(body.len(), false);
    let mut reachable = true;
    for (at, inst) in body.iter() {
        let require = |holds: bool, what: &str| if holds { Ok(()) } else { Err(fault(body, at, what)) };
        let operands = body.operands(inst);
        let sees = |operand: &Value| operand.is_constant() || (*operand < at && visible[operand.index()]);
        require(
            !operands.contains(&Value::NONE) && (inst.op.has_list() || operands.len() == inst.op.arity()),
            "a missing operand",
        )?;
        require(inst.op == Op::Recall || operands.iter().all(sees), "an operand out of scope")?;
        require(well_typed(body, inst), "ill-typed")?;
        require(reachable != matches!(inst.op, Op::Else | Op::End), "an arm must end at its one unconditional jump")?;
        let fits = |marker: Value, args: &[Value]| {
            body.phis(marker).map(|phi| body.ty(phi)).eq(args.iter().map(|&arg| body.ty(arg)))
        };
        let innermost = open.last().map(|region| region.0);
        match inst.op {
            Op::Block | Op::Loop | Op::If => {
                require(body.def(inst.link()).is_some_and(|end| end.op == Op::End && end.link() == at), "no end")?;
                require(inst.op != Op::If || body.def(body.else_of(at)).is_some(), "no else")?;
                require(inst.op != Op::Loop || fits(at, operands), "first values unlike the parameters")?;
                open.push((at, in_scope.len()));
            }
            Op::Else | Op::End => {
                require(innermost == Some(inst.link()), "closes the wrong region")?;
                in_scope.drain(open[open.len() - 1].1..).for_each(|value| visible[value.index()] = false);
                open.pop_if(|_| inst.op == Op::End);
                reachable = true;
            }
            Op::Break => {
                require(open.binary_search_by_key(&inst.link(), |region| region.0).is_ok(), "outside its target")?;
                require(fits(body[inst.link()].link(), &operands[1..]), "arguments unlike the results")?;
                reachable = operands[0] != Value::TRUE;
            }
            Op::Continue => {
                require(innermost == Some(inst.link()) && body[inst.link()].op == Op::Loop, "outside its loop")?;
                require(fits(inst.link(), operands), "next values unlike the parameters")?;
                reachable = false;
            }
            Op::Unreachable => reachable = false,
            _ => {
                visible[at.index()] = inst.ty != Ty::Void;
                in_scope.push(at);
            }
        }
    }
    Ok(())
}

/// Holds an instruction against its row of the table.
fn well_typed(body: &Body, inst: &Inst) -> bool {
    let operands = body.operands(inst);
    let mut shared = None;
    let mut is_of = |class: Class, ty: Ty| match class {
        Class::Void => ty == Ty::Void,
        Class::Bool => ty == Ty::Bool,
        Class::B32 => ty == Ty::B32,
        Class::B64 => ty == Ty::B64,
        Class::Mask => ty == Ty::Mask,
        Class::Real(float) => ty == float.ty(),
        Class::OfInput(input) => ty == input.ty(),
        Class::LaneBits => matches!(ty, Ty::B32 | Ty::B64),
        Class::Int => matches!(ty, Ty::B32 | Ty::B64) && *shared.get_or_insert(ty) == ty,
        Class::Bits => matches!(ty, Ty::Bool | Ty::B32 | Ty::B64) && *shared.get_or_insert(ty) == ty,
        Class::Any => ty != Ty::Void,
    };
    let fixed = &operands[..inst.op.arity()];
    let fits_row = is_of(inst.op.result_class(), inst.ty)
        && fixed.iter().enumerate().all(|(n, &operand)| is_of(inst.op.operand_class(n), body.ty(operand)));
    fits_row
        && match inst.op {
            Op::Break => body.ty(operands[0]) == Ty::Bool,
            Op::Tuple => operands.iter().map(|&part| body.ty(part).dwords()).sum::<u32>() == inst.ty.dwords(),
            Op::Extract => inst.imm + inst.ty.dwords() <= body.ty(operands[0]).dwords(),
            _ => true,
        }
}

/// Only operations that the table allows in this phase are left.
pub fn phase(body: &Body, phase: Phase) -> Result<()> {
    let is_misplaced = |inst: &Inst| {
        let [first, last] = if inst.space() == Some(Space::Local) { UNTIL_PROMOTED } else { inst.op.lifetime() };
        !(first..=last).contains(&phase)
    };
    match body.iter().find(|(_, inst)| is_misplaced(inst)) {
        Some((at, _)) => Err(fault(body, at, &format!("out of place once {phase:?}"))),
        None => Ok(()),
    }
}

/// Every jump has a form that a mask stack can run, and each saved mask is restored at most once,
/// right after its region.
pub fn masks(body: &Body) -> Result<()> {
    // The open regions, each with the innermost divergent one at or around it.
    let mut open: List<(Value, Value)> = List::from_iter([(Value::ROOT, Value::ROOT)]);
    for (at, inst) in body.iter().skip(1) {
        let require = |holds: bool, what: &str| if holds { Ok(()) } else { Err(fault(body, at, what)) };
        let (innermost, masked) = open[open.len() - 1];
        match inst.op {
            Op::Block | Op::Loop | Op::If => {
                require(inst.is_divergent() == (body[at.previous()].op == Op::SaveMask), "an unsaved mask")?;
                open.push((at, if inst.is_divergent() { at } else { masked }));
            }
            Op::End => drop(open.pop()),
            Op::Break if body.is_divergent(body.break_parts(inst).0) => {
                require(inst.link() == innermost && innermost == masked, "a divergent break past its region")?;
            }
            Op::Break => require(inst.link() >= masked, "a jump out of a divergent region")?,
            Op::EndCf => {
                let end = body[inst.args[0].next()].link();
                require(at == end.phi(body.phis(end).count()), "a mask restored away from its region's end")?;
            }
            _ => {}
        }
    }
    Ok(())
}
