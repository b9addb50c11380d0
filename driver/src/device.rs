//! The logical device and its queues.

use crate::command::Executor;
use crate::error::Result;
use crate::handle::Owned;
use crate::log::Log;
use crate::memory::Heap;
use crate::physical::PhysicalDevice;
use crate::scheduler::{QUEUE_COUNT, Scheduler};
use crate::wj::{RobustFeatures, Runtime};
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Device {
    pub physical: Arc<PhysicalDevice>,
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
    pub fn new(physical: Arc<PhysicalDevice>, robust_features: RobustFeatures) -> Result<Self> {
        let (runtime, heap) = (Arc::new(Runtime::new(physical.log.clone())?), Arc::<Heap>::default());
        let scheduler = Scheduler::new(Executor { runtime: runtime.clone(), heap: heap.clone() }, physical.log.clone());
        let queues = std::array::from_fn(|index| Owned::new(Queue { scheduler: scheduler.clone(), index }));
        Ok(Self { physical, robust_features, runtime, heap, scheduler, queues, private_data_slots: AtomicU64::new(0) })
    }

    pub fn log(&self) -> &Arc<Log> {
        &self.physical.log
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
