//! The instance and the device, which own the handles that a program is given without creating them.

use super::handle::{Owned, handles};
use crate::error::Result;
use crate::execution::Executor;
use crate::execution::Scheduler;
use crate::log::Log;
use crate::object::memory::Heap;
use crate::physical::PhysicalDevice;
use crate::physical::limits::QUEUE_COUNT;
use crate::settings;
use crate::wj::{RobustFeatures, Runtime, Target};
use ash::vk;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

handles! {
    Instance => Instance,
    PhysicalDevice => Arc<PhysicalDevice>,
    Device => Device,
    Queue => Queue,
    PrivateDataSlot => PrivateDataSlot,
}

pub struct Instance {
    pub log: Arc<Log>,
    /// An error waits here until devices are listed, by when a debug messenger can hear it.
    device: Result<Owned<vk::PhysicalDevice>>,
}

impl Instance {
    pub fn from_environment() -> Self {
        let log = Arc::new(Log::new(settings::logs_to_stderr()));
        let device = Target::named(&settings::target())
            .map(|target| Owned::new(Arc::new(PhysicalDevice::new(target, log.clone()))));
        Self { log, device }
    }

    /// Finding none is not an error, which would hide other drivers' devices from some loaders.
    pub fn physical_device(&self) -> Option<vk::PhysicalDevice> {
        self.device.as_ref().inspect_err(|error| self.log.report(error)).ok().map(Owned::handle)
    }
}

pub struct Device {
    pub physical: Arc<PhysicalDevice>,
    pub extensions: Vec<&'static CStr>,
    pub robust_features: RobustFeatures,
    pub runtime: Arc<Runtime>,
    pub heap: Arc<Heap>,
    pub scheduler: Arc<Scheduler>,
    pub queues: [Owned<vk::Queue>; QUEUE_COUNT],
    private_data_slots: AtomicU64,
}

pub struct Queue {
    pub scheduler: Arc<Scheduler>,
    pub index: usize,
}

/// An id that is never reused, so that a new slot sees no old values.
pub struct PrivateDataSlot(pub u64);

impl Device {
    pub fn new(
        physical: Arc<PhysicalDevice>,
        extensions: Vec<&'static CStr>,
        robust_features: RobustFeatures,
    ) -> Result<Self> {
        let (runtime, heap) = (Arc::new(Runtime::new(physical.log.clone())?), Arc::<Heap>::default());
        let executor = Executor::new(runtime.clone(), heap.clone());
        let scheduler = Scheduler::new(executor, physical.log.clone(), physical.target.is_simulated());
        let queues = std::array::from_fn(|index| Owned::new(Queue { scheduler: scheduler.clone(), index }));
        Ok(Self {
            physical,
            extensions,
            robust_features,
            runtime,
            heap,
            scheduler,
            queues,
            private_data_slots: AtomicU64::new(0),
        })
    }

    pub fn log(&self) -> &Arc<Log> {
        &self.physical.log
    }

    pub fn may_be_robust(&self) -> bool {
        let RobustFeatures { buffers, images, null_descriptors } = self.robust_features;
        buffers || images || null_descriptors || self.extensions.contains(&ash::ext::pipeline_robustness::NAME)
    }

    pub fn new_private_data_slot(&self) -> PrivateDataSlot {
        PrivateDataSlot(self.private_data_slots.fetch_add(1, Ordering::Relaxed))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.scheduler.stop();
    }
}
