//! The assembly listing, in LLVM's syntax.

use super::{Field, Line, encode};
use crate::Dump;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{FORMAT_SHIFT, Format, HALF_IN, HALF_OUT, Segment, WHOLE, dpp, export, flag};
use crate::backend::amd::operand::{
    self, ABS, EXEC, HIGH, HIGH_FROM_HIGH, M0, MIXED, NEG, NEG_HIGH, NULL, Source, VCC,
};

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

fn register(line: &Line, operand: Field) -> String {
    let (first, count) = (operand.number(), u32::from(operand.count));
    let pair = |name: &str, low: u32| {
        format!("{name}{}", if count == 2 { "" } else { ["_lo", "_hi"][(first - low) as usize] })
    };
    let prefix = if operand.is_vgpr() { 'v' } else { 's' };
    match first {
        _ if operand.is_off() => "off".into(),
        _ if operand.is_literal() => format!("{:#x}", line.literal.unwrap_or(0)),
        _ if operand.is_inline() => operand::inline_text(first),
        NULL if prefix == 's' => "null".into(),
        M0 if prefix == 's' => "m0".into(),
        EXEC.. if prefix == 's' => pair("exec", EXEC),
        _ if prefix == 's' && first >= VCC.into() => pair("vcc", VCC.into()),
        _ if count == 1 => format!("{prefix}{first}"),
        _ => format!("{prefix}[{first}:{}]", first + count - 1),
    }
}

fn registers(line: &Line, operands: &[Field]) -> String {
    operands.iter().map(|&operand| register(line, operand)).collect::<Vec<_>>().join(", ")
}

fn dual_half(line: &Line) -> String {
    let shown = if matches!(line.op(), v_fmac_f32 | v_cndmask_b32) { &line.operands[..3] } else { line.operands() };
    format!("v_dual_{} {}", &line.op().name()[2..], registers(line, shown))
}

fn instruction(line: &Line) -> String {
    let (instr, name) = (line.instr, line.op().name());
    match instr.op.format() {
        Format::Sopp => format!("{name} {}", program_control(line)),
        _ if instr.op == s_sendmsg_rtn_b64 => format!("{name} {}, {:#x}", registers(line, line.operands()), instr.imm),
        Format::Sopk => format!("{name} {}, {:#x}", registers(line, line.operands()), instr.imm),
        Format::Sopc => {
            let relation = ["", "lt", "eq", "le", "gt", "lg", "ge"][instr.imm as usize];
            format!("s_cmp_{relation}{} {}", &name[5..], registers(line, line.operands()))
        }
        Format::Smem | Format::Ds | Format::Vmem | Format::Mimg => memory(line),
        Format::Vinterp => format!("{name} {} wait_exp:{}", registers(line, line.operands()), instr.imm),
        Format::LdsDirect => {
            let (slot, channel) = (instr.imm >> 2 & 63, ['x', 'y', 'z', 'w'][instr.imm as usize & 3]);
            format!("{name} {}, attr{slot}.{channel} wait_vdst:{}", registers(line, line.operands()), instr.imm >> 8)
        }
        Format::Export => {
            let done = if instr.imm & export::DONE != 0 { "done" } else { "" };
            format!("{name} {} {} {done}", export_target(instr.imm & !export::DONE), registers(line, line.operands()))
        }
        _ if instr.op.is_valu() => vector_alu(line),
        _ => format!("{name} {}", registers(line, line.operands())),
    }
}

fn export_target(target: u32) -> String {
    match target {
        export::DEPTH => "mrtz".into(),
        export::PRIMITIVE => "prim".into(),
        export::DUAL_SOURCE.. => format!("dual_src_blend{}", target - export::DUAL_SOURCE),
        export::POSITION.. => format!("pos{}", target - export::POSITION),
        _ => format!("mrt{target}"),
    }
}

fn lane_choice(control: u32) -> String {
    let choice = match control {
        dpp::ROW_XOR.. => format!("row_xmask:{}", control - dpp::ROW_XOR),
        dpp::ROW_SHIFT_RIGHT.. => format!("row_shr:{}", control - dpp::ROW_SHIFT_RIGHT),
        _ => format!("quad_perm:{:?}", [0, 2, 4, 6].map(|shift| control >> shift & 3)),
    };
    format!("{choice} row_mask:0xf bank_mask:0xf{}", if dpp::is_quad(control) { " fi:1" } else { "" })
}

