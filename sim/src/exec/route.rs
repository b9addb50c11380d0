//! DPP: which lane each lane of a VALU operation reads a source from.

use super::{Wave, lanes, lanes_where, per_lane};
use crate::alu::Row;
use crate::check::check_derivative;
use crate::fault::Result;
use crate::inst::{Dpp, Exchange, Origin, Source};

/// DPP, applied to one half's EXEC.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    from: &'a [u8; 32],
    /// The lanes whose source exists; the others read zero.
    pub connected: u32,
    /// Those that also get its poison. A shader may read a lane that its own control flow has kept from writing.
    pub poisoned: u32,
    routes_addend: bool,
}

impl<'a> Route<'a> {
    #[inline(always)]
    pub fn new(dpp: &'a Dpp, exec: u32, is_strict: bool) -> Self {
        let routes_addend = dpp.exchange == Exchange::Parameter { routes_addend: true };
        let route = Self { from: &dpp.from, connected: 0, poisoned: 0, routes_addend };
        let connected = route.readers(if dpp.fetch_inactive { u32::MAX } else { exec });
        let keeps_poison = is_strict || matches!(dpp.exchange, Exchange::Parameter { .. });
        Self { connected, poisoned: if keeps_poison { connected } else { 0 }, ..route }
    }

    /// The route that source `i` takes.
    #[inline(always)]
    pub fn of_source(self, i: usize) -> Option<Self> {
        const FIRST_OF_QUAD: [u8; 32] = {
            let (mut from, mut lane) = ([0; 32], 0);
            while lane < 32 {
                from[lane] = lane as u8 & !3;
                lane += 1;
            }
            from
        };
        match i {
            0 => Some(self),
            2 if self.routes_addend => Some(Self { from: &FIRST_OF_QUAD, ..self }),
            _ => None,
        }
    }

    /// The lanes that read from one of `sources`.
    #[inline(always)]
    pub fn readers(self, sources: u32) -> u32 {
        lanes_where(|lane| sources.unbounded_shr(self.from[lane].into()) & 1 != 0)
    }

    #[inline(always)]
    pub fn apply(self, row: &Row) -> Row {
        per_lane(|lane| if self.connected >> lane & 1 != 0 { row[usize::from(self.from[lane]) % 32] } else { 0 })
    }

    #[inline(always)]
    pub fn apply_to_poison(self, row: &Row) -> Row {
        Self { connected: self.poisoned, ..self }.apply(row)
    }
}

impl Wave<'_> {
    /// Without FI a disabled lane gives nothing. With it, the lane must have run when the register was written.
    pub(super) fn check_quad_exchange(&self, dpp: &Dpp, source: &Source, half: usize) -> Result {
        let (Origin::Vgpr(reg), exec) = (source.origin, self.scalars.exec(half)) else { return Ok(()) };
        let unusable = match dpp.fetch_inactive {
            true => self.helpers.stale(reg, half),
            false if self.is_strict => !exec,
            false => self.helpers.idle(half),
        };
        if unusable == 0 {
            return Ok(());
        }
        let read = lanes(exec & (dpp.enabled >> (32 * half)) as u32).fold(0, |read, lane| read | 1 << dpp.from[lane]);
        check_derivative(reg, half, read & unusable)
    }
}
