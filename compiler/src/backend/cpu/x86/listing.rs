//! The assembly listing, in Intel syntax. Each line starts with its offset, which is how jumps and
//! RIP-relative operands name their targets.

use super::assembler::{Arg, Assembler, Label};
use super::isa::{Asm, Class, Cond, Fields, Scheme, Width};
use std::fmt::Write;

const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];
/// Stands for a label's position until that is known.
const PLACEHOLDER: &str = "@";

struct Line {
    offset: usize,
    text: String,
    target: Option<(Label, i32)>,
}

#[derive(Default)]
pub struct Listing {
    lines: Vec<Line>,
}

impl Listing {
    pub fn transfer(&mut self, offset: usize, name: &str, cond: Option<Cond>, target: Label) {
        let text = format!("{name}{} {PLACEHOLDER}", cond.map_or("", |cond| CONDITIONS[usize::from(cond.0)]));
        self.lines.push(Line { offset, text, target: Some((target, 0)) });
    }

    pub fn instruction(&mut self, offset: usize, asm: Asm, cond: Cond, width: Width, args: &[Arg], evex: bool) {
        let form = asm.form();
        let mut text = String::from(if evex { form.evex_name } else { form.name });
        if cond != Cond::NONE {
            text.push_str(CONDITIONS[usize::from(cond.0)]);
        }
        let rm_position = match form.fields {
            Fields::Mr | Fields::Mvr | Fields::M | Fields::Opcode => 0,
            Fields::Rvm => 2,
            _ => 1,
        };
        let mut target = None;
        let (args, mask) = args.split_at(args.len() - usize::from(form.is_masked));
        for (position, &arg) in args.iter().enumerate() {
            text.push_str(if position == 0 { " " } else { ", " });
            let class = match form.reg {
                _ if position == rm_position => form.rm,
                Class::Lanes if evex && position == 0 => Class::Mask,
                class => class,
            };
            if form.scheme == Scheme::Legacy && asm != Asm::Lea && matches!(arg, Arg::Mem(..) | Arg::Near(..)) {
                text.push_str(["byte ptr ", "word ptr ", "dword ptr ", "qword ptr "][scalar_size(class, width)]);
            }
            text.push_str(&operand(arg, class, width));
            if let Arg::Near(label, offset) = arg {
                target = Some((label, offset));
            }
            if let (&[mask], 0) = (mask, position) {
                text.push_str(&format!("{{{}}}", operand(mask, Class::Mask, width)));
                text.push_str(if asm == Asm::BlendmZeros { "{z}" } else { "" });
            }
        }
        self.lines.push(Line { offset, text, target });
    }

    pub fn render(&self, assembler: &Assembler) -> String {
        let mut text = String::new();
        for line in &self.lines {
            let target = line.target.map_or(0, |(label, offset)| assembler.position(label) as i32 + offset);
            let _ = writeln!(text, "{:6x}: {}", line.offset, line.text.replace(PLACEHOLDER, &format!("{target:#x}")));
        }
        text
    }
}

fn operand(arg: Arg, class: Class, width: Width) -> String {
    let signed = |value: i32, plus: &str| format!("{}{:#x}", if value < 0 { "-" } else { plus }, value.unsigned_abs());
    let address = |number: u8| register(number, Class::Qword, width);
    match arg {
        Arg::Reg(number) => register(number, class, width),
        Arg::Imm(value) => signed(value, ""),
        Arg::Near(..) => format!("[{PLACEHOLDER}]"),
        Arg::Mem(registers, disp) => {
            let index = match registers.index() {
                None => String::new(),
                Some((index, 0)) => format!("+{}", address(index)),
                Some((index, shift)) => format!("+{}*{}", address(index), 1 << shift),
            };
            format!(
                "[{}{index}{}]",
                address(registers.base()),
                if disp == 0 { String::new() } else { signed(disp, "+") }
            )
        }
    }
}

/// The logarithm of a scalar operand's size.
fn scalar_size(class: Class, width: Width) -> usize {
    match (class, width) {
        (Class::Byte, _) => 0,
        (Class::Word, _) => 1,
        (Class::Qword, _) | (Class::Full, Width::Qword) => 3,
        _ => 2,
    }
}

fn register(number: u8, class: Class, width: Width) -> String {
    let prefix = match (class, width) {
        (Class::Mask, _) => "k",
        (Class::Xmm, _) | (Class::Half, Width::Ymm) | (Class::Full | Class::Lanes, Width::Xmm) => "xmm",
        (Class::Half, _) | (Class::Full | Class::Lanes, Width::Ymm) => "ymm",
        (Class::Full | Class::Lanes, Width::Zmm) => "zmm",
        _ => return scalar_register(number, scalar_size(class, width)),
    };
    format!("{prefix}{number}")
}

fn scalar_register(number: u8, size: usize) -> String {
    match ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(usize::from(number)) {
        Some(name) if size == 0 => format!("{}l", name.trim_end_matches('x')),
        Some(name) => format!("{}{name}", ["", "", "e", "r"][size]),
        None => format!("r{number}{}", ["b", "w", "d", ""][size]),
    }
}
