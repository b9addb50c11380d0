//! Lines to bytes.

use super::{Line, expand};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{CARRY_OUT, FORMAT_SHIFT, Format, Segment, WHOLE, dpp, flag};
use crate::backend::amd::operand::{ABS, EXEC, HIGH, MIXED, NEG, OFF, Source};
use crate::codegen::code::{Operand, Role};
use crate::ir::Relation;
use crate::support::List;

const LITERAL: u32 = 255;
const DPP16: u32 = 250;
/// Instruction prefetch runs up to three lines of this size past the end.
const CACHE_LINE: usize = 128;

/// Bytes, counting each half of a VOPD as its own short instruction, which is never too little.
pub fn size(line: &Line) -> u32 {
    let words = match line.op().format() {
        Format::Pseudo => 0,
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp | Format::LdsDirect => 1,
        Format::Mimg => 2 + u32::from(line.more_addresses.len != 0),
        _ if line.instr.has(flag::SHORT) => 1 + u32::from(line.instr.has(flag::DPP)),
        _ => 2,
    };
    4 * (words + u32::from(literal(line).is_some()))
}

pub fn place_labels(lines: &[Line], labels: usize, addresses: &mut List<u32>, size: impl Fn(&Line) -> u32) {
    addresses.reset(labels, 0);
    lines.iter().fold(0, |address, line| {
        if line.op() == label {
            addresses[line.instr.imm as usize] = address;
        }
        address + size(line)
    });
}

#[inline]
fn literal(line: &Line) -> Option<u32> {
    line.operands().iter().find(|operand| operand.role == Role::Immediate).map(|operand| operand.value)
}

/// Returns the padded code and its size before padding. Distances are written back to `lines`.
/// The padding has `room` bytes to spare.
pub fn run(lines: &mut [Line], labels: usize, room: usize, addresses: &mut List<u32>) -> (List<u8>, usize) {
    addresses.reset(labels, 0);
    let mut words: List<u32> = List::with_capacity(lines.len() * 2 + CACHE_LINE);
    // Each line that names a label, with the word to patch and the word that it counts from.
    let mut patches = List::with_capacity(labels);
    let (mut index, mut program_counter) = (0, 0);
    while let Some(line) = lines.get(index) {
        if line.instr.has(flag::DUAL) {
            index += 1;
            encode_dual([line, &lines[index]], &mut words);
        } else if line.op() == label {
            addresses[line.instr.imm as usize] = words.len() as u32;
        } else {
            encode(line, &mut words);
            if line.op() == s_getpc_b64 {
                program_counter = words.len();
            } else if line.op().is_branch() || line.instr.has(flag::DISTANCE) {
                patches.push((
                    index,
                    words.len() - 1,
                    if line.op().is_branch() { words.len() } else { program_counter },
                ));
            }
        }
        index += 1;
    }
    let size = words.len() * 4;
    words.resize(
        ((size + room).next_multiple_of(CACHE_LINE) + 3 * CACHE_LINE) / 4,
        sopp(s_code_end.describe().code.into(), 0),
    );
    for (index, word, origin) in patches {
        let line = &mut lines[index];
        let target =
            if line.instr.imm == expand::TABLES { words.len() as u32 } else { addresses[line.instr.imm as usize] };
        let distance = target.wrapping_sub(origin as u32);
        if line.op().is_branch() {
            words[word] |= distance & 0xffff;
        } else {
            words[word] = distance.wrapping_mul(4);
            line.operands[2].value = words[word];
        }
    }
    let mut bytes = List::filled(4 * words.len(), 0);
    bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    (bytes, size)
}

/// An operand in a nine-bit source field.
#[inline]
fn source(operand: Operand) -> u32 {
    match operand.role {
        Role::Immediate => LITERAL,
        _ if operand.is_vgpr() => 256 + operand.value,
        _ => operand.value,
    }
}

/// A VGPR in a field that takes nothing else.
#[inline]
fn vgpr(operand: Operand) -> u32 {
    if operand.is_vgpr() { operand.value } else { 0 }
}

