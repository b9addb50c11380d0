//! Loads whose lanes have a pattern of offsets, or probably have.

use super::address::{Address, Dwords, Offsets, Place, Spread};
use super::emit::Mem;
use super::guess::Guess;
use super::load::Piece;
use super::vector::ZERO_BYTE;
use super::{Form, Held, Selector};
use crate::backend::cpu::shape::{Kind, MAX_LANES};
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Dword, Width::Qword, Width::Xmm};
use crate::backend::cpu::x86::slow_path::scalar_moves;
use crate::codegen::code::{File, Operand, Role};
use crate::ir::table::{PINNED, REGION, WRITES};
use crate::ir::{Op, Space, Ty, Value};
use smallvec::{SmallVec, smallvec};

/// How many instructions on a load may stand, and still share an earlier one's test.
const MAX_LOOK_AHEAD: usize = 24;
/// Of an `avx512` register.
const LANES: usize = 16;

/// An offset for each four lanes.
type Starts = [u32; MAX_LANES / 4];

/// The ways to load lanes whose offsets are known, cheapest first. None reads outside their span.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Broadcast,
    Contiguous,
    Permuted(Table),
    /// Each four lanes lie within 16 bytes, which start at these offsets.
    Windows(Starts),
    LaneByLane,
}

/// Memory that holds all of a register's lanes and fits two `avx512` registers.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Table {
    /// The first register's. The second of a pair has the same pattern.
    start: u32,
    bytes: u32,
    /// Words or dwords.
    unit: u32,
}

pub struct Load {
    at: Value,
    address: Address,
    spread: Spread,
    plan: Plan,
}

impl Load {
    /// Whether it gives words that lie end to end, as an `f16` wants them.
    fn packs(&self) -> bool {
        self.address.bytes == 2 && matches!(self.plan, Plan::Permuted(_))
    }
}

