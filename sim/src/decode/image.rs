//! The MIMG encoding.

use super::Decoder;
use super::memory::Ports;
use crate::alu::Atomic;
use crate::code::Stage;
use crate::fault::{Result, require, trap};
use crate::inst::{
    Channels, Dim, ImageAction, ImageAddress, ImageOp, Lod, MemoryOp, Op, Part, Reg, Returns, Sampling, Unit,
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

/// The opcodes that have a sampler. The letters of a name say which operands it has.
fn sampling_name(opcode: u32) -> Option<&'static str> {
    macro_rules! runs {
        ($($first:literal: $($name:literal)+;)+) => { [$(($first, &[$(concat!("image_", $name)),+][..])),+] };
    }
    let runs: [(u32, &[&str]); 12] = runs! {
        27: "sample" "sample_d" "sample_l" "sample_b" "sample_lz";
        32: "sample_c" "sample_c_d" "sample_c_l" "sample_c_b" "sample_c_lz";
        37: "sample_o" "sample_d_o" "sample_l_o" "sample_b_o" "sample_lz_o";
        42: "sample_c_o" "sample_c_d_o" "sample_c_l_o" "sample_c_b_o" "sample_c_lz_o";
        47: "gather4" "gather4_l" "gather4_b" "gather4_lz" "gather4_c" "gather4_c_lz";
        53: "gather4_o" "gather4_lz_o" "gather4_c_lz_o" "get_lod";
        57: "sample_d_g16" "sample_c_d_g16" "sample_d_o_g16" "sample_c_d_o_g16";
        64: "sample_cl" "sample_d_cl" "sample_b_cl" "sample_c_cl" "sample_c_d_cl" "sample_c_b_cl";
        70: "sample_cl_o" "sample_d_cl_o" "sample_b_cl_o" "sample_c_cl_o" "sample_c_d_cl_o" "sample_c_b_cl_o";
        84: "sample_c_d_cl_g16" "sample_d_cl_o_g16" "sample_c_d_cl_o_g16";
        95: "sample_d_cl_g16" "gather4_cl" "gather4_b_cl" "gather4_c_cl" "gather4_c_l";
        100: "gather4_c_b" "gather4_c_b_cl";
    };
    runs.into_iter().find_map(|(first, names)| names.get(opcode.checked_sub(first)? as usize).copied())
}

/// Address operands that start in a dword of their own: how many, and whether they are 16 bits wide.
type Run = (usize, bool);

