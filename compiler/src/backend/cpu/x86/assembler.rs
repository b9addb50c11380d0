//! Instructions with machine registers in, bytes out.

use super::isa::{Asm, Class, Cond, Fields, Form, RBP, RSP, Scheme, Width};
use super::listing::Listing;
use crate::support::List;
use std::hint::select_unpredictable;

/// Beside EVEX's mask: the lanes that it leaves out become zero.
const ZEROING: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(u8),
    Imm(i32),
    /// The index comes with the logarithm of its scale.
    Mem {
        base: u8,
        index: Option<(u8, u8)>,
        disp: i32,
    },
    /// Memory at an offset from a label, addressed from RIP.
    Near(Label, i32),
}

impl Arg {
    pub const fn at(base: u8, disp: i32) -> Self {
        Self::Mem { base, index: None, disp }
    }

    pub const fn indexed(base: u8, index: u8, shift: u8, disp: i32) -> Self {
        Self::Mem { base, index: Some((index, shift)), disp }
    }

    pub fn register(self) -> u8 {
        if let Self::Reg(number) = self { number } else { unreachable!("only r/m takes memory") }
    }

    /// The high bits of its registers, as REX has them: X, then B. EVEX keeps a register's fifth bit in X.
    fn extension(self) -> u8 {
        match self {
            Self::Reg(number) => number >> 3,
            Self::Mem { base, index, .. } => index.map_or(0, |(index, _)| index >> 3 << 1) | base >> 3,
            _ => 0,
        }
    }
}

/// An instruction's operands, sorted into its fields.
struct Encoding {
    opcode: u8,
    reg: u8,
    vvvv: u8,
    rm: Option<Arg>,
    mask: u8,
    immediate: i32,
    immediate_bytes: usize,
}

/// Up to four bytes of an instruction, the first lowest.
#[derive(Clone, Copy)]
struct Piece {
    bits: u32,
    len: usize,
}

impl Piece {
    const EMPTY: Self = Self { bits: 0, len: 0 };

    #[inline]
    fn new(bytes: [u8; 4], len: usize) -> Self {
        Self { bits: u32::from_le_bytes(bytes), len }
    }

    #[inline]
    fn after_if(self, is_there: bool, byte: u8) -> Self {
        select_unpredictable(is_there, Self { bits: self.bits << 8 | u32::from(byte), len: self.len + 1 }, self)
    }
}

#[derive(Default)]
pub struct Assembler {
    pub bytes: List<u8>,
    pub listing: Option<Listing>,
    pub counts: Counts,
    evex: bool,
    labels: List<u32>,
    /// Where a 32-bit field waits for a label's position to be added.
    fixups: List<(u32, Label)>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub instructions: u64,
    pub vector: u64,
    pub branches: u64,
}

impl Assembler {
    /// Starts again, with the first `labels` labels made.
    pub fn start(&mut self, evex: bool, labels: usize) {
        (self.evex, self.counts) = (evex, Counts::default());
        self.bytes.clear();
        self.fixups.clear();
        self.labels.clear();
        self.labels.resize(labels, 0);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.bytes.len() as u32;
    }

    pub fn label_here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn position(&self, label: Label) -> u32 {
        self.labels[label.0 as usize]
    }

