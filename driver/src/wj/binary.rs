//! Compiled code.

use super::{Owned, check, output};
use crate::error::Result;
use crate::fallible;
use std::{ptr, slice};
use wavejit::*;

pub struct Binary {
    binary: Owned<wj_binary>,
}

impl Binary {
    pub(super) fn new(create: impl FnOnce(&mut *mut wj_binary) -> wj_status) -> Result<Self> {
        Owned::new(wj_binary_release, create).map(|binary| Self { binary })
    }

    pub(super) fn pointer(&self) -> *const wj_binary {
        self.binary.object
    }

    pub fn load(data: &[u8]) -> Result<Self> {
        // SAFETY: the pointer and the size are those of a slice.
        Self::new(|out| unsafe { wj_binary_load(data.as_ptr().cast(), data.len(), out) })
    }

    pub fn serialize(&self) -> Result<Vec<u8>> {
        // SAFETY: the binary is live, and null asks only for the size.
        let mut size = output(|size| unsafe { wj_binary_serialize(self.pointer(), ptr::null_mut(), size) })?;
        let mut data = fallible::defaults::<u8>(size)?;
        // SAFETY: `data` has `size` bytes.
        check(unsafe { wj_binary_serialize(self.pointer(), data.as_mut_ptr().cast(), &mut size) })?;
        Ok(data)
    }

    pub fn info(&self) -> Result<wj_binary_info> {
        // SAFETY: the binary is live.
        output(|info| unsafe { wj_binary_query(self.pointer(), info) })
    }

    /// The code with its constant tables, and the root dwords that it wants in registers.
    pub fn code_and_root_copies(&self) -> Result<(&[u8], &[u16])> {
        let info = self.info()?;
        // SAFETY: the header gives these sizes, and says that the pointers last as long as the binary.
        unsafe {
            let code = slice::from_raw_parts(info.code, (info.code_bytes + info.constant_bytes) as usize);
            Ok((code, slice::from_raw_parts(info.root_copies, info.root_copy_count as usize)))
        }
    }

    pub fn statistics(&self) -> Result<Vec<wj_statistic>> {
        // SAFETY: the binary is live.
        let statistic = |index: u32| output(|out| unsafe { wj_binary_statistic(self.pointer(), index, out) });
        (0..self.info()?.statistic_count).map(statistic).collect()
    }
}
