//! SMEM, MUBUF, MTBUF, global and scratch encodings.

use super::Decoder;
use crate::alu::Atomic;
use crate::fault::{Result, require};
use crate::inst::{
    AtomicData, BufferAction, BufferOp, Channels, Data, FlatOp, MemoryOp, Op, Part, Reg, Returns, Scalar, ScalarLoad,
    Transfer, Unit,
};
use crate::{bit, field, signed};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Buffer,
    Global,
    Scratch,
}

/// What an opcode moves, before its registers are known.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Load { bytes: usize, signed: bool, part: Part },
    Store { bytes: usize, part: Part },
    Atomic { op: Atomic, dwords: usize },
}

pub(super) const fn load(bytes: usize, part: Part) -> Shape {
    Shape::Load { bytes, signed: false, part }
}

pub(super) const fn signed_load(bytes: usize, part: Part) -> Shape {
    Shape::Load { bytes, signed: true, part }
}

pub(super) const fn store(bytes: usize, part: Part) -> Shape {
    Shape::Store { bytes, part }
}

pub(super) const fn atomic(op: Atomic, dwords: usize) -> Shape {
    Shape::Atomic { op, dwords }
}

/// The opcodes that the three segments share, with their mnemonic in each.
fn shared_opcode(opcode: u32) -> Option<([&'static str; 3], Shape)> {
    use Atomic::*;
    use Part::{High, Low, Word};
    macro_rules! opcodes {
        ($($opcode:literal $name:literal $shape:expr;)+) => {
            match opcode {
                $($opcode => Some(([concat!("buffer_", $name), concat!("global_", $name), concat!("scratch_", $name)], $shape)),)+
                _ => None,
            }
        };
    }
    opcodes! {
        16 "load_u8" load(1, Word);
        17 "load_i8" signed_load(1, Word);
        18 "load_u16" load(2, Word);
        19 "load_i16" signed_load(2, Word);
        20 "load_b32" load(4, Word);
        21 "load_b64" load(8, Word);
        22 "load_b96" load(12, Word);
        23 "load_b128" load(16, Word);
        24 "store_b8" store(1, Word);
        25 "store_b16" store(2, Word);
        26 "store_b32" store(4, Word);
        27 "store_b64" store(8, Word);
        28 "store_b96" store(12, Word);
        29 "store_b128" store(16, Word);
        30 "load_d16_u8" load(1, Low);
        31 "load_d16_i8" signed_load(1, Low);
        32 "load_d16_b16" load(2, Low);
        33 "load_d16_hi_u8" load(1, High);
        34 "load_d16_hi_i8" signed_load(1, High);
        35 "load_d16_hi_b16" load(2, High);
        36 "store_d16_hi_b8" store(1, High);
        37 "store_d16_hi_b16" store(2, High);
        51 "atomic_swap_b32" atomic(Swap, 1);
        52 "atomic_cmpswap_b32" atomic(CompareSwap, 1);
        53 "atomic_add_u32" atomic(Add, 1);
        54 "atomic_sub_u32" atomic(Sub, 1);
        55 "atomic_csub_u32" atomic(SaturatingSub, 1);
        56 "atomic_min_i32" atomic(SignedMin, 1);
        57 "atomic_min_u32" atomic(UnsignedMin, 1);
        58 "atomic_max_i32" atomic(SignedMax, 1);
        59 "atomic_max_u32" atomic(UnsignedMax, 1);
        60 "atomic_and_b32" atomic(And, 1);
        61 "atomic_or_b32" atomic(Or, 1);
        62 "atomic_xor_b32" atomic(Xor, 1);
        63 "atomic_inc_u32" atomic(Increment, 1);
        64 "atomic_dec_u32" atomic(Decrement, 1);
        65 "atomic_swap_b64" atomic(Swap, 2);
        66 "atomic_cmpswap_b64" atomic(CompareSwap, 2);
        67 "atomic_add_u64" atomic(Add, 2);
        68 "atomic_sub_u64" atomic(Sub, 2);
        69 "atomic_min_i64" atomic(SignedMin, 2);
        70 "atomic_min_u64" atomic(UnsignedMin, 2);
        71 "atomic_max_i64" atomic(SignedMax, 2);
        72 "atomic_max_u64" atomic(UnsignedMax, 2);
        73 "atomic_and_b64" atomic(And, 2);
        74 "atomic_or_b64" atomic(Or, 2);
        75 "atomic_xor_b64" atomic(Xor, 2);
        76 "atomic_inc_u64" atomic(Increment, 2);
        77 "atomic_dec_u64" atomic(Decrement, 2);
        80 "atomic_cmpswap_f32" atomic(FloatCompareSwap, 1);
        81 "atomic_min_f32" atomic(FloatMin, 1);
        82 "atomic_max_f32" atomic(FloatMax, 1);
        86 "atomic_add_f32" atomic(FloatAdd, 1);
    }
}

/// The opcodes that MUBUF and MTBUF share.
macro_rules! format_names {
    ($prefix:literal) => {
        format_names!($prefix: "load" "store" "load_d16" "store_d16")
    };
    ($prefix:literal: $($verb:literal)+) => {
        [$([
            concat!($prefix, $verb, "_format_x"),
            concat!($prefix, $verb, "_format_xy"),
            concat!($prefix, $verb, "_format_xyz"),
            concat!($prefix, $verb, "_format_xyzw"),
        ]),+]
    };
}

/// The VGPR numbers that a transfer may use.
#[derive(Clone, Copy)]
pub(super) struct Ports {
    pub dst: u32,
    pub data: u32,
    /// An atomic's second operand, if it does not follow the first.
    pub second: Option<u32>,
    pub returns: bool,
}

impl Decoder<'_> {
    pub(super) fn smem(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let opcode = field(first, 25, 18);
        let name = match opcode {
            0 => "s_load_b32",
            1 => "s_load_b64",
            2 => "s_load_b128",
            3 => "s_load_b256",
            4 => "s_load_b512",
            8 => "s_buffer_load_b32",
            9 => "s_buffer_load_b64",
            10 => "s_buffer_load_b128",
            11 => "s_buffer_load_b256",
            12 => "s_buffer_load_b512",
            32 => "s_gl1_inv",
            33 => "s_dcache_inv",
            _ => return self.unknown(),
        };
        self.name(name, Unit::Smem);
        if opcode >= 32 {
            return Ok(Op::Nop);
        }
        let (is_buffer, dwords, offset) = (opcode >= 8, 1 << (opcode % 8), signed(second, 21));
        let dst = Reg(field(first, 12, 6) as u16);
        require!(!is_buffer || offset >= 0, Operand, "a scalar buffer load takes no negative offset");
        require!(dst.0 < Reg::M0.0, Operand, "a scalar load cannot write {dst}");
        Ok(Op::Memory(MemoryOp::Scalar(ScalarLoad {
            base: self.read(Reg(field(first, 5, 0) as u16 * 2), if is_buffer { 4 } else { 2 })?,
            soffset: self.soffset(field(second, 31, 25))?,
            dst: self.write(dst, dwords)?,
            dwords,
            is_buffer,
            offset,
        })))
    }

    pub(super) fn flat(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let segment = match field(first, 17, 16) {
            1 => Segment::Scratch,
            2 => Segment::Global,
            _ => return self.unknown(),
        };
        let ports =
            Ports { dst: field(second, 31, 24), data: field(second, 15, 8), second: None, returns: bit(first, 14) };
        let transfer = self.shared_transfer(field(first, 24, 18), segment, ports)?;
        let (offset, address, base) = (signed(first, 13), field(second, 7, 0), Reg(field(second, 22, 16) as u16));
        let is_coherent = bit(first, 14);
        if segment == Segment::Global {
            let base = (base != Reg::NULL).then(|| self.read(base, 2).map(Scalar::Pair)).transpose()?;
            let address = Some(self.read_vgprs(address, if base.is_some() { 1 } else { 2 })?);
            return Ok(Op::Memory(MemoryOp::Global(FlatOp { base, address, offset, transfer, is_coherent })));
        }
        require!(!matches!(transfer, Transfer::Atomic(_)), Unsupported, "scratch has no atomics");
        require!(self.setup.scratch_enabled, Access, "RSRC2 does not set SCRATCH_EN");
        // Both `null` and EXEC_HI mean that there is no SGPR offset.
        let base = (base != Reg::NULL && base != Reg::EXEC.plus(1))
            .then(|| self.read(base, 1).map(Scalar::Word))
            .transpose()?;
        let address = bit(second, 23).then(|| self.read_vgprs(address, 1)).transpose()?;
        Ok(Op::Memory(MemoryOp::Scratch(FlatOp { base, address, offset, transfer, is_coherent })))
    }

    pub(super) fn mubuf(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let (opcode, data) = (field(first, 25, 18), field(second, 15, 8));
        let action = match opcode {
            43 | 44 => {
                self.name(if opcode == 43 { "buffer_gl0_inv" } else { "buffer_gl1_inv" }, Unit::Vmem(Returns::Nothing));
                return Ok(if opcode == 43 { Op::Invalidate } else { Op::Nop });
            }
            0..16 => self.numbered_format_action(format_names!("buffer_"), opcode)?,
            38 | 39 => {
                let name = if opcode == 38 { "buffer_load_d16_hi_format_x" } else { "buffer_store_d16_hi_format_x" };
                self.format_action(name, opcode == 39, Channels { reg: Reg::vgpr(data), mask: 1, first: Part::High })?
            }
            _ => {
                let ports = Ports { dst: data, data, second: None, returns: bit(first, 14) };
                BufferAction::Raw(self.shared_transfer(opcode, Segment::Buffer, ports)?)
            }
        };
        self.buffer_op(action, None)
    }

    pub(super) fn mtbuf(&mut self) -> Result<Op> {
        let action = self.numbered_format_action(format_names!("tbuffer_"), field(self.words[0], 18, 15))?;
        let format = field(self.words[0], 25, 19);
        require!((1..64).contains(&format), Operand, "there is no buffer format {format}");
        self.buffer_op(action, Some(format))
    }

    fn buffer_op(&mut self, action: BufferAction, format: Option<u32>) -> Result<Op> {
        let [first, second, _] = self.words;
        require!(!bit(second, 21), Unsupported, "the simulator has no TFE");
        let (address, has_offset, has_index) = (field(second, 7, 0), bit(second, 22), bit(second, 23));
        Ok(Op::Memory(MemoryOp::Buffer(BufferOp {
            descriptor: self.read(Reg(field(second, 20, 16) as u16 * 4), 4)?,
            index: has_index.then(|| self.read_vgprs(address, 1)).transpose()?,
            voffset: has_offset.then(|| self.read_vgprs(address + u32::from(has_index), 1)).transpose()?,
            soffset: self.soffset(field(second, 31, 24))?,
            offset: field(first, 11, 0),
            format,
            is_coherent: bit(first, 14),
            action,
        })))
    }

    fn numbered_format_action(&mut self, names: [[&'static str; 4]; 4], opcode: u32) -> Result<BufferAction> {
        let first = if opcode < 8 { Part::Word } else { Part::Low };
        let channels = Channels { reg: Reg::vgpr(field(self.words[1], 15, 8)), mask: (2 << (opcode % 4)) - 1, first };
        self.format_action(names.as_flattened()[opcode as usize], bit(opcode, 2), channels)
    }

    fn format_action(&mut self, name: &'static str, is_store: bool, channels: Channels) -> Result<BufferAction> {
        self.name(name, Unit::Vmem(if is_store { Returns::Nothing } else { Returns::Plain }));
        if is_store {
            self.read(channels.reg, channels.dwords()).map(|_| BufferAction::FormatStore(channels))
        } else {
            self.write(channels.reg, channels.dwords()).map(|_| BufferAction::FormatLoad(channels))
        }
    }

    fn shared_transfer(&mut self, opcode: u32, segment: Segment, ports: Ports) -> Result<Transfer> {
        let Some((names, shape)) = shared_opcode(opcode) else { return self.unknown() };
        let returns = matches!(shape, Shape::Load { .. }) || matches!(shape, Shape::Atomic { .. }) && ports.returns;
        self.name(names[segment as usize], Unit::Vmem(if returns { Returns::Plain } else { Returns::Nothing }));
        self.transfer(shape, ports)
    }

    pub(super) fn transfer(&mut self, shape: Shape, ports: Ports) -> Result<Transfer> {
        Ok(match shape {
            Shape::Load { bytes, signed, part } => {
                Transfer::Load(Data { reg: self.write_vgprs(ports.dst, bytes.div_ceil(4))?, bytes, signed, part })
            }
            Shape::Store { bytes, part } => Transfer::Store(Data {
                reg: self.read_vgprs(ports.data, bytes.div_ceil(4))?,
                bytes,
                signed: false,
                part,
            }),
            Shape::Atomic { op, dwords } => Transfer::Atomic(self.atomic(op, dwords, ports)?),
        })
    }

    pub(super) fn atomic(&mut self, op: Atomic, dwords: usize, ports: Ports) -> Result<AtomicData> {
        let second = ports.second.unwrap_or(ports.data + dwords as u32);
        Ok(AtomicData {
            op,
            dwords,
            value: self.read_vgprs(ports.data, dwords)?,
            second: op.has_second_operand().then(|| self.read_vgprs(second, dwords)).transpose()?,
            returns: ports.returns.then(|| self.write_vgprs(ports.dst, dwords)).transpose()?,
        })
    }
}