    /// Fills in the distances to labels, all of which must be bound.
    pub fn finish(&mut self) {
        for &(at, label) in &self.fixups {
            let field = self.bytes[at as usize..].first_chunk_mut::<4>().expect("a fixup lies in the code");
            *field = u32::from_le_bytes(*field).wrapping_add(self.labels[label.0 as usize]).to_le_bytes();
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.transfer("jmp", None, Piece::new([0xe9, 0, 0, 0], 1), target);
    }

    pub fn call(&mut self, target: Label) {
        self.transfer("call", None, Piece::new([0xe8, 0, 0, 0], 1), target);
    }

    pub fn jump_if(&mut self, cond: Cond, target: Label) {
        self.transfer("j", Some(cond), Piece::new([0x0f, 0x80 + cond.0, 0, 0], 2), target);
    }

    fn transfer(&mut self, name: &str, cond: Option<Cond>, opcode: Piece, target: Label) {
        if let Some(listing) = &mut self.listing {
            listing.transfer(self.bytes.len(), name, cond, target);
        }
        self.counts.instructions += 1;
        self.counts.branches += 1;
        let distance = self.distance(opcode.len, target, 0);
        self.append([opcode, distance]);
    }

    /// A field this far into the next instruction: the distance from its end to `addend` past `label`.
    fn distance(&mut self, offset: usize, label: Label, addend: i32) -> Piece {
        let at = (self.bytes.len() + offset) as u32;
        self.fixups.push((at, label));
        Piece { bits: (addend - 4 - at as i32) as u32, len: 4 }
    }

    /// Each piece is written whole, over the end of the one before, so that no branch depends on a length.
    #[inline]
    fn append<const PIECES: usize>(&mut self, pieces: [Piece; PIECES]) {
        const ROOM: usize = 16;
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; ROOM]);
        let room = &mut self.bytes[start..][..ROOM];
        let len = pieces.iter().fold(0, |len, piece| {
            room[len..len + 4].copy_from_slice(&piece.bits.to_le_bytes());
            len + piece.len
        });
        self.bytes.truncate(start + len);
    }

    #[inline]
    pub fn emit(&mut self, asm: Asm, width: Width, args: &[Arg]) {
        self.emit_if(asm, Cond::NONE, width, args);
    }

    /// As `emit`, for the instructions that have a condition in their opcode.
    pub fn emit_if(&mut self, asm: Asm, cond: Cond, width: Width, args: &[Arg]) {
        let form = asm.form();
        let evex = self.evex && form.scheme == Scheme::Vector;
        if let Some(listing) = &mut self.listing {
            listing.instruction(self.bytes.len(), asm, cond, width, args, evex);
        }
        self.counts.instructions += 1;
        self.counts.vector += u64::from(form.scheme == Scheme::Vector);
        let encoding = sort_operands(asm, args);
        let prefix = match form.scheme {
            Scheme::Legacy => legacy_prefix(form, width, &encoding),
            _ if evex => evex_prefix(form, width, &encoding),
            _ => vex_prefix(form, width, &encoding),
        };
        let (opcode, reg) = (encoding.opcode + cond.0, (encoding.reg & 7) << 3);
        let (middle, displacement) = match encoding.rm {
            Some(Arg::Reg(rm)) if form.fields != Fields::Opcode => {
                (Piece::new([opcode, 0xc0 | reg | rm & 7, 0, 0], 2), Piece::EMPTY)
            }
            Some(Arg::Mem { base, index, disp }) => addressed(opcode, reg, base, index, disp, evex),
            Some(Arg::Near(label, offset)) => {
                let distance = self.distance(prefix.len + 2, label, offset - encoding.immediate_bytes as i32);
                (Piece::new([opcode, reg | RBP, 0, 0], 2), distance)
            }
            Some(Arg::Imm(_)) => unreachable!("r/m takes no number"),
            _ => (Piece::new([opcode, 0, 0, 0], 1), Piece::EMPTY),
        };
        let immediate = Piece { bits: encoding.immediate as u32, len: encoding.immediate_bytes };
        self.append([prefix, middle, displacement, immediate]);
    }
}

fn legacy_prefix(form: &Form, width: Width, encoding: &Encoding) -> Piece {
    let rex = u8::from(width == Width::Qword) << 3 | encoding.reg >> 3 << 2 | encoding.rm.map_or(0, Arg::extension);
    // Without REX, byte registers 4 to 7 are AH to BH.
    let has_rex = (rex != 0) | (form.rm == Class::Byte);
    Piece::EMPTY.after_if(form.map != 0, 0x0f).after_if(has_rex, 0x40 | rex).after_if(form.prefix != 0, form.prefix)
}

fn vex_prefix(form: &Form, width: Width, encoding: &Encoding) -> Piece {
    let extension = encoding.reg >> 3 << 2 | encoding.rm.map_or(0, Arg::extension);
    let w = form.vex_w || width == Width::Qword;
    let long = if form.scheme == Scheme::Vector {
        width == Width::Ymm
    } else {
        form.reg == Class::Mask && form.fields == Fields::Rvm
    };
    let last = (!encoding.vvvv & 15) << 3 | u8::from(long) << 2 | form.prefix_bits;
    select_unpredictable(
        (extension & 3 == 0) & !w & (form.map == 1),
        Piece::new([0xc5, (!extension & 4) << 5 | last, 0, 0], 2),
        Piece::new([0xc4, !extension << 5 | form.map, u8::from(w) << 7 | last, 0], 3),
    )
}