impl Selector<'_> {
    /// `None` if a gather is as good.
    pub(super) fn plan_load(&self, at: Value, address: Address) -> Option<Load> {
        let spread = self.spread(&address)?;
        let plan = plan(&spread, &address, self.geometry.evex);
        let pays = plan != Plan::LaneByLane || self.shape(address.offset).is_cheap_to_test();
        pays.then_some(Load { at, address, spread, plan })
    }

    pub(super) fn load_patterned(&mut self, load: &Load) {
        let guess = self.guess(load.address.offset);
        if guess.is_sure() {
            let mem = self.spread_place(&load.address, &load.spread, guess.origin, &[], None);
            self.hold_other_forms(load, mem);
            let dwords = self.load_by_plan(load, mem);
            return self.hold_loaded(load, &dwords);
        }
        let (companions, otherwise) = (self.companions(load, &guess), self.label());
        let loads = || [load].into_iter().chain(&companions);
        let widest = loads().max_by_key(|load| load.address.imm + load.spread.span).unwrap_or(load);
        let mem = self.spread_place(&widest.address, &widest.spread, guess.origin, &[], Some(otherwise));
        let known = |this: &mut Self| {
            let place = |load: &Load| mem.offset(load.address.imm.wrapping_sub(widest.address.imm));
            loads().flat_map(|load| this.load_by_plan(load, place(load))).collect()
        };
        let unknown = |this: &mut Self| loads().flat_map(|load| this.gather_instead(load)).collect();
        let mut dwords = &self.by_guess(&guess, otherwise, known, unknown)[..];
        for load in loads() {
            self.hold_loaded(load, dwords.split_off(..load.address.dwords() as usize).unwrap_or_default());
        }
    }

    /// The loads that soon follow `first` and count from the same origin. One test and one guard do for all.
    fn companions(&mut self, first: &Load, guess: &Guess) -> SmallVec<[Load; 2]> {
        let (body, mut companions) = (self.body, SmallVec::new());
        let mut registers_left = if self.geometry.evex { 8 } else { 4 } / self.geometry.parts;
        registers_left = registers_left.saturating_sub(first.address.dwords());
        let kind = |Address { space, base, robust, is_atomic, .. }: Address| (space, base, robust, is_atomic);
        if first.address.is_atomic || first.spread.lowest != 0 {
            return companions;
        }
        for at in std::iter::successors(Some(first.at.next()), |at| Some(at.next())).take(MAX_LOOK_AHEAD) {
            let address = match body[at].op {
                Op::Load(access) if !self.is_reserved(at) => self.address_of_load(&body[at], access),
                op if op.effects().has(REGION.and(WRITES).and(PINNED)) => break,
                _ => continue,
            };
            if kind(address) == kind(first.address)
                && address.dwords() <= registers_left
                && self.shape(address.offset).kind == Kind::Likely
                && !self.needs_loop(&address)
                && let Some(load) = self.plan_load(at, address)
                && load.spread.lowest == 0
                && (load.plan == Plan::Broadcast) == (first.plan == Plan::Broadcast)
                && self.prepare_to_guess(address.offset, first.at)
                && guess.covers(&self.guess(address.offset))
            {
                registers_left -= address.dwords();
                self.reserve(at);
                companions.push(load);
            }
        }
        companions
    }

    fn gather_instead(&mut self, load: &Load) -> Dwords {
        let dwords = self.gather(&load.address);
        if load.packs() { smallvec![self.op(Asm::Pmovdw, &[dwords[0]])] } else { dwords }
    }

    fn hold_loaded(&mut self, load: &Load, dwords: &[Operand]) {
        if !load.packs() {
            return self.hold_dwords(load.at, dwords);
        }
        self.hold(load.at, Form::Other, dwords[0]);
        let widened = self.op(Asm::Pmovzxwd, &[dwords[0]]);
        self.hold_dwords(load.at, &[widened]);
    }

    /// Loads the forms that would cost more to convert to. Those that nothing uses are pruned.
    fn hold_other_forms(&mut self, &Load { at, ref address, plan, .. }: &Load, mem: Mem) {
        // A second look could find another value.
        if address.is_atomic {
            return;
        }
        let half_width = if self.geometry.evex { Width::Ymm } else { Xmm };
        match (plan, address.bytes) {
            (Plan::Broadcast, 2) => {
                let packed = self.read_splat(Asm::Broadcastw, mem);
                self.hold(at, Form::Other, packed);
            }
            (Plan::Contiguous, 2) => {
                let packed = self.read_vector(Asm::Movups, half_width, mem, 2);
                self.hold(at, Form::Other, packed);
            }
            _ => {}
        }
        if !self.shape(at).is_uniform() {
            return;
        }
        let (first, is_qword) = (self.buffers.first_held[at.index()] as usize, self.body[at].ty == Ty::B64);
        for n in 0..if is_qword { 1 } else { address.dwords() } {
            let operand =
                self.read(scalar_moves(address.bytes as u8).0, if is_qword { Qword } else { Dword }, mem.offset(4 * n));
            self.buffers.held[first + 2 * n as usize] = Held { operand, scope: 0 };
        }
    }

    fn load_by_plan(&mut self, load: &Load, mem: Mem) -> Dwords {
        let bytes = load.address.bytes;
        match load.plan {
            Plan::Broadcast if bytes < 4 => {
                let scalar = self.read(scalar_moves(bytes as u8).0, Dword, mem);
                smallvec![self.broadcast(scalar)]
            }
            Plan::Broadcast => (0..bytes / 4).map(|n| self.read_splat(Asm::Broadcastd, mem.offset(4 * n))).collect(),
            Plan::Contiguous => {
                let asm = [Asm::Pmovzxbd, Asm::Pmovzxwd, Asm::Movups][bytes.ilog2() as usize];
                smallvec![self.read_vector(asm, self.geometry.width(), mem, bytes)]
            }
            Plan::Permuted(table) => self.load_permuted(load, mem, table),
            Plan::Windows(starts) => self.load_windows(mem, &load.spread, starts, bytes),
            Plan::LaneByLane => self.load_lanes(&Place::new(mem, Offsets::Known(&load.spread)), bytes),
        }
    }

    /// Loads the table's start and its end, which may overlap, and picks from both.
    fn load_permuted(&mut self, load: &Load, mem: Mem, table: Table) -> Dwords {
        let (offsets, piece) = (&load.spread.offsets, 1 << table.bytes.min(64).ilog2());
        let (width, register_bytes) = if load.packs() && piece <= 32 { (Width::Ymm, 32) } else { (Width::Zmm, 64) };
        let index = |lane: u32, byte: u32| {
            let offset = offsets[lane as usize % LANES] - table.start + byte;
            (if offset < piece { offset } else { offset + piece - table.bytes + register_bytes }) / table.unit
        };
        let indices: Dwords = (0..load.address.dwords())
            .map(|n| {
                self.by_place(|place| match table.unit {
                    4 => index(place, 4 * n),
                    _ if load.packs() => index(2 * place, 0) | index(2 * place + 1, 0) << 16,
                    _ => index(place, 4 * n) | index(place, 4 * n + 2) << 16,
                })
            })
            .collect();
        let results: Dwords = indices.iter().map(|_| self.fresh(File::Vector, false)).collect();
        let permute = if table.unit == 4 { Asm::Permi2d } else { Asm::Permi2w };
        for part in 0..self.geometry.parts {
            let start = mem.offset(table.start.wrapping_add(offsets[part as usize * LANES]).wrapping_sub(offsets[0]));
            let (low, end) = (self.read_bytes(piece, start), start.offset(table.bytes - piece));
            let high = match table.bytes == piece {
                true => Some(low),
                false => (piece < register_bytes).then(|| self.read_bytes(piece, end)),
            };
            for (&result, &indices) in results.iter().zip(&indices) {
                let (result, indices) = (self.part(result, part), self.part(indices, part));
                self.program.function.copy(result, indices);
                let result = result.with_role(Role::Modify);
                match high {
                    Some(high) => self.plain(permute, width, &[result, low, high]),
                    None => self.with_memory(permute, width, &[result, low], end, &[]),
                }
            }
        }
        results
    }

    /// A power of two, from 4 to 64.
    fn read_bytes(&mut self, bytes: u32, mem: Mem) -> Operand {
        let (asm, width) = match bytes {
            4 => (Asm::Movd, Xmm),
            8 => (Asm::Movq, Xmm),
            16 => (Asm::Movups, Xmm),
            32 => (Asm::Movups, Width::Ymm),
            _ => (Asm::Movups, Width::Zmm),
        };
        self.read(asm, width, mem)
    }

    fn load_windows(&mut self, mem: Mem, spread: &Spread, starts: Starts, bytes: u32) -> Dwords {
        let windows = match spread.span {
            2 => self.read_splat(Asm::Broadcastw, mem),
            4 => self.read_splat(Asm::Broadcastd, mem),
            8 => self.read_splat(Asm::Broadcastq, mem),
            16 => self.read_splat(Asm::Broadcast128, mem),
            _ => self.by_quads(|_, quad| Piece::Memory(mem.offset(starts[quad as usize]))),
        };
        let dword = |n: u32| {
            let first = |lane: u32| {
                spread.offsets[lane as usize].wrapping_sub(starts[lane as usize / 4]).wrapping_add(4 * n) as u8
            };
            let whole_dword = |lane: u32| (bytes >= 4 && first(lane) % 4 == 0).then_some(u32::from(first(lane) / 4));
            if let Some(permuted) = self.permute_quads(windows, whole_dword) {
                return permuted;
            }
            let source =
                |lane: u32, byte: u8| if u32::from(byte) < bytes { first(lane).wrapping_add(byte) } else { ZERO_BYTE };
            let control = self.by_lane(|lane| u32::from_le_bytes([0, 1, 2, 3].map(|byte| source(lane, byte))));
            self.op(Asm::Pshufb, &[windows, control])
        };
        (0..bytes.div_ceil(4)).map(dword).collect()
    }
}

