//! Instructions with machine registers in, bytes out.

use super::encoding::{Address, Encoding, Piece};
use super::isa::{Asm, Cond, RBP, Scheme, Width};
use super::listing::Listing;
use crate::support::List;
use std::hint::cold_path;

/// More than an instruction and the spare bytes of its last piece.
const ROOM: usize = 20;
/// How many bytes the buffer grows by.
const GROWTH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(u8),
    Imm(i32),
    /// With a displacement.
    Mem(Address, i32),
    /// Memory at an offset from a label, addressed from RIP.
    Near(Label, i32),
}

impl Arg {
    #[inline]
    pub const fn at(base: u8, disp: i32) -> Self {
        Self::Mem(Address::of(base), disp)
    }

    #[inline]
    pub const fn indexed(base: u8, index: u8, shift: u8, disp: i32) -> Self {
        Self::Mem(Address::indexed(base, index, shift), disp)
    }

    pub fn register(self) -> u8 {
        if let Self::Reg(number) = self { number } else { unreachable!("only r/m takes memory") }
    }
}

/// Where the next instruction goes.
struct Room<'a> {
    bytes: &'a mut [u8],
    start: usize,
    len: usize,
}

impl<'a> Room<'a> {
    #[inline(always)]
    fn at(buffer: &'a mut List<u8>, start: usize) -> Self {
        if buffer.len() < start + ROOM {
            cold_path();
            buffer.resize(start + GROWTH, 0);
        }
        Self { bytes: &mut buffer[start..start + ROOM], start, len: 0 }
    }

    /// Each piece is written whole, over the end of the one before, so that no branch depends on a length.
    #[inline(always)]
    fn put(&mut self, piece: Piece) {
        self.bytes[self.len % 16..][..4].copy_from_slice(&piece.bits.to_le_bytes());
        self.len += usize::from(piece.len);
    }

    /// The distance from this field's end to `addend` past `label`.
    #[inline(always)]
    fn put_distance(&mut self, fixups: &mut List<(u32, Label)>, label: Label, addend: i32) {
        fixups.push((self.end() as u32, label));
        self.put(Piece { bits: (addend - 4 - self.end() as i32) as u32, len: 4 });
    }

    #[inline]
    fn end(&self) -> usize {
        self.start + self.len
    }
}

#[derive(Default)]
pub struct Assembler {
    /// It only grows. The code is its first `len` bytes.
    buffer: List<u8>,
    len: usize,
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
        self.len = 0;
        self.fixups.clear();
        self.labels.clear();
        self.labels.resize(labels, 0);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    pub fn align(&mut self, alignment: usize, padding: u8) {
        let end = self.len.next_multiple_of(alignment);
        self.buffer.resize(self.buffer.len().max(end), 0);
        self.buffer[std::mem::replace(&mut self.len, end)..end].fill(padding);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.len as u32;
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
            let field = self.buffer[at as usize..].first_chunk_mut::<4>().expect("a fixup lies in the code");
            *field = u32::from_le_bytes(*field).wrapping_add(self.labels[label.0 as usize]).to_le_bytes();
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.transfer("jmp", None, Piece::byte(0xe9), target);
    }

    pub fn call(&mut self, target: Label) {
        self.transfer("call", None, Piece::byte(0xe8), target);
    }

    pub fn jump_if(&mut self, cond: Cond, target: Label) {
        self.transfer("j", Some(cond), Piece::new([0x0f, 0x80 + cond.0, 0, 0], 2), target);
    }

    fn transfer(&mut self, name: &str, cond: Option<Cond>, opcode: Piece, target: Label) {
        if let Some(listing) = &mut self.listing {
            listing.transfer(self.len, name, cond, target);
        }
        self.counts.instructions += 1;
        self.counts.branches += 1;
        let mut room = Room::at(&mut self.buffer, self.len);
        room.put(opcode);
        room.put_distance(&mut self.fixups, target, 0);
        self.len = room.end();
    }

    #[inline]
    pub fn emit(&mut self, asm: Asm, width: Width, args: &[Arg]) {
        self.emit_if(asm, Cond::NONE, width, args);
    }

    /// As `emit`, for the instructions that have a condition in their opcode.
    #[inline(never)]
    pub fn emit_if(&mut self, asm: Asm, cond: Cond, width: Width, args: &[Arg]) {
        self.put(&Encoding::of(asm, cond, width, args));
    }

    #[inline(always)]
    pub fn put(&mut self, encoding: &Encoding) {
        if self.listing.is_some() {
            self.list(*encoding);
        }
        let form = encoding.asm.form();
        let is_vector = form.scheme == Scheme::Vector;
        self.counts.instructions += 1;
        self.counts.vector += u64::from(is_vector);
        let (mut room, evex, reg) =
            (Room::at(&mut self.buffer, self.len), self.evex & is_vector, (encoding.reg & 7) << 3);
        room.put(encoding.prefix(evex));
        room.put(Piece::byte(encoding.opcode));
        match *encoding.rm {
            Arg::Reg(rm) => room.put(Piece::new([0xc0 | reg | rm & 7, 0, 0, 0], form.has_modrm.into())),
            Arg::Mem(address, disp) => {
                let (modrm, displacement) = address.pieces(reg, disp, evex);
                room.put(modrm);
                room.put(displacement);
            }
            Arg::Near(label, offset) => {
                room.put(Piece::byte(reg | RBP));
                room.put_distance(&mut self.fixups, label, offset - i32::from(encoding.immediate.len));
            }
            Arg::Imm(_) => unreachable!("r/m takes no number"),
        }
        room.put(encoding.immediate);
        self.len = room.end();
    }

    #[cold]
    #[inline(never)]
    fn list(&mut self, encoding: Encoding) {
        let (Encoding { asm, width, .. }, (cond, args)) = (encoding, encoding.parts());
        if let Some(listing) = &mut self.listing {
            listing.instruction(self.len, asm, cond, width, &args, self.evex && asm.form().scheme == Scheme::Vector);
        }
    }
}