/// One bit for each source that has `modifier`.
#[inline]
pub fn modifier_bits(line: &Line, modifier: u8) -> u32 {
    line.sources().iter().enumerate().map(|(index, source)| u32::from(source.modifiers & modifier != 0) << index).sum()
}

fn sopp(code: u32, field: u32) -> u32 {
    0xbf80_0000 | code << 16 | field
}

fn encode(line: &Line, words: &mut List<u32>) {
    let (instr, [a, b, c, ..]) = (line.instr, line.operands);
    let code = u32::from(instr.op.describe().code);
    match instr.op.format() {
        Format::Pseudo => {}
        Format::Vop1 if instr.op == v_nop => words.push(0x7e00_0000),
        Format::Sop1 if instr.op == s_setpc_b64 => words.push(0xbe80_0000 | code << 8 | source(a)),
        Format::Sop1 if instr.op == s_sendmsg_rtn_b64 => {
            words.push(0xbe80_0000 | a.value << 16 | code << 8 | instr.imm)
        }
        Format::Sop1 => words.push(0xbe80_0000 | a.value << 16 | code << 8 | if b == OFF { 0 } else { source(b) }),
        Format::Sop2 => words.push(0x8000_0000 | code << 23 | a.value << 16 | source(c) << 8 | source(b)),
        Format::Sopc => {
            let order = [Relation::EQ, Relation::NE, Relation::GT, Relation::GE, Relation::LT, Relation::LE];
            let relation = order.iter().position(|relation| u32::from(relation.0) == instr.imm).unwrap_or(0) as u32;
            words.push(0xbf00_0000 | (code + relation) << 16 | source(b) << 8 | source(a));
        }
        Format::Sopk => words.push(0xb000_0000 | code << 23 | a.value << 16 | instr.imm),
        Format::Sopp => words.push(sopp(code, if instr.op.is_branch() { 0 } else { instr.imm })),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => encode_valu(line, code, words),
        Format::Smem | Format::Ds | Format::Vmem => words.extend(encode_memory(line, code)),
        Format::Mimg => {
            let ([first, second], more) = (encode_memory(line, code), line.more_addresses);
            words.extend([first | u32::from(more.len != 0), second]);
            words.extend((more.len != 0).then_some(u32::from_le_bytes(more.firsts)));
        }
        Format::Vinterp => {
            let sources = source(b) | source(c) << 9 | source(line.operands[3]) << 18;
            words.extend([0xcd00_0000 | code << 16 | instr.imm << 8 | a.value, sources]);
        }
        Format::LdsDirect => words.push(0xce00_0000 | code << 20 | instr.imm << 8 | a.value),
        Format::Export => {
            let sources = line.operands().iter().enumerate().filter(|(_, source)| **source != OFF);
            let (enabled, registers) =
                sources.fold((0, 0), |(enabled, all), (n, source)| (enabled | 1 << n, all | source.value << (8 * n)));
            words.extend([0xf800_0000 | instr.imm << 4 | enabled, registers]);
        }
    }
    if let Some(literal) = literal(line) {
        words.push(literal);
    }
}