fn evex_prefix(form: &Form, width: Width, encoding: &Encoding) -> Piece {
    let extension = (encoding.reg >> 3 & 1) << 2 | encoding.rm.map_or(0, Arg::extension);
    let length = width as u8 - Width::Xmm as u8;
    let bytes = [
        0x62,
        !extension << 5 | (!encoding.reg & 16) | form.map,
        u8::from(form.evex_w) << 7 | (!encoding.vvvv & 15) << 3 | 4 | form.prefix_bits,
        length << 5 | (!encoding.vvvv & 16) >> 1 | encoding.mask,
    ];
    Piece::new(bytes, 4)
}

/// The opcode with ModRM and SIB, and the displacement.
fn addressed(opcode: u8, reg: u8, base: u8, index: Option<(u8, u8)>, disp: i32, evex: bool) -> (Piece, Piece) {
    // EVEX scales a short displacement by a size that depends on the instruction.
    let is_short = i8::try_from(disp).is_ok() & (!evex | (disp == 0));
    let mode = select_unpredictable((disp == 0) & (base & 7 != RBP), 0, 2 - u8::from(is_short));
    let (has_sib, (index, shift)) = (index.is_some() | (base & 7 == RSP), index.unwrap_or((RSP, 0)));
    let modrm = mode << 6 | reg | select_unpredictable(has_sib, RSP, base & 7);
    let sib = shift << 6 | (index & 7) << 3 | base & 7;
    (
        Piece::new([opcode, modrm, sib, 0], 2 + usize::from(has_sib)),
        Piece { bits: disp as u32, len: [0, 1, 4][usize::from(mode)] },
    )
}

#[inline]
fn sort_operands(asm: Asm, args: &[Arg]) -> Encoding {
    let form = asm.form();
    let mut encoding =
        Encoding { opcode: form.opcode, reg: form.digit, vvvv: 0, rm: None, mask: 0, immediate: 0, immediate_bytes: 0 };
    if let Some(&Arg::Imm(immediate)) = args.last() {
        encoding.immediate = immediate;
        let is_wide = (form.fields == Fields::Any) & i8::try_from(immediate).is_err();
        encoding.immediate_bytes = select_unpredictable(is_wide, 4, form.immediate_bytes.into());
    }
    match (form.fields, args) {
        (Fields::None, _) => {}
        (Fields::Digit, _) => encoding.rm = Some(Arg::Reg(0)),
        (Fields::Any, &[rm, Arg::Imm(_)]) => {
            let arithmetic = if encoding.immediate_bytes == 1 { 0x83 } else { 0x81 };
            (encoding.opcode, encoding.rm) = (if asm == Asm::Mov { 0xc7 } else { arithmetic }, Some(rm));
        }
        (Fields::Any | Fields::Rm, &[Arg::Reg(reg), rm, ..]) => (encoding.reg, encoding.rm) = (reg, Some(rm)),
        (Fields::Any, &[rm, Arg::Reg(reg)]) => {
            (encoding.opcode, encoding.reg, encoding.rm) = (form.opcode - 2, reg, Some(rm));
        }
        (Fields::Mr, &[rm, Arg::Reg(reg), ..]) => (encoding.reg, encoding.rm) = (reg, Some(rm)),
        (Fields::Rvm, &[Arg::Reg(reg), Arg::Reg(vvvv), rm, ..])
        | (Fields::Rmv, &[Arg::Reg(reg), rm, Arg::Reg(vvvv)])
        | (Fields::Mvr, &[rm, Arg::Reg(vvvv), Arg::Reg(reg)]) => {
            (encoding.reg, encoding.vvvv, encoding.rm) = (reg, vvvv, Some(rm));
        }
        (Fields::Vm, &[Arg::Reg(vvvv), rm, ..]) => (encoding.vvvv, encoding.rm) = (vvvv, Some(rm)),
        (Fields::Opcode, &[rm]) => (encoding.opcode, encoding.rm) = (form.opcode + rm.register() % 8, Some(rm)),
        (Fields::M, &[rm, ..]) => encoding.rm = Some(rm),
        _ => unreachable!("{asm:?} cannot take {args:?}"),
    }
    if form.is_masked {
        encoding.mask = args[args.len() - 1].register() | if asm == Asm::BlendmZeros { ZEROING } else { 0 };
    } else if asm == Asm::Blendv {
        (encoding.immediate, encoding.immediate_bytes) = ((args[3].register() << 4).into(), 1);
    }
    encoding
}
