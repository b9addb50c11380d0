//! The assembly listing, in LLVM's syntax.

use super::{Line, encode};
use crate::Dump;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Format, HALF_IN, HALF_OUT, Segment, flag};
use crate::backend::amd::operand::{
    self, ABS, EXEC, HIGH, HIGH_FROM_HIGH, MIXED, NEG, NEG_HIGH, NULL, OFF, Source, VCC,
};
use crate::backend::amd::select::{ROW_SHIFT_RIGHT, ROW_XOR};
use crate::codegen::code::{Operand, Role};

pub struct Listing<'a>(pub &'a [Line]);

impl Dump for Listing<'_> {
    fn text(&self) -> String {
        let mut text = String::new();
        let mut lines = self.0.iter();
        while let Some(line) = lines.next() {
            text += &match line.instr.has(flag::DUAL).then(|| lines.next()).flatten() {
                Some(second) => format!("\t{} :: {}\n", dual_half(line), dual_half(second)),
                None if line.op() == label => format!(".L{}:\n", line.instr.imm),
                None => format!("\t{}\n", instruction(line).trim_end()),
            };
        }
        text
    }
}

fn register(operand: Operand) -> String {
    let (first, count) = (operand.value, u32::from(operand.count));
    let pair = |name: &str, low: u32| {
        format!("{name}{}", if count == 2 { "" } else { ["_lo", "_hi"][(first - low) as usize] })
    };
    let prefix = if operand.is_vgpr() { 'v' } else { 's' };
    match first {
        _ if operand == OFF => "off".into(),
        _ if operand.role == Role::Immediate => format!("{first:#x}"),
        _ if operand.is_inline() => operand::inline_text(first),
        NULL if prefix == 's' => "null".into(),
        EXEC.. if prefix == 's' => pair("exec", EXEC),
        _ if prefix == 's' && first >= VCC.into() => pair("vcc", VCC.into()),
        _ if count == 1 => format!("{prefix}{first}"),
        _ => format!("{prefix}[{first}:{}]", first + count - 1),
    }
}

fn registers(operands: &[Operand]) -> String {
    operands.iter().map(|&operand| register(operand)).collect::<Vec<_>>().join(", ")
}

fn dual_half(line: &Line) -> String {
    let shown = if matches!(line.op(), v_fmac_f32 | v_cndmask_b32) { &line.operands[..3] } else { line.operands() };
    format!("v_dual_{} {}", &line.op().describe().name[2..], registers(shown))
}

fn instruction(line: &Line) -> String {
    let (instr, name) = (line.instr, line.op().describe().name);
    match instr.op.format() {
        Format::Sopp => format!("{name} {}", program_control(line)),
        Format::Sopk => format!("{name} {}, {:#x}", registers(line.operands()), instr.imm),
        Format::Sopc => {
            let relation = ["", "lt", "eq", "le", "gt", "lg", "ge"][instr.imm as usize];
            format!("s_cmp_{relation}{} {}", &name[5..], registers(line.operands()))
        }
        Format::Smem | Format::Ds | Format::Vmem | Format::Mimg => memory(line),
        _ if instr.op.is_valu() => vector_alu(line),
        _ => format!("{name} {}", registers(line.operands())),
    }
}

fn program_control(line: &Line) -> String {
    let field = line.instr.imm;
    match line.op() {
        op if op.is_branch() => format!(".L{field}"),
        s_waitcnt => {
            let counts =
                [("vmcnt", field >> 10), ("lgkmcnt", field >> 4 & 63)].into_iter().filter(|count| count.1 != 63);
            counts.map(|(name, count)| format!("{name}({count}) ")).collect()
        }
        s_delay_alu => {
            let cause = |code: u32| match code {
                ..=4 => format!("VALU_DEP_{code}"),
                5..=7 => format!("TRANS32_DEP_{}", code - 4),
                _ => format!("SALU_CYCLE_{}", code - 8),
            };
            let skip = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"][field as usize >> 4 & 7];
            let second = (field >> 7 != 0).then(|| format!(" | instskip({skip}) | instid1({})", cause(field >> 7)));
            format!("instid0({}){}", cause(field & 15), second.unwrap_or_default())
        }
        s_endpgm | s_barrier => String::new(),
        _ => format!("{field:#x}"),
    }
}

