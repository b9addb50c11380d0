//! The IR's text form, for dumps and for tests of passes.
//!
//! ```text
//! %1 = input.local_id.0 : b32 divergent
//! %2 = icmp.u.lt %1, 4 : bool divergent
//! %3 = if %2
//!   store.global.4.4 0L, %1, 7 +16
//!   break %3 (1)
//! else
//!   break %0 if %2
//!   break %3 (2)
//! end
//! %10 = result : b32
//! ```
//!
//! `%0` is the root block. `L` marks a `B64` constant and `+` an `imm`. Input may name values
//! freely, leave out types that follow from the operands, and hold comments after `;`.

use super::spelling::Suffix;
use super::{Body, Builder, Flags, Inst, Op, Ty, Value, Values};
use std::collections::HashMap;
use std::fmt::{self, Write};

const FLAGS: [(Flags, &str); 9] = [
    (Flags::DIVERGENT, "divergent"),
    (Flags::EXACT, "exact"),
    (Flags::READ_ONLY, "read_only"),
    (Flags::COHERENT, "coherent"),
    (Flags::ROBUST, "robust"),
    (Flags::UNROLL, "unroll"),
    (Flags::KEEP, "keep"),
    (Flags::SKIP, "skip"),
    (Flags::IN_BOUNDS, "in_bounds"),
];
const TYPES: [(Ty, &str); 4] = [(Ty::Bool, "bool"), (Ty::B32, "b32"), (Ty::B64, "b64"), (Ty::Mask, "mask")];
/// Keeps the text of deep nests linear in size.
const MAX_INDENT: usize = 32;

fn type_name(ty: Ty) -> String {
    TYPES.iter().find(|known| known.0 == ty).map_or_else(|| format!("x{}", ty.dwords()), |known| known.1.into())
}

fn parse_type(word: &str) -> Option<Ty> {
    let tuple = || word.strip_prefix('x')?.parse().ok().filter(|dwords| (1..=16).contains(dwords)).map(Ty::tuple);
    TYPES.iter().find(|known| known.1 == word).map(|known| known.0).or_else(tuple)
}

impl Body {
    fn value_text(&self, value: Value) -> String {
        let Some(bits) = self.bits(value) else { return format!("%{}", value.index()) };
        let suffix = if self.ty(value) == Ty::B64 { "L" } else { "" };
        match self.ty(value) {
            _ if value == Value::UNREAD => "unread".into(),
            ty if value.is_undefined() => format!("undef.{}", type_name(ty)),
            Ty::Bool => (bits != 0).to_string(),
            _ if bits < 0x1_0000 => format!("{bits}{suffix}"),
            _ => format!("{bits:#x}{suffix}"),
        }
    }

    /// One instruction, without its indent.
    pub fn line(&self, at: Value) -> String {
        let inst = &self[at];
        let list = |values: &[Value]| values.iter().map(|&value| self.value_text(value)).collect::<Vec<_>>().join(", ");
        let mut name = String::new();
        inst.op.write(&mut name);
        let mut words = vec![name.split_off(1)];
        if inst.ty != Ty::Void || inst.op.is_opener() {
            words.insert(0, format!("%{} =", at.index()));
        }
        if inst.op == Op::Break {
            let (condition, args) = self.break_parts(inst);
            words.push(self.value_text(inst.link()));
            words.extend((condition != Value::TRUE).then(|| format!("if {}", self.value_text(condition))));
            words.extend((!args.is_empty()).then(|| format!("({})", list(args))));
        } else {
            words.extend(Some(list(self.operands(inst))).filter(|operands| !operands.is_empty()));
        }
        words.extend((inst.imm != 0 && !inst.op.is_control()).then(|| format!("+{}", inst.imm)));
        words.extend((inst.ty != Ty::Void).then(|| format!(": {}", type_name(inst.ty))));
        words.extend(FLAGS.iter().filter(|flag| inst.flags.has(flag.0)).map(|flag| flag.1.to_string()));
        words.join(" ")
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut depth = 0;
        // The root block and its end go unsaid; an empty body has neither.
        let last = self.end().max(Value::ROOT.next()).previous();
        for at in Value::ROOT.next().until(last).filter(|&at| self[at].op != Op::Nop) {
            let op = self[at].op;
            depth -= usize::from(matches!(op, Op::Else | Op::End));
            write!(f, "{:1$}{2}", "", 2 * depth.min(MAX_INDENT), self.line(at))?;
            f.write_char('\n')?;
            depth += usize::from(op.is_opener() || op == Op::Else);
        }
        Ok(())
    }
}

