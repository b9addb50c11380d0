//! The reference's memory. It finds races, and reads of what was never written, byte by byte.

use super::{Lanes, Mask, Result, Undefined, lanes};
use crate::program::{Array, BufferKind, Program, Storage};
use crate::scalar;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// An atomic with this opcode whose old value is ignored.
    Commutative(u16),
}

/// Who has used a byte, with nothing to order them, and how.
#[derive(Clone, Copy, Default)]
struct Claim(Option<(u8, Use)>);

impl Claim {
    const SEVERAL: u8 = u8::MAX;

    fn add(&mut self, who: u8, how: Use) -> Result<()> {
        self.0 = Some(match self.0 {
            None => (who, how),
            Some((owner, earlier)) if owner == who => (who, if earlier == how { how } else { Use::Write }),
            Some((_, earlier)) if earlier == how && how != Use::Write => (Self::SEVERAL, how),
            Some(_) => return Err(Undefined("a data race")),
        });
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    unset: bool,
    by_group: Claim,
    /// Since the last barrier.
    by_lane: Claim,
}

#[derive(Default)]
struct Region {
    bytes: Vec<u8>,
    /// Empty where nothing can be written.
    shadows: Vec<Shadow>,
}

impl Region {
    fn forget_lanes(&mut self) {
        self.shadows.iter_mut().for_each(|shadow| shadow.by_lane = Claim::default());
    }
}

pub struct Memory<'a> {
    program: &'a Program,
    pub group: u32,
    /// The lanes whose stores to buffers do nothing.
    pub helpers: Mask,
    /// The buffers, then a region for each array; a private one holds every lane's copy.
    regions: Vec<Region>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program) -> Self {
        let buffers = program.buffers.iter().map(|buffer| {
            let writable = matches!(buffer.kind, BufferKind::Writable | BufferKind::Coherent);
            let shadows = vec![Shadow::default(); if writable { buffer.bytes.len() } else { 0 }];
            Region { bytes: buffer.bytes.clone(), shadows }
        });
        let regions = buffers.chain(program.arrays.iter().map(|_| Region::default())).collect();
        let helpers = program.pixels.as_ref().map_or(0, |pixels| !pixels.covered());
        Self { program, group: 0, helpers, regions }
    }

    pub fn into_buffers(self) -> Vec<Vec<u8>> {
        self.regions.into_iter().take(self.program.buffers.len()).map(|region| region.bytes).collect()
    }

    pub fn start_group(&mut self, group: u32) {
        self.group = group;
        self.regions.iter_mut().for_each(Region::forget_lanes);
        self.reset(Storage::Shared, 1);
        self.reset(Storage::Private, self.program.lanes());
        self.reset(Storage::Output, self.program.lanes());
    }

    pub fn start_call(&mut self, function: usize, table: &[u64]) {
        self.reset(Storage::Local(function), self.program.lanes());
        if let Some(array) = self.program.functions[function].table {
            self.fill(array, table, self.program.lanes());
        }
    }

    fn reset(&mut self, storage: Storage, copies: u32) {
        for (index, array) in self.program.arrays.iter().enumerate().filter(|(_, array)| array.storage == storage) {
            self.fill(index, &array.initial, copies);
        }
    }

    /// No scalars leave the array unset.
    fn fill(&mut self, index: usize, scalars: &[u64], copies: u32) {
        let (array, region) = (&self.program.arrays[index], &mut self.regions[self.program.buffers.len() + index]);
        let mut bytes = vec![0; (array.length * array.stride) as usize];
        for (index, &bits) in (0..).zip(scalars) {
            let offset = index / array.components * array.stride + index % array.components * array.ty.bytes();
            scalar::write(&mut bytes, offset as usize, array.ty, bits);
        }
        region.bytes = bytes.repeat(copies as usize);
        region.shadows = vec![Shadow { unset: scalars.is_empty(), ..Shadow::default() }; region.bytes.len()];
    }

    pub fn barrier(&mut self, orders_buffers: bool) {
        let buffers = self.program.buffers.iter().map(|buffer| orders_buffers && buffer.kind == BufferKind::Coherent);
        let arrays = self.program.arrays.iter().map(|array| array.storage == Storage::Shared);
        for (_, region) in buffers.chain(arrays).zip(&mut self.regions).filter(|pair| pair.0) {
            region.forget_lanes();
        }
    }

    /// Records an access; returns its region and offset, or `None` where robustness gives zero.
    fn claim(
        &mut self,
        array: usize,
        index: u64,
        component: u32,
        how: Use,
        lane: usize,
    ) -> Result<Option<(&mut Region, usize)>> {
        let declared = &self.program.arrays[array];
        let (region, copy) = match declared.storage {
            Storage::Buffer(binding) => (binding, 0),
            Storage::Shared => (self.program.buffers.len() + array, 0),
            Storage::Private | Storage::Output | Storage::Local(_) => (self.program.buffers.len() + array, lane as u32),
        };
        if index >= declared.length.into() {
            // Further out, the byte offset may wrap round into the buffer, which Vulkan allows.
            let is_near = (index as i32).unsigned_abs() < 1 << 16;
            let is_read_only =
                self.program.buffers.get(region).is_some_and(|buffer| buffer.kind == BufferKind::ReadOnly);
            let is_packed = declared.offset == 0 && declared.stride.is_power_of_two();
            let gives_zero = self.program.robust && is_read_only && is_near && is_packed;
            return if gives_zero { Ok(None) } else { Err(Undefined("an index is out of bounds")) };
        }
        let element = declared.offset + (copy * declared.length + index as u32) * declared.stride;
        let offset = (element + component * declared.ty.bytes()) as usize;
        let region = &mut self.regions[region];
        for shadow in region.shadows.iter_mut().skip(offset).take(declared.ty.bytes() as usize) {
            shadow.by_group.add(self.group as u8, how)?;
            shadow.by_lane.add(lane as u8, how)?;
        }
        Ok(Some((region, offset)))
    }

    pub fn load_lane(&mut self, array: usize, index: u64, component: u32, how: Use, lane: usize) -> Result<u64> {
        let ty = self.program.arrays[array].ty;
        match self.claim(array, index, component, how, lane)? {
            Some((region, offset)) if region.shadows.get(offset).is_some_and(|shadow| shadow.unset) => {
                Err(Undefined("memory is read before it is written"))
            }
            Some((region, offset)) => Ok(scalar::read(&region.bytes, offset, ty)),
            None => Ok(0),
        }
    }

    pub fn load(&mut self, array: usize, index: &Lanes, component: u32, how: Use, mask: Mask) -> Result<Lanes> {
        let mut values = vec![0; index.len()];
        for lane in lanes(mask) {
            values[lane] = self.load_lane(array, index[lane], component, how, lane)?;
        }
        Ok(values)
    }

    pub fn store(
        &mut self,
        array: usize,
        index: &Lanes,
        component: u32,
        values: &Lanes,
        how: Use,
        mask: Mask,
    ) -> Result<()> {
        let Array { ty, storage, .. } = self.program.arrays[array];
        for lane in lanes(if storage.buffer().is_some() { mask & !self.helpers } else { mask }) {
            let (region, offset) = self.claim(array, index[lane], component, how, lane)?.expect("not read-only");
            scalar::write(&mut region.bytes, offset, ty, values[lane]);
            region.shadows[offset].unset = false;
        }
        Ok(())
    }
}
