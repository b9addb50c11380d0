//! Lines to bytes.

use super::{Field, Line, expand};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{CARRY_OUT, FORMAT_SHIFT, Format, Segment, WHOLE, dpp, flag};
use crate::backend::amd::operand::{ABS, EXEC, HIGH, MIXED, NEG, Source};
use crate::ir::Relation;
use crate::support::List;
use Words::{Long, Short};

/// Of one line.
const MAX_WORDS: usize = 3;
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
    4 * (words + u32::from(line.literal.is_some()))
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

/// An instruction's words before its literal. An image's further addresses stand where that would.
enum Words {
    Short(u32),
    Long(u32, u32),
}

/// A line that names a label, the word to patch, and the word that it counts from.
struct Patch {
    line: usize,
    word: usize,
    origin: usize,
}

#[derive(Default)]
pub struct Encoder {
    /// It only grows, and is overwritten from the start.
    words: List<u32>,
    patches: List<Patch>,
}

impl Encoder {
    /// Returns the padded code and its size before padding. Distances are written back to `lines`.
    /// The padding has `room` bytes to spare.
    pub fn run(
        &mut self,
        lines: &mut [Line],
        labels: usize,
        room: usize,
        addresses: &mut List<u32>,
    ) -> (List<u8>, usize) {
        addresses.reset(labels, 0);
        let len = self.encode_all(lines, addresses);
        let padded = ((4 * len + room).next_multiple_of(CACHE_LINE) + 3 * CACHE_LINE) / 4;
        for &Patch { line, word, origin } in &self.patches {
            let line = &mut lines[line];
            let target =
                if line.instr.imm == expand::TABLES { padded as u32 } else { addresses[line.instr.imm as usize] };
            let distance = target.wrapping_sub(origin as u32);
            if line.op().is_branch() {
                self.words[word] |= distance & 0xffff;
            } else {
                self.words[word] = distance.wrapping_mul(4);
                line.literal = Some(self.words[word]);
            }
        }
        let mut bytes = List::filled(4 * padded, 0);
        let (code, padding) = bytes.as_chunks_mut().0.split_at_mut(len);
        code.iter_mut().zip(&self.words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        padding.fill(sopp(s_code_end.opcode(), 0).to_le_bytes());
        (bytes, 4 * len)
    }

    /// Returns how many words they take.
    #[inline(never)]
    fn encode_all(&mut self, lines: &[Line], addresses: &mut [u32]) -> usize {
        self.patches.clear();
        self.words.resize(self.words.len().max(MAX_WORDS * lines.len()), 0);
        let out = &mut self.words[..];
        let (mut len, mut program_counter) = (0, 0);
        let mut rest = lines.iter();
        while let Some(line) = rest.next() {
            let (words, last) = match line.op() {
                _ if line.instr.has(flag::DUAL)
                    && let Some(second) = rest.next() =>
                {
                    (encode_dual([line, second]), line.literal.or(second.literal))
                }
                label => {
                    addresses[line.instr.imm as usize] = len as u32;
                    continue;
                }
                _ if line.more_addresses.len != 0 => {
                    (encode(line), Some(u32::from_le_bytes(line.more_addresses.firsts)))
                }
                _ => (encode(line), line.literal),
            };
            // What is not needed is written too, so that no branch depends on the length.
            let last_word = last.unwrap_or(0);
            let (count, first, second) = match words {
                Short(first) => (1, first, last_word),
                Long(first, second) => (2, first, second),
            };
            out[len..][..MAX_WORDS].copy_from_slice(&[first, second, last_word]);
            len += count + usize::from(last.is_some());
            if line.op() == s_getpc_b64 {
                program_counter = len;
            } else if line.op().is_branch() || line.instr.has(flag::DISTANCE) {
                let origin = if line.op().is_branch() { len } else { program_counter };
                self.patches.push(Patch { line: lines.len() - rest.len() - 1, word: len - 1, origin });
            }
        }
        len
    }
}

/// An operand in a nine-bit source field.
#[inline]
fn source(operand: &Field) -> u32 {
    operand.code.into()
}

/// A VGPR in a field that takes nothing else.
#[inline]
fn vgpr(operand: Field) -> u32 {
    if operand.is_vgpr() { operand.number() } else { 0 }
}

/// One bit for each source that has `modifier`.
#[inline]
pub fn modifier_bits(line: &Line, modifier: u8) -> u32 {
    let [a, b, c] = line.three_sources().map(|source| u32::from(source.modifiers & modifier != 0));
    a | b << 1 | c << 2
}

fn sopp(code: u32, field: u32) -> u32 {
    0xbf80_0000 | code << 16 | field
}

#[inline(always)]
fn encode(line: &Line) -> Words {
    let (instr, code, [a, b, c, d, _]) = (line.instr, line.op().opcode(), &line.operands);
    Short(match instr.op.format() {
        Format::Pseudo => unreachable!("{instr:?} is gone before encoding"),
        Format::Vop1 if instr.op == v_nop => 0x7e00_0000,
        Format::Sop1 if instr.op == s_setpc_b64 => 0xbe80_0000 | code << 8 | source(a),
        Format::Sop1 if instr.op == s_sendmsg_rtn_b64 => 0xbe80_0000 | a.number() << 16 | code << 8 | instr.imm,
        Format::Sop1 => 0xbe80_0000 | a.number() << 16 | code << 8 | if b.is_off() { 0 } else { source(b) },
        Format::Sop2 => 0x8000_0000 | code << 23 | a.number() << 16 | source(c) << 8 | source(b),
        Format::Sopc => {
            let order = [Relation::EQ, Relation::NE, Relation::GT, Relation::GE, Relation::LT, Relation::LE];
            let relation = order.iter().position(|relation| u32::from(relation.0) == instr.imm).unwrap_or(0) as u32;
            0xbf00_0000 | (code + relation) << 16 | source(b) << 8 | source(a)
        }
        Format::Sopk => 0xb000_0000 | code << 23 | a.number() << 16 | instr.imm,
        Format::Sopp => sopp(code, if instr.op.is_branch() { 0 } else { instr.imm }),
        Format::LdsDirect => 0xce00_0000 | code << 20 | instr.imm << 8 | a.number(),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => return encode_valu(line, code),
        Format::Smem | Format::Ds | Format::Vmem | Format::Mimg => {
            let [first, second] = encode_memory(line, code);
            return Long(first | u32::from(line.more_addresses.len != 0), second);
        }
        Format::Vinterp => {
            let sources = source(b) | source(c) << 9 | source(d) << 18;
            return Long(0xcd00_0000 | code << 16 | instr.imm << 8 | a.number(), sources);
        }
        Format::Export => {
            let sources = line.operands().iter().enumerate().filter(|(_, source)| !source.is_off());
            let (enabled, registers) = sources
                .fold((0, 0), |(enabled, all), (n, source)| (enabled | 1 << n, all | source.number() << (8 * n)));
            return Long(0xf800_0000 | instr.imm << 4 | enabled, registers);
        }
    })
}

#[inline(always)]
fn encode_valu(line: &Line, mut code: u32) -> Words {
    let (instr, format, result, [a, b, c]) =
        (line.instr, line.op().format(), line.operands[0].number(), line.three_sources());
    if format == Format::Vopc {
        code += instr.imm + if result == EXEC { 0x80 } else { 0 };
    }
    let to_high_half = u32::from(line.operands[0].modifiers & HIGH != 0);
    if instr.has(flag::SHORT) {
        let field = |operand: Field| source(&operand) | u32::from(operand.modifiers & HIGH != 0) << 7;
        let second = field(if instr.op == v_fmamk_f32 { c } else { b }) & 0xff;
        let word = match format {
            Format::Vop1 => 0x7e00_0000 | to_high_half << 24 | result << 17 | code << 9,
            Format::Vopc => 0x7c00_0000 | code << 17 | second << 9,
            _ => code << 25 | result << 17 | second << 9,
        };
        if !instr.has(flag::DPP) {
            return Short(word | field(a));
        }
        // All rows and banks take part.
        let reads_inactive = u32::from(dpp::is_quad(instr.imm)) << 18;
        return Long(word | DPP16, 0xff00_0000 | reads_inactive | instr.imm << 8 | a.number());
    }
    let [high_halves, absolute, negated] = match a.modifiers | b.modifiers | c.modifiers {
        0 => [0; 3],
        _ => [modifier_bits(line, HIGH), modifier_bits(line, ABS), modifier_bits(line, NEG)],
    };
    let middle = if instr.op.has(CARRY_OUT) { line.operands[1].number() } else { high_halves << 3 | absolute };
    let low = u32::from(instr.has(flag::CLAMP)) << 15 | to_high_half << 14 | middle << 8 | result;
    let count = line.sources().len();
    let high = negated << 29 | (source(&a) | source(&b) << 9 | source(&c) << 18) & ((1 << (9 * count)) - 1);
    match format {
        Format::Vop3p => {
            let picked = if instr.op.has(WHOLE) { 0 } else { count };
            let halves = modifier_bits(line, MIXED) | 7 << picked & 7;
            Long(0xcc00_0000 | code << 16 | halves >> 2 << 14 | low, (halves & 3) << 27 | high)
        }
        Format::Vop1 => Long(0xd400_0000 | (0x180 + code) << 16 | low, high),
        Format::Vop2 => Long(0xd400_0000 | (0x100 + code) << 16 | low, high),
        _ => Long(0xd400_0000 | code << 16 | low, high),
    }
}

fn encode_dual([x, y]: [&Line; 2]) -> Words {
    let opcode = |line: &Line| line.op().dual_opcode().unwrap_or(0);
    let sources = |line: &Line| {
        let second = line.operands[if line.op() == v_fmamk_f32 { 3 } else { 2 }];
        vgpr(second) << 9 | source(&line.operands[1])
    };
    Long(
        0xc800_0000 | opcode(x) << 22 | opcode(y) << 17 | sources(x),
        x.operands[0].number() << 24 | y.operands[0].number() >> 1 << 17 | sources(y),
    )
}

fn encode_memory(line: &Line, code: u32) -> [u32; 2] {
    let (instr, [result, address, data, resource, extra]) = (line.instr, line.operands);
    let first = code << 18 | u32::from(instr.has(flag::GLC)) << 14;
    // Buffers and images have one field for their result and their data.
    let shared = vgpr(if result.is_off() { data } else { result }) << 8 | vgpr(address) | resource.number() >> 2 << 16;
    let separate = vgpr(result) << 24 | vgpr(data) << 8 | vgpr(address);
    match (instr.op.format(), instr.segment) {
        (Format::Smem, _) => {
            [0xf400_0000 | first | result.number() << 6 | resource.number() >> 1, extra.number() << 25 | instr.imm]
        }
        (Format::Ds, _) => [0xd800_0000 | first | instr.imm, separate | vgpr(extra) << 16],
        (Format::Mimg, _) => {
            // Without a sampler, coordinates count texels.
            let (sampler, unnormalized) = if extra.is_off() { (0, 1 << 7) } else { (extra.number() >> 2 << 26, 0) };
            [0xf000_0000 | first | unnormalized | (instr.imm & 0xf) << 8 | instr.imm >> 4 << 2, shared | sampler]
        }
        _ if resource.is_off() && instr.segment == Segment::Buffer => [0xe000_0000 | first, 0],
        (_, Segment::Typed) => {
            let (format, offset) = (instr.imm >> FORMAT_SHIFT, instr.imm % (1 << FORMAT_SHIFT));
            [0xe800_0000 | format << 19 | code << 15 | offset, extra.number() << 24 | 1 << 23 | shared]
        }
        (_, Segment::Buffer) => {
            let mode = if instr.has(flag::INDEXED) { 1 << 23 } else { u32::from(!address.is_off()) << 22 };
            [0xe000_0000 | first | instr.imm, extra.number() << 24 | mode | shared]
        }
        (_, segment) => {
            let has_lane_offset = segment == Segment::Scratch && !address.is_off();
            [
                0xdc00_0000 | first | (segment as u32) << 16 | instr.imm,
                separate | u32::from(has_lane_offset) << 23 | resource.number() << 16,
            ]
        }
    }
}