fn program_control(line: &Line) -> String {
    let field = line.instr.imm;
    match line.op() {
        op if op.is_branch() => format!(".L{field}"),
        s_waitcnt => {
            let counts = [("vmcnt", field >> 10, 63), ("expcnt", field & 7, 7), ("lgkmcnt", field >> 4 & 63, 63)];
            let waited = counts.into_iter().filter(|&(_, count, no_wait)| count != no_wait);
            waited.map(|(name, count, _)| format!("{name}({count}) ")).collect()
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
    let mut name = op.name().to_string();
    let mut shown = if matches!(op, v_fmac_f32 | v_fmac_f16) { 0..3 } else { 0..line.len as usize };
    if format == Format::Vopc {
        let floats = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
        let relation = if instr.imm == 5 && !name.contains("_f") { "ne" } else { floats[instr.imm as usize] };
        shown.start = usize::from(line.writes_exec());
        name = format!("v_cmp{}_{relation}{}", ["", "x"][shown.start], &name[5..]);
    }
    name += match format {
        _ if instr.has(flag::DPP) => "_dpp",
        _ if matches!(op, v_nop | v_readfirstlane_b32 | v_permlane64_b32 | v_fmaak_f32 | v_fmamk_f32) => "",
        Format::Vop3 | Format::Vop3p => "",
        _ if instr.has(flag::SHORT) => "_e32",
        _ => "_e64",
    };
    let is_packed = name.starts_with("v_pk_");
    let operand = |index: usize| {
        let operand = line.operands[index];
        let mut text = register(line, operand);
        if operand.is_vgpr() && op.has(if index == 0 { HALF_OUT } else { HALF_IN }) {
            text += if operand.modifiers & HIGH != 0 { ".h" } else { ".l" };
        }
        if is_packed {
            return text;
        }
        text = if operand.modifiers & ABS != 0 { format!("|{text}|") } else { text };
        match operand.modifiers & NEG != 0 && !op.has(WHOLE) {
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
        v_dot4_i32_iu8 | v_wmma_i32_16x16x16_iu8 => {
            format!("neg_lo:[{}] {}", list(NEG), if instr.has(flag::CLAMP) { "clamp" } else { "" })
        }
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
        _ => lane_choice(instr.imm),
    };
    format!("{name} {} {suffix}", shown.map(operand).collect::<Vec<_>>().join(", "))
}

fn memory(line: &Line) -> String {
    let (instr, name, [result, address, data, resource, extra]) = (line.instr, line.op().name(), line.operands);
    let present = |operands: &[Field]| {
        registers(line, &operands.iter().copied().filter(|&operand| !operand.is_off()).collect::<Vec<_>>())
    };
    let offset = if instr.imm == 0 { String::new() } else { format!(" offset:{}", instr.imm) };
    let text = match (instr.op.format(), instr.segment) {
        (Format::Smem, _) if extra.is_off() => format!("{name} {}, {:#x}", present(line.operands()), instr.imm),
        (Format::Ds, _) if name.contains("2addr") => {
            format!("{name} {} offset0:{} offset1:{}", present(line.operands()), instr.imm & 0xff, instr.imm >> 8)
        }
        (Format::Smem | Format::Ds, _) => format!("{name} {}{offset}", present(line.operands())),
        (Format::Mimg, _) => {
            let dimensions = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
            let parts: Vec<_> = std::iter::once(address).chain(line.more_addresses.iter()).collect();
            let address =
                if parts.len() == 1 { register(line, address) } else { format!("[{}]", registers(line, &parts)) };
            format!(
                "{name} {}, {address}, {} dmask:{:#x} dim:SQ_RSRC_IMG_{}{}",
                present(&[result, data]),
                present(&[resource, extra]),
                instr.imm & 15,
                dimensions[instr.imm as usize >> 4],
                if extra.is_off() { " unorm" } else { "" }
            )
        }
        (_, Segment::Typed) => {
            let (format, offset) = (instr.imm >> FORMAT_SHIFT, instr.imm % (1 << FORMAT_SHIFT));
            let operands = registers(line, &[result, address, resource, extra]);
            format!("tbuffer_{name} {operands} format:{format} idxen offset:{offset}")
        }
        (_, Segment::Buffer) if resource.is_off() => format!("buffer_{name}"),
        (_, Segment::Buffer) => {
            let mode = if instr.has(flag::INDEXED) {
                " idxen"
            } else if address.is_off() {
                ""
            } else {
                " offen"
            };
            format!(
                "buffer_{name} {}, {}{mode}{offset}",
                present(&[result, data]),
                registers(line, &[address, resource, extra])
            )
        }
        (_, segment) => {
            let operands = [result, address, data, resource].into_iter().zip([false, true, false, true]);
            let shown: Vec<_> =
                operands.filter(|&(operand, always)| always || !operand.is_off()).map(|pair| pair.0).collect();
            format!(
                "{}_{name} {}{offset}",
                if segment == Segment::Global { "global" } else { "scratch" },
                registers(line, &shown)
            )
        }
    };
    text + if instr.has(flag::GLC) { " glc" } else { "" }
}
