//! `VK_KHR_pipeline_binary`, which is newer than `ash`.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use ash::vk;

use super::Radv;
use crate::Result;
use crate::record::Record;

pub const EXTENSION: &CStr = c"VK_KHR_pipeline_binary";
pub const CAPTURE_DATA: vk::PipelineCreateFlags2KHR = vk::PipelineCreateFlags2KHR::from_raw(1 << 31);

/// A structure type, the next structure, and the rest.
#[repr(C)]
struct Chained<T>(u32, *const c_void, T);

#[repr(C)]
struct CreateInfo {
    keys_and_data: *const c_void,
    pipeline: vk::Pipeline,
    pipeline_info: *const c_void,
}

#[repr(C)]
struct Handles {
    count: u32,
    binaries: *mut u64,
}

type Key = [u32; 9];
type Create =
    unsafe extern "system" fn(vk::Device, &Chained<CreateInfo>, *const c_void, &mut Chained<Handles>) -> vk::Result;
type GetData =
    unsafe extern "system" fn(vk::Device, &Chained<u64>, &mut Chained<Key>, &mut usize, *mut u8) -> vk::Result;

impl Radv {
    /// One for each stage of a pipeline that was made with `CAPTURE_DATA`.
    pub(super) fn records(&self, pipeline: vk::Pipeline) -> Result<Vec<Record>> {
        let device = self.device.handle();
        // SAFETY: the device is the instance's.
        let find = |name: &CStr| unsafe { self.instance.get_device_proc_addr(device, name.as_ptr()) };
        let (create, get_data) = find(c"vkCreatePipelineBinariesKHR")
            .zip(find(c"vkGetPipelineBinaryDataKHR"))
            .ok_or("no pipeline binaries")?;
        // SAFETY: these are the functions' signatures.
        let (create, get_data) = unsafe {
            (
                std::mem::transmute::<unsafe extern "system" fn(), Create>(create),
                std::mem::transmute::<unsafe extern "system" fn(), GetData>(get_data),
            )
        };

        let mut binaries = [0; 2];
        let info =
            Chained(1_000_483_001, null(), CreateInfo { keys_and_data: null(), pipeline, pipeline_info: null() });
        let mut handles = Chained(1_000_483_009, null(), Handles { count: 2, binaries: binaries.as_mut_ptr() });
        // SAFETY: there is room for both stages.
        unsafe { create(device, &info, null(), &mut handles) }.result()?;
        let record = |&binary: &u64| {
            let (info, mut key, mut size) =
                (Chained(1_000_483_006, null(), binary), Chained(1_000_483_003, null(), [0; 9]), 0);
            // SAFETY: without data, it only gives the size.
            unsafe { get_data(device, &info, &mut key, &mut size, null_mut()) }.result()?;
            let mut data = vec![0; size];
            // SAFETY: the data has that size.
            unsafe { get_data(device, &info, &mut key, &mut size, data.as_mut_ptr()) }.result()?;
            Ok(Record(data))
        };
        binaries[..handles.2.count as usize].iter().map(record).collect()
    }
}
