//! Decoding BC blocks into the plane that shaders read.

use super::Transfer;
use crate::error::Result;
use crate::object::rows::Extent;
use crate::object::texels::Texels;
use crate::physical::storage::{BLOCK_TEXELS, Codec};
use std::ops::Range;

const SIDE: usize = BLOCK_TEXELS as usize;
const HALF_ONE: u16 = 0x3c00;

pub struct Decompress {
    pub codec: Codec,
    pub blocks: Texels,
    /// It ends within the last blocks if the level does.
    pub decoded: Texels,
}

impl Transfer for Decompress {
    /// Its rows are those of blocks.
    fn extent(&self) -> Extent {
        let extent = self.decoded.extent();
        Extent { row_bytes: extent.row_bytes * SIDE as u64, rows: self.blocks.size[1].into(), ..extent }
    }

    fn run(&self, rows: Range<u64>) -> Result<()> {
        let Self { codec, blocks, decoded } = self;
        let (block_bytes, texel_bytes) = (blocks.texel_bytes as usize, decoded.texel_bytes as usize);
        let pitch = blocks.size[0] as usize * SIDE * texel_bytes;
        let (mut compressed, mut band) = (vec![0; blocks.extent().row_bytes as usize], vec![0; SIDE * pitch]);
        for z in 0..blocks.size[2] {
            for y in rows.start as u32..rows.end as u32 {
                blocks.read([0, y, z], 0, &mut compressed);
                for (x, block) in compressed.chunks(block_bytes).enumerate() {
                    decode(*codec, block, &mut band[x * SIDE * texel_bytes..], pitch);
                }
                for (y, row) in (y * BLOCK_TEXELS..decoded.size[1]).zip(band.chunks(pitch.max(1))) {
                    decoded.write([0, y, z], 0, &row[..decoded.extent().row_bytes as usize]);
                }
            }
        }
        Ok(())
    }
}

fn decode(codec: Codec, block: &[u8], texels: &mut [u8], pitch: usize) {
    let places = |texel_bytes: usize| (0..SIDE * SIDE).map(move |n| n / SIDE * pitch + n % SIDE * texel_bytes);
    match codec {
        Codec::Bc1 { has_alpha } => {
            bcdec_rs::bc1(block, texels, pitch);
            if !has_alpha {
                places(4).for_each(|texel| texels[texel + 3] = u8::MAX);
            }
        }
        Codec::Bc2 => bcdec_rs::bc2(block, texels, pitch),
        Codec::Bc3 => bcdec_rs::bc3(block, texels, pitch),
        Codec::Bc4 { is_signed } => bcdec_rs::bc4(block, texels, pitch, is_signed),
        Codec::Bc5 { is_signed } => bcdec_rs::bc5(block, texels, pitch, is_signed),
        Codec::Bc6 { is_signed } => {
            let mut colors = [[0; 3]; SIDE * SIDE];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 3 * SIDE, is_signed);
            for (texel, [red, green, blue]) in places(8).zip(colors) {
                texels[texel..][..8].copy_from_slice([red, green, blue, HALF_ONE].map(u16::to_le_bytes).as_flattened());
            }
        }
        Codec::Bc7 => bcdec_rs::bc7(block, texels, pitch),
    }
}
