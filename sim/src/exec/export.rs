//! `exp`, and the stores that must come before one. A wave only records them; its stage judges the record.

use super::Wave;
use crate::fault::{Result, require, trap};
use crate::inst::{Export, Reg, Scalar, Target};

/// One dword of each lane, as an export read it.
struct Column {
    reg: Reg,
    values: [u32; 64],
    poison: [u32; 64],
}

pub struct Exported {
    /// The instruction's index.
    pub pc: usize,
    pub target: Target,
    pub done: bool,
    /// EXEC.
    pub lanes: u64,
    columns: [Option<Column>; 4],
    /// How many of the wave's stores it had waited for.
    stores_finished: u64,
}

impl Exported {
    pub fn is_empty(&self) -> bool {
        self.columns.iter().all(Option::is_none)
    }

    /// A dword whose `bits` must be free of poison, if it was exported.
    pub fn word(&self, dword: usize, lane: usize, bits: u32) -> Result<Option<u32>> {
        let Some(Column { reg, values, poison }) = &self.columns[dword] else { return Ok(None) };
        let (target, poison) = (self.target, poison[lane] & bits);
        require!(
            poison == 0,
            Poison,
            "{target} comes from {reg}, whose bits {poison:#x} were never written in lane {lane}"
        );
        Ok(Some(values[lane]))
    }

    /// The same for a dword that must have been exported.
    pub fn needed(&self, dword: usize, lane: usize, bits: u32) -> Result<u32> {
        match self.word(dword, lane, bits)? {
            Some(word) => Ok(word),
            None => trap!(Export, "the registers say that dword {dword} of {} is exported, and it is off", self.target),
        }
    }
}

#[derive(Clone, Copy)]
pub enum StoreTo {
    /// A buffer, an image or global memory.
    Memory,
    VertexSlots,
    PrimitiveSlots,
}

/// The latest store to one kind of place.
#[derive(Clone, Copy)]
pub struct LastStore {
    mnemonic: &'static str,
    offset: u32,
    /// Its place in the wave's counter of stores. An atomic that returns a value has none.
    ticket: Option<u64>,
}

impl Wave<'_> {
    pub(super) fn export(&mut self, export: &Export) -> Result {
        let Export { target, sources, done } = *export;
        let lanes = self.exec();
        if lanes == 0 && !done {
            return Ok(());
        }
        require!(self.exports.iter().all(|other| other.target != target), Export, "{target} is exported twice");
        let column = |reg: Reg| {
            let mut column = Column { reg, values: [0; 64], poison: [0; 64] };
            for (half, vgprs) in self.halves.iter().enumerate() {
                column.values[32 * half..][..32].copy_from_slice(vgprs.row(reg));
                column.poison[32 * half..][..32].copy_from_slice(&vgprs.poison(reg));
            }
            column
        };
        let (columns, stores_finished) = (sources.map(|source| source.map(column)), self.store_progress().0);
        self.exports.push(Exported { pc: self.pc, target, done, lanes, columns, stores_finished });
        Ok(())
    }

    /// GS_ALLOC_REQ.
    pub(super) fn allocate(&mut self) -> Result {
        require!(self.allocation.is_none() && self.exports.is_empty(), Export, "it must come once, before any export");
        self.allocation = Some(self.scalars.clean(Scalar::Word(Reg::M0), "the message")? as u32);
        Ok(())
    }

    /// Notes that the instruction under way stores.
    pub(super) fn note_store(&mut self, place: StoreTo) {
        let inst = &self.code.insts[self.pc];
        let ticket = inst.uses.writes.is_empty().then(|| self.store_progress().1);
        let ticket = ticket.or(self.last_stores[place as usize].and_then(|earlier| earlier.ticket));
        self.last_stores[place as usize] = Some(LastStore { mnemonic: inst.mnemonic, offset: inst.offset, ticket });
    }

    pub fn has_stored(&self, place: StoreTo) -> bool {
        self.last_stores[place as usize].is_some()
    }

    pub fn check_stored_before(&self, place: StoreTo, export: &Exported) -> Result {
        if let Some(LastStore { mnemonic, offset, ticket: Some(ticket) }) = self.last_stores[place as usize] {
            require!(ticket < export.stores_finished, Wait, "{mnemonic} at {offset:#x} must finish before this export");
        }
        Ok(())
    }
}