fn encode_valu(line: &Line, mut code: u32, words: &mut List<u32>) {
    let (instr, format, result, sources) = (line.instr, line.op().format(), line.operands[0].value, line.sources());
    if format == Format::Vopc {
        code += instr.imm + if result == EXEC { 0x80 } else { 0 };
    }
    let to_high_half = u32::from(line.operands[0].modifiers & HIGH != 0);
    if instr.has(flag::SHORT) {
        let field = |operand: Operand| source(operand) | u32::from(operand.modifiers & HIGH != 0) << 7;
        let first = if instr.has(flag::DPP) { DPP16 } else { field(sources[0]) };
        let second = || field(sources[if instr.op == v_fmamk_f32 { 2 } else { 1 }]) & 0xff;
        words.push(match format {
            Format::Vop1 => 0x7e00_0000 | to_high_half << 24 | result << 17 | code << 9 | first,
            Format::Vopc => 0x7c00_0000 | code << 17 | second() << 9 | first,
            _ => code << 25 | result << 17 | second() << 9 | first,
        });
        if instr.has(flag::DPP) {
            // All rows and banks take part.
            let reads_inactive = u32::from(dpp::is_quad(instr.imm)) << 18;
            words.push(0xff00_0000 | reads_inactive | instr.imm << 8 | sources[0].value);
        }
        return;
    }
    let bits = |modifier: u8| modifier_bits(line, modifier);
    let middle = if instr.op.has(CARRY_OUT) { line.operands[1].value } else { bits(HIGH) << 3 | bits(ABS) };
    let low = u32::from(instr.has(flag::CLAMP)) << 15 | to_high_half << 14 | middle << 8 | result;
    let high = sources
        .iter()
        .enumerate()
        .fold(bits(NEG) << 29, |word, (index, &operand)| word | source(operand) << (9 * index));
    words.extend(match format {
        Format::Vop3p => {
            let picked = if instr.op.has(WHOLE) { 0 } else { sources.len() };
            let halves = bits(MIXED) | 7 << picked & 7;
            [0xcc00_0000 | code << 16 | halves >> 2 << 14 | low, (halves & 3) << 27 | high]
        }
        Format::Vop1 => [0xd400_0000 | (0x180 + code) << 16 | low, high],
        Format::Vop2 => [0xd400_0000 | (0x100 + code) << 16 | low, high],
        _ => [0xd400_0000 | code << 16 | low, high],
    });
}

fn encode_dual(halves: [&Line; 2], words: &mut List<u32>) {
    let [x, y] = halves.map(|line| {
        let second = line.operands[if line.op() == v_fmamk_f32 { 3 } else { 2 }];
        (line.op().dual_opcode().unwrap_or(0), vgpr(second) << 9 | source(line.operands[1]))
    });
    words.push(0xc800_0000 | x.0 << 22 | y.0 << 17 | x.1);
    words.push(halves[0].operands[0].value << 24 | halves[1].operands[0].value >> 1 << 17 | y.1);
    words.extend(halves.into_iter().find_map(literal));
}

fn encode_memory(line: &Line, code: u32) -> [u32; 2] {
    let (instr, [result, address, data, resource, extra]) = (line.instr, line.operands);
    let first = code << 18 | u32::from(instr.has(flag::GLC)) << 14;
    // Buffers and images have one field for their result and their data.
    let shared = vgpr(if result == OFF { data } else { result }) << 8 | vgpr(address) | resource.value >> 2 << 16;
    let separate = vgpr(result) << 24 | vgpr(data) << 8 | vgpr(address);
    match (instr.op.format(), instr.segment) {
        (Format::Smem, _) => {
            [0xf400_0000 | first | result.value << 6 | resource.value >> 1, extra.value << 25 | instr.imm]
        }
        (Format::Ds, _) => [0xd800_0000 | first | instr.imm, separate | vgpr(extra) << 16],
        (Format::Mimg, _) => {
            // Without a sampler, coordinates count texels.
            let (sampler, unnormalized) = if extra == OFF { (0, 1 << 7) } else { (extra.value >> 2 << 26, 0) };
            [0xf000_0000 | first | unnormalized | (instr.imm & 0xf) << 8 | instr.imm >> 4 << 2, shared | sampler]
        }
        _ if resource == OFF && instr.segment == Segment::Buffer => [0xe000_0000 | first, 0],
        (_, Segment::Typed) => {
            let (format, offset) = (instr.imm >> FORMAT_SHIFT, instr.imm % (1 << FORMAT_SHIFT));
            [0xe800_0000 | format << 19 | code << 15 | offset, extra.value << 24 | 1 << 23 | shared]
        }
        (_, Segment::Buffer) => {
            let mode = if instr.has(flag::INDEXED) { 1 << 23 } else { u32::from(address != OFF) << 22 };
            [0xe000_0000 | first | instr.imm, extra.value << 24 | mode | shared]
        }
        (_, segment) => {
            let has_lane_offset = segment == Segment::Scratch && address != OFF;
            [
                0xdc00_0000 | first | (segment as u32) << 16 | instr.imm,
                separate | u32::from(has_lane_offset) << 23 | resource.value << 16,
            ]
        }
    }
}