fn plan(spread: &Spread, address: &Address, evex: bool) -> Plan {
    let bytes = address.bytes;
    if spread.span == bytes {
        return Plan::Broadcast;
    }
    if bytes <= 4 && spread.has_stride(bytes) {
        return Plan::Contiguous;
    }
    if spread.span <= 16 && spread.span.is_power_of_two() {
        return Plan::Windows(Starts::default());
    }
    // Windows take no table for each dword, and can come from a store that is still on its way to shared memory.
    let prefers_windows = bytes > 4 || address.space == Space::Shared;
    match (if evex { table(spread, bytes) } else { None }, windows(spread, bytes)) {
        (Some(table), windows) if windows.is_none() || !prefers_windows => Plan::Permuted(table),
        (_, windows) => windows.map_or(Plan::LaneByLane, Plan::Windows),
    }
}

fn table(spread: &Spread, bytes: u32) -> Option<Table> {
    let (first, second) = spread.offsets[..spread.lanes].split_at_checked(LANES)?;
    let (start, last) = (*first.iter().min()?, *first.iter().max()?);
    let bits = first.iter().fold(bytes, |bits, offset| bits | (offset - start));
    let table = Table { start, bytes: last - start + bytes, unit: 1 << bits.trailing_zeros().min(2) };
    let is_alike = first.iter().zip(second).all(|(a, b)| a.wrapping_sub(first[0]) == b.wrapping_sub(second[0]));
    (is_alike && table.unit > 1 && (4..=128).contains(&table.bytes)).then_some(table)
}

fn windows(spread: &Spread, bytes: u32) -> Option<Starts> {
    let (mut starts, last) = (Starts::default(), spread.span.checked_sub(16)?);
    for (start, quad) in starts.iter_mut().zip(spread.offsets[..spread.lanes].chunks(4)) {
        *start = quad.iter().fold(last, |lowest, &offset| lowest.min(offset));
        if quad.iter().any(|offset| offset + bytes > *start + 16) {
            return None;
        }
    }
    Some(starts)
}
