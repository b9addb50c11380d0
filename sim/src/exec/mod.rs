//! Executes decoded instructions on a wave's registers and on memory.

mod buffer;
mod bus;
mod export;
mod global;
mod image;
mod lanes;
mod launch;
mod local;
mod matrix;
mod parameters;
mod registers;
mod ring;
mod route;
mod scalar;
mod vector;
mod wave;

use bus::Bus;
pub use export::{Exported, StoreTo};
use local::Shadow;
pub use parameters::{Parameter, Parameters};
pub use ring::{ATTRIBUTE_RING, Ring};
pub use wave::{State, Wave};

use crate::alu::Row;
use crate::check::{Releases, Space, Visibility, Written};
use crate::code::Code;
use crate::fault::Result;
use crate::{Config, Memory};

/// What registers and memories hold before anything is written: neither zero, a small index nor an ordinary float.
pub const GARBAGE: u32 = 0xdead_7ead;

/// What the waves of a group share.
pub struct Group<'a> {
    pub code: &'a Code,
    pub config: &'a Config,
    pub ring: Ring,
    pub parameters: Parameters,
    bus: Bus<'a>,
    lds: Shadow,
    /// By `Space`.
    releases: [Releases<'a>; 2],
    visibility: Visibility,
    written: Written,
    valu: vector::Workspace,
    /// Loaded dwords on their way to registers.
    loaded: [Row; 4],
}

impl<'a> Group<'a> {
    pub fn new(code: &'a Code, memory: &'a Memory, config: &'a Config) -> Self {
        Self {
            code,
            config,
            ring: Ring::default(),
            parameters: Parameters::default(),
            bus: Bus::new(memory, code),
            lds: Shadow::default(),
            releases: Default::default(),
            visibility: Visibility::default(),
            written: Written::default(),
            valu: Default::default(),
            loaded: Default::default(),
        }
    }

    pub fn reset(&mut self, waves: usize) -> Result {
        let (setup, is_strict) = (&self.code.setup, self.config.check_undefined);
        let tracked_if = |condition: bool| if condition && self.code.has_barrier && waves > 1 { waves } else { 0 };
        self.releases[Space::Lds as usize].reset(tracked_if(true));
        self.releases[Space::Global as usize].reset(tracked_if(is_strict));
        self.visibility.reset(tracked_if(is_strict && setup.spans_two_cus));
        self.written.clear();
        self.ring.reset(is_strict)?;
        self.lds.reset(setup.lds_bytes as usize, is_strict)
    }

    /// Every wave has reached the barrier or ended.
    pub fn open_barrier(&mut self, waves: &mut [Wave]) {
        self.releases.iter_mut().for_each(Releases::cross_barrier);
        self.visibility.cross_barrier();
        let waiting = |wave: &Wave| wave.state == State::AtBarrier;
        let last = waves.iter().filter(|wave| waiting(wave)).map(|wave| wave.clock.now).max().unwrap_or(0);
        for wave in waves.iter_mut().filter(|wave| waiting(wave)) {
            (wave.state, wave.clock.now) = (State::Running, last);
        }
    }
}

/// Runs `body`, which must inline, as a function of its own that has the host's vector instructions.
#[multiversion::multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn vectorized<R, F: FnOnce() -> R>(body: F) -> R {
    body()
}

/// Calls `visit` for the set bits of `mask`, lowest first, with a plain loop if all are set.
#[inline(always)]
fn each_lane(mask: u32, visit: impl FnMut(usize)) {
    if mask == u32::MAX { (0..32).for_each(visit) } else { lanes(mask).for_each(visit) }
}

/// The set bits of `mask`, lowest first.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// All four lanes of each quad that has one in `mask`.
pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

/// The lanes for which `test` holds.
#[inline(always)]
fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..32 {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// Like `array::from_fn`, but sure to be inlined into code that has the host's vector instructions.
#[inline(always)]
fn per_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; 32] {
    let mut values = [T::default(); 32];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}