fn vector_alu(line: &Line) -> String {
    let (instr, op, format) = (line.instr, line.op(), line.op().format());
    let mut name = op.describe().name.to_string();
    let mut shown = if matches!(op, v_fmac_f32 | v_fmac_f16) { 0..3 } else { 0..line.len as usize };
    if format == Format::Vopc {
        let floats = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
        let relation = if instr.imm == 5 && !name.contains("_f") { "ne" } else { floats[instr.imm as usize] };
        shown.start = usize::from(line.writes_exec());
        name = format!("v_cmp{}_{relation}{}", ["", "x"][shown.start], &name[5..]);
    }
    name += match format {
        _ if instr.has(flag::DPP) => "_dpp",
        _ if matches!(op, v_readfirstlane_b32 | v_permlane64_b32 | v_fmaak_f32 | v_fmamk_f32) => "",
        Format::Vop3 | Format::Vop3p => "",
        _ if instr.has(flag::SHORT) => "_e32",
        _ => "_e64",
    };
    let is_packed = name.starts_with("v_pk_");
    let operand = |index: usize| {
        let operand = line.operands[index];
        let mut text = register(operand);
        if operand.is_vgpr() && op.has(if index == 0 { HALF_OUT } else { HALF_IN }) {
            text += if operand.modifiers & HIGH != 0 { ".h" } else { ".l" };
        }
        if is_packed {
            return text;
        }
        text = if operand.modifiers & ABS != 0 { format!("|{text}|") } else { text };
        match operand.modifiers & NEG != 0 && op != v_dot4_i32_iu8 {
            true if operand.is_vgpr() || operand.is_sgpr() => format!("-{text}"),
            true => format!("neg({text})"),
            false => text,
        }
    };
    let list = |modifier: u8| {
        (0..line.sources().len())
            .map(|index| (encode::modifier_bits(line, modifier) >> index & 1).to_string())
            .collect::<Vec<_>>()
            .join(",")
    };
    let suffix = match op {
        v_fma_mix_f32 => format!("op_sel:[{}] op_sel_hi:[{}]", list(HIGH), list(MIXED)),
        v_dot4_i32_iu8 => format!("neg_lo:[{}]", list(NEG)),
        _ if is_packed => {
            let fields = [("op_sel", HIGH), ("op_sel_hi", HIGH_FROM_HIGH), ("neg_lo", NEG), ("neg_hi", NEG_HIGH)];
            let is_shown = |field: &(&str, u8)| field.1 == HIGH_FROM_HIGH || encode::modifier_bits(line, field.1) != 0;
            fields
                .into_iter()
                .filter(is_shown)
                .map(|(name, modifier)| format!("{name}:[{}] ", list(modifier)))
                .collect()
        }
        _ if instr.has(flag::CLAMP) => "clamp".into(),
        _ if !instr.has(flag::DPP) => String::new(),
        _ if instr.imm >= ROW_XOR => format!("row_xmask:{} row_mask:0xf bank_mask:0xf", instr.imm - ROW_XOR),
        _ => format!("row_shr:{} row_mask:0xf bank_mask:0xf", instr.imm - ROW_SHIFT_RIGHT),
    };
    format!("{name} {} {suffix}", shown.map(operand).collect::<Vec<_>>().join(", "))
}

fn memory(line: &Line) -> String {
    let (instr, name, [result, address, data, resource, extra]) =
        (line.instr, line.op().describe().name, line.operands);
    let present = |operands: &[Operand]| {
        registers(&operands.iter().copied().filter(|&operand| operand != OFF).collect::<Vec<_>>())
    };
    let offset = if instr.imm == 0 { String::new() } else { format!(" offset:{}", instr.imm) };
    let text = match (instr.op.format(), instr.segment) {
        (Format::Smem, _) if extra == OFF => format!("{name} {}, {:#x}", present(line.operands()), instr.imm),
        (Format::Ds, _) if name.contains("2addr") => {
            format!("{name} {} offset0:{} offset1:{}", present(line.operands()), instr.imm & 0xff, instr.imm >> 8)
        }
        (Format::Smem | Format::Ds, _) => format!("{name} {}{offset}", present(line.operands())),
        (Format::Mimg, _) => {
            let dimension = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"][instr.imm as usize >> 4];
            format!(
                "{name} {} dmask:{:#x} dim:SQ_RSRC_IMG_{dimension}{}",
                present(&[result, data, address, resource, extra]),
                instr.imm & 15,
                if extra == OFF { " unorm" } else { "" }
            )
        }
        (_, Segment::Buffer) if resource == OFF => format!("buffer_{name}"),
        (_, Segment::Buffer) => {
            let mode = if instr.has(flag::INDEXED) {
                " idxen"
            } else if address == OFF {
                ""
            } else {
                " offen"
            };
            format!(
                "buffer_{name} {}, {}{mode}{offset}",
                present(&[result, data]),
                registers(&[address, resource, extra])
            )
        }
        (_, segment) => {
            let operands = [result, address, data, resource].into_iter().zip([false, true, false, true]);
            let shown: Vec<_> =
                operands.filter(|&(operand, always)| always || operand != OFF).map(|pair| pair.0).collect();
            format!(
                "{}_{name} {}{offset}",
                if segment == Segment::Global { "global" } else { "scratch" },
                registers(&shown)
            )
        }
    };
    text + if instr.has(flag::GLC) { " glc" } else { "" }
}
