//! Stores.

use super::Selector;
use super::address::{Address, Dwords, Offsets, Place, Spread};
use super::emit::Mem;
use super::load::place_after_transposing;
use super::scalar::width_of;
use crate::backend::cpu::x86::code::Instr;
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Xmm};
use crate::backend::cpu::x86::slow_path::scalar_moves;
use crate::backend::cpu::x86::workspace::{DATA, ROW};
use crate::codegen::code::{File, Operand};
use crate::ir::{Access, Inst, Op, Space, Ty, Value};

impl Selector<'_> {
    pub(super) fn store(&mut self, inst: &Inst, access: Access) {
        let (address, value) = (Address::new(inst, access.space, access.bytes.into()), inst.args[2]);
        let data = self.dwords_of(value);
        if address.space == Space::Scratch {
            return self.store_scratch(&address, &data);
        }
        if self.shape(address.base).is_uniform() && self.shape(address.offset).is_uniform() {
            return self.store_once(&address, value, &data);
        }
        // Another thread could tell that a store was repeated.
        let must_not_repeat = address.is_atomic && !self.mask_is_full();
        if self.needs_loop(&address) || must_not_repeat {
            return self.store_each_lane(&address, &data);
        }
        let scatter = |this: &mut Self| {
            let repeats = address.space != Space::Shared && this.shape(address.base).is_uniform();
            let mut data = data.clone();
            if repeats {
                data.iter_mut().for_each(|dword| *dword = this.fill_idle_lanes(*dword));
            }
            let place = this.staged_place(&address, &data);
            this.store_lanes(&place, address.bytes, &data);
            Dwords::new()
        };
        let Some(spread) = self.spread(&address).filter(|spread| self.suits_store(&address, spread)) else {
            scatter(self);
            return;
        };
        let guess = self.guess(address.offset);
        let otherwise = (!guess.is_sure()).then(|| self.label());
        let mem = self.spread_place(&address, &spread, guess.origin, &data, otherwise);
        let known = |this: &mut Self| {
            this.store_spread(&address, &spread, mem, value, &data);
            Dwords::new()
        };
        match otherwise {
            Some(otherwise) => self.by_guess(&guess, otherwise, known, scatter),
            None => known(self),
        };
    }

    pub(super) fn dwords_of(&mut self, value: Value) -> Dwords {
        let body = self.body;
        match body.def(value) {
            Some(inst) if inst.op == Op::Tuple => {
                body.operands(inst).iter().flat_map(|&part| self.dwords_of(part)).collect()
            }
            _ if body.ty(value) == Ty::B64 => self.halves(value).into_iter().collect(),
            _ if body.ty(value).is_tuple() => {
                let first = self.buffers.first_held[value.index()] as usize;
                (0..body.ty(value).dwords() as usize).map(|n| self.buffers.held[first + 2 * n + 1].operand).collect()
            }
            _ => [self.vector(value)].into_iter().collect(),
        }
    }

    fn suits_store(&self, address: &Address, spread: &Spread) -> bool {
        let is_one_vector = matches!(address.bytes, 2 | 4) && spread.has_stride(address.bytes);
        if address.space == Space::Shared && !self.mask_is_full() {
            return is_one_vector && address.bytes == 4;
        }
        is_one_vector || self.shape(address.offset).is_cheap_to_test()
    }

    fn store_spread(&mut self, address: &Address, spread: &Spread, mem: Mem, value: Value, data: &[Operand]) {
        if address.bytes > 4 || address.bytes == 1 || !spread.has_stride(address.bytes) {
            return self.store_lanes(&Place::new(mem, Offsets::Known(spread)), address.bytes, data);
        }
        let vector = if address.bytes == 2 { self.packed_halves(value) } else { data[0] };
        if address.bytes == 2 {
            let (width, step) = (if self.geometry.evex { Width::Ymm } else { Xmm }, self.geometry.register_bytes() / 2);
            for part in 0..self.geometry.parts {
                let packed = self.in_register(File::Vector, self.part(vector, part));
                self.with_memory(Asm::MovupsStore, width, &[], mem.offset(part * step), &[packed]);
            }
        } else if address.space == Space::Shared {
            // No other thread sees this memory, so inactive lanes may write back what is there.
            let old = self.read_vector(Asm::Movups, self.geometry.width(), mem, 4);
            let merged = self.where_active(vector, old);
            self.write_vector(mem, merged);
        } else if self.takes_mask(address, spread) {
            self.write_active_lanes(mem, vector);
        } else {
            self.write_vector(mem, vector);
        }
    }

    fn write_active_lanes(&mut self, mem: Mem, vector: Operand) {
        let active = self.active_lanes().operand;
        for part in 0..self.geometry.parts {
            let mask = self.in_register(self.geometry.condition_file(), self.part(active, part));
            let data = self.in_register(File::Vector, self.part(vector, part));
            let (asm, operands) =
                if self.geometry.evex { (Asm::MovupsMasked, [data, mask]) } else { (Asm::Maskmovps, [mask, data]) };
            let mem = mem.offset(part * self.geometry.register_bytes());
            self.with_memory(asm, self.geometry.width(), &[], mem, &operands);
        }
    }

    /// Transposes, and stores each lane's bytes at once.
    fn store_lanes(&mut self, place: &Place, bytes: u32, data: &[Operand]) {
        if bytes == 12 {
            self.store_lanes(place, 8, &data[..2]);
            return self.store_lanes(&Place { mem: place.mem.offset(8), ..*place }, 4, &data[2..]);
        }
        if let Some(starts) = self.whole_registers(place, bytes) {
            return self.store_registers(&starts, data);
        }
        let rows = self.interleave(data);
        for part in 0..self.geometry.parts {
            let rows: Dwords = rows.iter().map(|&row| self.in_register(File::Vector, self.part(row, part))).collect();
            let (spare, sweep) = (self.spare_if(File::Vector, bytes < 16), self.sweep(place, bytes, part, 0));
            self.around_memory(Instr::Scatter(sweep), &[spare], place.mem, &rows);
        }
    }

    /// Lays the dwords of each four lanes end to end, over the same 128 bits of all the results.
    pub(super) fn interleave(&mut self, data: &[Operand]) -> Dwords {
        match *data {
            [a, b, c, d] => self.transpose([a, b, c, d]).into_iter().collect(),
            [low, high] => self.unpacked(low, high).into_iter().collect(),
            _ => data.into(),
        }
    }

    fn store_registers(&mut self, starts: &[Mem], data: &[Operand]) {
        let lane_at = |place: u32| (0..16).find(|&lane| place_after_transposing(lane, data.len() as u32) == place);
        let lanes = self.by_place(|place| lane_at(place).unwrap_or(0));
        let shuffled: Dwords = data.iter().map(|&dword| self.op(Asm::Permd, &[lanes, dword])).collect();
        let rows = self.interleave(&shuffled);
        for (n, &mem) in starts.iter().enumerate() {
            let row = self.part(rows[n % rows.len()], (n / rows.len()) as u32);
            self.with_memory(Asm::MovupsStore, Width::Zmm, &[], mem, &[row]);
        }
    }

    /// Where all lanes store to one place, any one's data may stay.
    fn store_once(&mut self, address: &Address, value: Value, data: &[Operand]) {
        let mut scalars: Dwords = if self.body.ty(value) == Ty::B32 && self.shape(value).is_uniform() {
            [self.scalar(value)].into_iter().collect()
        } else {
            data.iter().map(|&dword| self.in_first_active_lane(dword)).collect()
        };
        let (ty, unit) = address.scalar_unit();
        if ty == Ty::B64 {
            scalars[0] = self.join_halves(scalars[0], scalars[1]);
        }
        self.once_for_all_lanes(address, unit, |this, mem, n| {
            let scalar = this.in_register(File::Scalar, scalars[n as usize]);
            this.with_memory(scalar_moves(unit as u8).1, width_of(ty), &[], mem, &[scalar]);
        });
    }

    fn store_scratch(&mut self, address: &Address, data: &[Operand]) {
        let (first_row, staged) = self.scratch_place(address);
        for (&dword, n) in data.iter().zip(0..) {
            let mem = first_row.offset(4 * n * self.geometry.lanes());
            let old = if self.mask_is_full() { dword } else { self.load_scratch_row(mem, staged) };
            let merged = self.where_active(dword, old);
            if staged {
                self.store_lanes(&Place::new(mem, Offsets::Staged), 4, &[merged]);
            } else {
                self.write_vector(mem, merged);
            }
        }
    }

    fn store_each_lane(&mut self, address: &Address, data: &[Operand]) {
        let (ty, unit) = address.scalar_unit();
        self.write_rows(data);
        self.each_lane(address, unit, |this, lane, mem, n| {
            let scalar = this.lane_scalar(DATA + ROW * n as i32, lane, ty);
            this.with_memory(scalar_moves(unit as u8).1, width_of(ty), &[], mem, &[scalar]);
        });
    }
}
