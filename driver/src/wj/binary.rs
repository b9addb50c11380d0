//! Compiled code.

use super::{Owned, check, output};
use crate::error::Result;
use crate::fallible;
use ash::vk;
use std::{ptr, slice};
use wavejit::*;

pub struct Binary {
    binary: Owned<wj_binary>,
}

/// What a GPU is given.
pub struct Parts<'a> {
    /// With its constant tables.
    pub code: &'a [u8],
    /// The root dwords that it wants in registers.
    pub root_copies: &'a [u16],
    pub registers: &'a [wj_register],
    pub per_sample: bool,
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

    /// The first, if it has two.
    pub fn stage(&self) -> Result<vk::ShaderStageFlags> {
        Ok(match self.info()?.stage {
            WJ_STAGE_VERTEX => vk::ShaderStageFlags::VERTEX,
            WJ_STAGE_FRAGMENT => vk::ShaderStageFlags::FRAGMENT,
            _ => vk::ShaderStageFlags::COMPUTE,
        })
    }

    pub fn needs_link(&self) -> Result<bool> {
        Ok(self.info()?.flags & WJ_BINARY_NEEDS_LINK != 0)
    }

    pub fn fragment_stage(&self) -> Result<Option<Self>> {
        // SAFETY: the binary is live.
        match Self::new(|out| unsafe { wj_binary_stage(self.pointer(), WJ_STAGE_FRAGMENT, out) }) {
            Err(not_found) if not_found.code == vk::Result::PIPELINE_COMPILE_REQUIRED => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn parts(&self) -> Result<Parts<'_>> {
        let info = self.info()?;
        // SAFETY: the header gives these sizes, and says that the pointers last as long as the binary.
        unsafe {
            Ok(Parts {
                code: slice::from_raw_parts(info.code, (info.code_bytes + info.constant_bytes) as usize),
                root_copies: slice::from_raw_parts(info.root_copies, info.root_copy_count as usize),
                registers: slice::from_raw_parts(info.registers, info.register_count as usize),
                per_sample: info.flags & WJ_BINARY_PER_SAMPLE != 0,
            })
        }
    }

    /// What x86-64 vertex code writes, and which of that transform feedback takes.
    pub fn vertex_record(&self) -> Result<(wj_vertex_record, &[wj_capture])> {
        // SAFETY: the binary is live, and the header says that the captures last as long.
        unsafe {
            let record = output(|record| wj_binary_vertex_record(self.pointer(), record))?;
            Ok((record, slice::from_raw_parts(record.captures, record.capture_count as usize)))
        }
    }

    pub fn statistics(&self) -> Result<Vec<wj_statistic>> {
        // SAFETY: the binary is live.
        let statistic = |index: u32| output(|out| unsafe { wj_binary_statistic(self.pointer(), index, out) });
        (0..self.info()?.statistic_count).map(statistic).collect()
    }
}
