//! The extra dword of DPP16 and DPP8.

use crate::fault::{Result, trap};
use crate::inst::{Dpp, Exchange};
use crate::{bit, field};

const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
pub const DPP16: u32 = 250;

/// Whether this first source stands for a DPP dword.
pub fn is_dpp(source: u32) -> bool {
    matches!(source, DPP8 | DPP8_FETCH_INACTIVE | DPP16)
}

pub fn decode(source: u32, word: u32) -> Result<Dpp> {
    if source != DPP16 {
        let from = std::array::from_fn(|lane| (lane & !7 | (word >> (8 + lane % 8 * 3) & 7) as usize) as u8);
        let fetch_inactive = source == DPP8_FETCH_INACTIVE;
        return Ok(Dpp { from, enabled: u64::MAX, fetch_inactive, bound_control: true, exchange: Exchange::Wide });
    }
    let (control, fetch_inactive) = (field(word, 16, 8), bit(word, 18));
    // The ISA guide gives FI two meanings on a row shift. ACO's scans need lanes beyond the row to stay out of range.
    let n = control & 15;
    let mut from = [Dpp::NOWHERE; 32];
    for i in 0..16u32 {
        let source = match control {
            0x000..=0x0ff => i & !3 | control >> (i % 4 * 2) & 3,
            0x101..=0x10f => i + n,
            0x111..=0x11f => i.wrapping_sub(n),
            0x121..=0x12f => i.wrapping_sub(n) % 16,
            0x140 => i ^ 15,
            0x141 => i ^ 7,
            0x150..=0x15f => n,
            0x160..=0x16f => i ^ n,
            _ => return trap!(Operand, "gfx11 has no DPP control {control:#x}"),
        };
        if source < 16 {
            (from[i as usize], from[i as usize + 16]) = (source as u8, source as u8 + 16);
        }
    }
    let is_enabled = |&lane: &u32| bit(word, 28 + lane / 16) && bit(word, 24 + lane / 4 % 4);
    let enabled = (0..64).filter(is_enabled).map(|lane| 1 << lane).sum();
    let exchange = if control <= 0xff { Exchange::Quad } else { Exchange::Wide };
    Ok(Dpp { from, enabled, fetch_inactive, bound_control: bit(word, 19), exchange })
}

/// What an interpolation implies: its first step reads each quad's second lane, and its second step the third.
pub fn of_interpolation(is_first_step: bool) -> Dpp {
    let from = std::array::from_fn(|lane| lane as u8 & !3 | if is_first_step { 1 } else { 2 });
    let exchange = Exchange::Parameter { routes_addend: is_first_step };
    Dpp { from, enabled: u64::MAX, fetch_inactive: true, bound_control: true, exchange }
}
