//! The bytes that a run may touch.

use super::Fault;

#[derive(Clone, Debug)]
pub struct Region {
    pub start: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

pub struct Memory<'a> {
    regions: Vec<&'a mut Region>,
}

impl<'a> Memory<'a> {
    pub fn new(regions: impl Iterator<Item = &'a mut Region>) -> Self {
        Self { regions: regions.collect() }
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> Result<(), Fault> {
        into.copy_from_slice(self.find(address, into.len(), false)?);
        Ok(())
    }

    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), Fault> {
        self.find(address, from.len(), true)?.copy_from_slice(from);
        Ok(())
    }

    fn find(&mut self, address: u64, len: usize, writes: bool) -> Result<&mut [u8], Fault> {
        let mut allowed = self.regions.iter_mut().filter(|region| region.writable || !writes);
        let found = allowed
            .find_map(|region| region.bytes.get_mut(address.checked_sub(region.start)? as usize..)?.get_mut(..len));
        found.ok_or_else(|| {
            format!("{len} bytes at {address:#x} may not be {}", if writes { "written" } else { "read" })
        })
    }
}
