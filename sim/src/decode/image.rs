//! The MIMG encoding.

use super::Decoder;
use super::memory::Ports;
use crate::alu::Atomic;
use crate::fault::{Result, require, trap};
use crate::inst::{
    Channels, Dim, ImageAction, ImageOp, Lod, MemoryOp, Op, Part, Reg, RegList, Returns, Sampling, Unit,
};
use crate::{bit, field};

const ATOMICS: [(&str, Atomic); 13] = [
    ("image_atomic_swap", Atomic::Swap),
    ("image_atomic_cmpswap", Atomic::CompareSwap),
    ("image_atomic_add", Atomic::Add),
    ("image_atomic_sub", Atomic::Sub),
    ("image_atomic_smin", Atomic::SignedMin),
    ("image_atomic_umin", Atomic::UnsignedMin),
    ("image_atomic_smax", Atomic::SignedMax),
    ("image_atomic_umax", Atomic::UnsignedMax),
    ("image_atomic_and", Atomic::And),
    ("image_atomic_or", Atomic::Or),
    ("image_atomic_xor", Atomic::Xor),
    ("image_atomic_inc", Atomic::Increment),
    ("image_atomic_dec", Atomic::Decrement),
];

/// The sampling opcodes that need no neighbouring lanes. The letters of a name say which operands it has.
fn sampling_name(opcode: u32) -> Option<&'static str> {
    Some(match opcode {
        28 => "image_sample_d",
        29 => "image_sample_l",
        31 => "image_sample_lz",
        33 => "image_sample_c_d",
        34 => "image_sample_c_l",
        36 => "image_sample_c_lz",
        38 => "image_sample_d_o",
        39 => "image_sample_l_o",
        41 => "image_sample_lz_o",
        43 => "image_sample_c_d_o",
        44 => "image_sample_c_l_o",
        46 => "image_sample_c_lz_o",
        48 => "image_gather4_l",
        50 => "image_gather4_lz",
        52 => "image_gather4_c_lz",
        54 => "image_gather4_lz_o",
        55 => "image_gather4_c_lz_o",
        65 => "image_sample_d_cl",
        68 => "image_sample_c_d_cl",
        71 => "image_sample_d_cl_o",
        74 => "image_sample_c_d_cl_o",
        99 => "image_gather4_c_l",
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn mimg(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let (opcode, data, mask) = (field(first, 25, 18), field(second, 15, 8), field(first, 11, 8));
        let dims = [Dim::Line, Dim::Plane, Dim::Volume, Dim::Cube, Dim::LineArray, Dim::PlaneArray];
        let Some(&dim) = dims.get(field(first, 4, 2) as usize) else {
            return trap!(Unsupported, "the simulator has no multisampled images");
        };
        let channels =
            Channels { reg: Reg::vgpr(data), mask, first: if bit(first, 17) { Part::Low } else { Part::Word } };
        let with_level = dim.coordinates() + opcode as usize % 2;
        let (action, operands) = match opcode {
            0 | 1 => {
                self.name(["image_load", "image_load_mip"][opcode as usize], Unit::Vmem(Returns::Plain));
                (ImageAction::Load(self.write_channels(channels)?), with_level)
            }
            6 | 7 => {
                self.name(["image_store", "image_store_mip"][opcode as usize - 6], Unit::Vmem(Returns::Nothing));
                self.read(channels.reg, channels.dwords())?;
                (ImageAction::Store(channels), with_level)
            }
            10..=22 => {
                let ((name, op), returns) = (ATOMICS[opcode as usize - 10], bit(first, 14));
                self.name(name, Unit::Vmem(if returns { Returns::Plain } else { Returns::Nothing }));
                let dwords = match (op.has_second_operand(), mask) {
                    (false, 1) | (true, 3) => 1,
                    (false, 3) | (true, 15) => 2,
                    _ => return trap!(Operand, "dmask {mask:#x} does not fit this atomic"),
                };
                let ports = Ports { dst: data, data, second: None, returns };
                (ImageAction::Atomic(self.atomic(op, dwords, ports)?), dim.coordinates())
            }
            23 => {
                self.name("image_get_resinfo", Unit::Vmem(Returns::Plain));
                (ImageAction::Size(self.write_channels(channels)?), 1)
            }
            _ => self.sampling(opcode, dim, channels)?,
        };
        require!(mask != 0, Operand, "dmask selects no channel");
        require!(
            field(first, 16, 15) | field(second, 22, 21) == 0,
            Unsupported,
            "the simulator has no R128, A16, TFE or LWE"
        );
        let descriptor = self.read(Reg(field(second, 20, 16) as u16 * 4), 8)?;
        Ok(Op::Memory(MemoryOp::Image(ImageOp { descriptor, dim, address: self.image_address(operands)?, action })))
    }

    fn write_channels(&mut self, channels: Channels) -> Result<Channels> {
        self.write(channels.reg, channels.dwords()).map(|_| channels)
    }

    /// The action, and how many address operands it has.
    fn sampling(&mut self, opcode: u32, dim: Dim, mut channels: Channels) -> Result<(ImageAction, usize)> {
        let Some(name) = sampling_name(opcode) else { return self.unknown() };
        self.name(name, Unit::Vmem(Returns::Sampled));
        let has = |part: &str| name.split('_').any(|other| other == part);
        let (lod, lod_operands) = match () {
            _ if has("lz") => (Lod::Zero, 0),
            _ if has("l") => (Lod::Explicit, 1),
            _ if has("cl") => (Lod::ClampedGradients, 2 * dim.axes() + 1),
            _ => (Lod::Gradients, 2 * dim.axes()),
        };
        let gather = has("gather4").then_some(channels.mask.trailing_zeros() as usize);
        if gather.is_some() {
            require!(channels.mask.is_power_of_two(), Operand, "a gather's dmask must select one channel");
            channels.mask = 15;
        }
        let sampler = self.read(Reg(field(self.words[1], 30, 26) as u16 * 4), 4)?;
        let (has_offsets, compares) = (has("o"), has("c"));
        let sampling = Sampling { sampler, lod, has_offsets, compares, unnormalized: bit(self.words[0], 7), gather };
        let operands = usize::from(has_offsets) + usize::from(compares) + dim.coordinates() + lod_operands;
        Ok((ImageAction::Sample(self.write_channels(channels)?, sampling), operands))
    }

    /// NSA names five registers, and further operands follow the last of them.
    fn image_address(&mut self, operands: usize) -> Result<RegList> {
        let first = field(self.words[1], 7, 0);
        let more = self.words[2].to_le_bytes().map(u32::from);
        let is_nsa = bit(self.words[0], 0);
        let number = |i: u32| match i {
            1..=4 if is_nsa => more[i as usize - 1],
            5.. if is_nsa => more[3] + i - 4,
            _ => first + i,
        };
        (0..operands as u32).map(|i| self.read_vgprs(number(i), 1)).collect()
    }
}
