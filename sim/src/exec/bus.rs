//! Checked access to the host memory that a run may use.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::alu::Atomic;
use crate::code::Code;
use crate::fault::{Result, Trap, new_trap};
use crate::memory::{Cell, Region};
use crate::{FaultKind, Memory};

#[derive(Clone)]
pub struct Bus<'a> {
    memory: &'a Memory,
    /// The program's own bytes, which it may read.
    tables: Region<'a>,
    /// Neighbouring lanes nearly always use the same range.
    recent: Region<'a>,
}

impl<'a> Bus<'a> {
    pub fn new(memory: &'a Memory, code: &'a Code) -> Self {
        Self { memory, tables: code.image.region(code.address), recent: memory.region(0) }
    }

    #[inline(always)]
    pub fn readable<T: Cell>(&mut self, address: u64, count: usize) -> Result<&'a [T]> {
        match self.recent.cells(address, count).or_else(|| self.tables.cells(address, count)) {
            Some(cells) => Ok(cells),
            None => self.look_up(address, count),
        }
    }

    /// Like `readable`, but the range may end inside the last dword: the scalar unit cannot load less, and the GPU maps
    /// whole pages. Returns the whole dwords, and the bytes that are left of the last.
    pub fn scalar_readable(&mut self, address: u64, dwords: usize) -> Result<(&'a [AtomicU32], &'a [AtomicU8])> {
        let Some(last) = dwords.checked_sub(1) else { return Ok((&[], &[])) };
        match self.readable(address, dwords) {
            Ok(whole) => Ok((whole, &[])),
            Err(fault) => {
                let bytes = (1..4).rev().find_map(|left| self.readable(address, 4 * last + left).ok()).ok_or(fault)?;
                Ok((self.readable(address, last)?, &bytes[4 * last..]))
            }
        }
    }

    #[inline(always)]
    pub fn writable<T: Cell>(&mut self, address: u64, count: usize) -> Result<&'a [T]> {
        match self.recent.cells(address, count) {
            Some(cells) => Ok(cells),
            None => self.look_up(address, count),
        }
    }

    #[inline(always)]
    fn look_up<T: Cell>(&mut self, address: u64, count: usize) -> Result<&'a [T]> {
        self.recent = self.memory.region(address);
        self.recent.cells(address, count).ok_or_else(|| bad_access(address, size_of::<T>(), count))
    }

    /// Loads 1 or 2 bytes, or up to four whole dwords, and hands each dword to `sink` with its index.
    #[inline(always)]
    pub fn load(&mut self, address: u64, bytes: usize, mut sink: impl FnMut(usize, u32)) -> Result {
        match bytes {
            0 => {}
            1 => sink(0, self.readable::<AtomicU8>(address, 1)?[0].load(Acquire).into()),
            2 => sink(0, self.readable::<AtomicU16>(address, 1)?[0].load(Acquire).into()),
            // One access, so that another thread's 64-bit atomic is not seen half done.
            8 if address.is_multiple_of(8) => {
                let value = self.readable::<AtomicU64>(address, 1)?[0].load(Acquire);
                sink(0, value as u32);
                sink(1, (value >> 32) as u32);
            }
            _ => {
                for (i, cell) in self.readable::<AtomicU32>(address, bytes / 4)?.iter().enumerate() {
                    sink(i, cell.load(Acquire));
                }
            }
        }
        Ok(())
    }

    /// The counterpart of `load`.
    #[inline(always)]
    pub fn store(&mut self, address: u64, bytes: usize, dword: impl Fn(usize) -> u32) -> Result {
        match bytes {
            0 => {}
            1 => self.writable::<AtomicU8>(address, 1)?[0].store(dword(0) as u8, Release),
            2 => self.writable::<AtomicU16>(address, 1)?[0].store(dword(0) as u16, Release),
            8 if address.is_multiple_of(8) => {
                self.writable::<AtomicU64>(address, 1)?[0]
                    .store(u64::from(dword(0)) | u64::from(dword(1)) << 32, Release);
            }
            _ => {
                for (i, cell) in self.writable::<AtomicU32>(address, bytes / 4)?.iter().enumerate() {
                    cell.store(dword(i), Release);
                }
            }
        }
        Ok(())
    }

    /// Returns the old contents.
    pub fn atomic(&mut self, address: u64, op: Atomic, dwords: usize, [value, second]: [u64; 2]) -> Result<u64> {
        let apply = |old: u64| op.apply(old, value, second, dwords);
        Ok(if dwords == 2 {
            let cell = &self.writable::<AtomicU64>(address, 1)?[0];
            cell.fetch_update(SeqCst, SeqCst, |old| Some(apply(old))).unwrap_or_else(|old| old)
        } else {
            let cell = &self.writable::<AtomicU32>(address, 1)?[0];
            cell.fetch_update(SeqCst, SeqCst, |old| Some(apply(old.into()) as u32)).unwrap_or_else(|old| old).into()
        })
    }
}

#[cold]
fn bad_access(address: u64, size: usize, count: usize) -> Box<Trap> {
    if address.is_multiple_of(size as u64) {
        new_trap(FaultKind::Access, format_args!("{} bytes at {address:#x} are outside every allocation", size * count))
    } else {
        new_trap(FaultKind::Access, format_args!("the address {address:#x} is not a multiple of {size}"))
    }
}