/// Appends `text` to the builder's open body, without folding. The error is the line at fault.
pub fn parse<'a>(text: &'a str, out: &mut Builder) -> Result<(), &'a str> {
    let mut parser = Parser { out, names: HashMap::from([("%0", Value::ROOT)]), phis: Values::new() };
    for line in text.lines() {
        let code = line.split(';').next().unwrap_or_default();
        let words: Vec<&str> = code.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [] => {}
            [name, "=", ref rest @ ..] => {
                let value = parser.instruction(rest).ok_or(line)?;
                parser.names.insert(name, value);
            }
            _ => drop(parser.instruction(&words).ok_or(line)?),
        }
    }
    Ok(())
}

struct Parser<'a, 'b> {
    out: &'b mut Builder,
    names: HashMap<&'a str, Value>,
    /// Parameters or results that no line has named yet, last first.
    phis: Values,
}

impl Parser<'_, '_> {
    fn instruction(&mut self, words: &[&str]) -> Option<Value> {
        let op = Op::read(&mut words.first()?.split('.'))?;
        let (mut operands, mut flags, mut ty, mut imm) = (Values::new(), Flags::NONE, None, 0);
        for &word in words[1..].iter().filter(|word| !matches!(**word, ":" | "if")) {
            if let Some(flag) = FLAGS.iter().find(|flag| flag.1 == word) {
                flags = flags | flag.0;
            } else if let Some(number) = word.strip_prefix('+') {
                imm = number.parse().ok()?;
            } else if let Some(given) = parse_type(word) {
                ty = Some(given);
            } else {
                operands.push(self.value(word)?);
            }
        }
        let value = match op {
            Op::Block => self.out.open_block(),
            Op::If => self.out.open_if(*operands.first()?),
            Op::Loop => {
                let opener = self.out.open_loop(&operands);
                self.phis = (0..operands.len()).rev().map(|n| opener.phi(n)).collect();
                opener
            }
            Op::Else => self.out.open_else(),
            Op::Param | Op::Result => self.phis.pop()?,
            Op::Break if words.contains(&"if") => self.out.jump_if(*operands.get(1)?, operands[0], &operands[2..])?,
            Op::Break => self.out.jump_if(Value::TRUE, *operands.first()?, &operands[1..])?,
            Op::Tuple => self.out.tuple(&operands),
            Op::End | Op::Continue | Op::Unreachable => {
                match op {
                    Op::End => self.phis = self.out.close().into_iter().rev().collect(),
                    _ => self.out.repeat(&operands),
                }
                return Some(Value::NONE);
            }
            _ if operands.len() != op.arity() => return None,
            _ => {
                let ty = ty.unwrap_or_else(|| self.out.result_ty(op, &operands));
                let mut inst = Inst::new(op, ty, &operands).with_imm(imm);
                if ty == Ty::B32 {
                    self.out.bound(&mut inst);
                }
                self.out.push(inst)
            }
        };
        if !value.is_constant() {
            self.out.add_flags(value, flags);
        }
        Some(value)
    }

    fn value(&mut self, word: &str) -> Option<Value> {
        if let Some(ty) = word.strip_prefix("undef.") {
            return parse_type(ty).map(Value::undefined);
        }
        if word == "unread" {
            return Some(Value::UNREAD);
        }
        if let Ok(truth) = word.parse() {
            return Some(Value::boolean(truth));
        }
        if word.starts_with('%') {
            return self.names.get(word).copied();
        }
        let (digits, ty) = word.strip_suffix('L').map_or((word, Ty::B32), |digits| (digits, Ty::B64));
        let bits = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
        Some(self.out.constant(ty, bits.ok()?))
    }
}