impl Decoder<'_> {
    pub(super) fn mimg(&mut self) -> Result<Op> {
        use Dim::*;
        let [first, second, _] = self.words;
        let (opcode, data, mask) = (field(first, 25, 18), field(second, 15, 8), field(first, 11, 8));
        let dim =
            [Line, Plane, Volume, Cube, LineArray, PlaneArray, Samples, SamplesArray][field(first, 4, 2) as usize];
        let channels =
            Channels { reg: Reg::vgpr(data), mask, first: if bit(first, 17) { Part::Low } else { Part::Word } };
        let body = |count: usize| vec![(count, bit(first, 16))];
        let has_level = matches!(opcode, 1 | 7);
        let texel = body(dim.coordinates() + usize::from(has_level));
        let (action, runs) = match opcode {
            0 | 1 => {
                self.name(["image_load", "image_load_mip"][opcode as usize], Unit::Vmem(Returns::Plain));
                (ImageAction::Load(self.write_channels(channels)?), texel)
            }
            6 | 7 => {
                self.name(["image_store", "image_store_mip"][opcode as usize - 6], Unit::Vmem(Returns::Nothing));
                self.read(channels.reg, channels.dwords())?;
                (ImageAction::Store(channels), texel)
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
                (ImageAction::Atomic(self.atomic(op, dwords, ports)?), texel)
            }
            23 => {
                self.name("image_get_resinfo", Unit::Vmem(Returns::Plain));
                (ImageAction::Size(self.write_channels(channels)?), body(1))
            }
            _ => self.sampling(opcode, dim, channels)?,
        };
        let writes = matches!(action, ImageAction::Store(_) | ImageAction::Atomic(_));
        require!(!writes || bit(first, 7), Operand, "image stores and atomics need UNRM");
        require!(mask != 0, Operand, "dmask selects no channel");
        require!(!(has_level && dim.is_multisampled()), Operand, "a multisampled image has no levels");
        require!(!bit(first, 15) && field(second, 22, 21) == 0, Unsupported, "the simulator has no R128, TFE or LWE");
        let descriptor = self.read(Reg(field(second, 20, 16) as u16 * 4), 8)?;
        Ok(Op::Memory(MemoryOp::Image(ImageOp { descriptor, dim, address: self.image_address(&runs)?, action })))
    }

    fn write_channels(&mut self, channels: Channels) -> Result<Channels> {
        self.write(channels.reg, channels.dwords()).map(|_| channels)
    }

    fn sampling(&mut self, opcode: u32, dim: Dim, mut channels: Channels) -> Result<(ImageAction, Vec<Run>)> {
        let Some(name) = sampling_name(opcode) else { return self.unknown() };
        self.name(name, Unit::Vmem(Returns::Sampled));
        require!(!dim.is_multisampled(), Operand, "a multisampled image cannot be sampled");
        let has = |part: &str| name.split('_').any(|other| other == part);
        let lod = match () {
            _ if has("lz") => Lod::Zero,
            _ if has("l") => Lod::Explicit,
            _ if has("d") => Lod::Gradients,
            _ => Lod::Implicit,
        };
        require!(lod != Lod::Implicit || self.setup.stage != Stage::Vertex, Operand, "a vertex wave has no quads");
        let gather = has("gather4").then_some(channels.mask.trailing_zeros() as usize);
        if gather.is_some() {
            require!(channels.mask.is_power_of_two(), Operand, "a gather's dmask must select one channel");
            channels.mask = 15;
        }
        let sampling = Sampling {
            sampler: self.read(Reg(field(self.words[1], 30, 26) as u16 * 4), 4)?,
            lod,
            has_offsets: has("o"),
            has_bias: has("b"),
            compares: has("c"),
            has_least_lod: has("cl"),
            unnormalized: bit(self.words[0], 7),
            gather,
            is_query: has("lod"),
        };
        let is_narrow = bit(self.words[0], 16);
        let gradient = (if lod == Lod::Gradients { dim.axes() } else { 0 }, has("g16"));
        let body = dim.coordinates() + usize::from(lod == Lod::Explicit || has("cl"));
        let runs = vec![
            (has("o").into(), false),
            (has("b").into(), is_narrow),
            (has("c").into(), false),
            gradient,
            gradient,
            (body, is_narrow),
        ];
        Ok((ImageAction::Sample(self.write_channels(channels)?, sampling), runs))
    }

    /// NSA names five registers, and further ones follow the last of them.
    fn image_address(&mut self, runs: &[Run]) -> Result<ImageAddress> {
        let first = field(self.words[1], 7, 0);
        let more = self.words[2].to_le_bytes().map(u32::from);
        let is_nsa = bit(self.words[0], 0);
        let number = |dword: usize| match dword {
            1..=4 if is_nsa => more[dword - 1],
            5.. if is_nsa => more[3] + dword as u32 - 4,
            _ => first + dword as u32,
        };
        let (mut address, mut dword) = (ImageAddress::new(), 0);
        for &(count, is_narrow) in runs {
            let per_dword = if is_narrow { 2 } else { 1 };
            for i in 0..count {
                let part = if is_narrow { Part::half(i % 2 == 1) } else { Part::Word };
                address.push((self.read_vgprs(number(dword + i / per_dword), 1)?, part));
            }
            dword += count.div_ceil(per_dword);
        }
        Ok(address)
    }
}
