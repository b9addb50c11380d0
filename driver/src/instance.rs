//! The instance, and the environment variables that the driver reads.

use crate::error::Result;
use crate::handle::Owned;
use crate::log::Log;
use crate::physical::PhysicalDevice;
use crate::wj::Target;
use ash::vk;
use std::env;
use std::sync::Arc;

pub struct Instance {
    pub log: Arc<Log>,
    /// An error waits here until devices are listed, by when a debug messenger can hear it.
    device: Result<Owned<vk::PhysicalDevice>>,
}

impl Instance {
    pub fn from_environment() -> Self {
        let log = Arc::new(Log::new(logs_to_stderr()));
        let name = env::var_os("WAVEJIT_TARGET").filter(|name| !name.is_empty()).unwrap_or_else(|| "host".into());
        let device = Target::named(&name.to_string_lossy())
            .map(|target| Owned::new(Arc::new(PhysicalDevice::new(target, claims_graphics(), log.clone()))));
        Self { log, device }
    }

    /// Finding none is not an error, which would hide other drivers' devices from some loaders.
    pub fn physical_device(&self) -> Option<vk::PhysicalDevice> {
        self.device.as_ref().inspect_err(|error| self.log.report(error)).ok().map(Owned::handle)
    }
}

pub fn claims_graphics() -> bool {
    is_on("WAVEJIT_CLAIM_GRAPHICS")
}

pub fn logs_to_stderr() -> bool {
    is_on("WAVEJIT_LOG")
}

pub fn allows_poison() -> bool {
    is_on("WAVEJIT_ALLOW_POISON")
}

fn is_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
