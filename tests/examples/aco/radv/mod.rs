//! An installed RADV, which compiles pipelines and writes descriptors, and runs nothing.
//!
//! Its objects live until the process ends.

mod binaries;
mod compile;
mod descriptors;

use ash::{Device, Entry, Instance, ext, vk};
use wavejit_sim::Chip;

use crate::Result;

pub use descriptors::Set;

/// What RADV calls each chip. Without a GPU it compiles for RDNA3.5 as for RDNA3, so those chips are left out.
const FAMILIES: [(&str, &str); 4] =
    [("NAVI31", "gfx1100"), ("NAVI32", "gfx1101"), ("NAVI33", "gfx1102"), ("PHOENIX", "gfx1103")];

pub struct Radv {
    pub chip: Chip,
    _entry: Entry,
    instance: Instance,
    device: Device,
    descriptors: ext::descriptor_buffer::Device,
}

impl Radv {
    /// `None` without RADV 25.0 and an RDNA3 chip, be it a real one or one that `RADV_FORCE_FAMILY=navi31` pretends.
    pub fn open() -> Result<Option<Self>> {
        // SAFETY: this loads the system's Vulkan loader.
        let Ok(entry) = (unsafe { Entry::load() }) else { return Ok(None) };
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the structures are valid.
        let Ok(instance) = (unsafe { entry.create_instance(&info, None) }) else { return Ok(None) };
        // SAFETY: so is the instance.
        let devices = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        let Some((physical, chip)) = devices.into_iter().find_map(|device| Some((device, chip_of(&instance, device)?)))
        else {
            return Ok(None);
        };

        let extensions = [
            binaries::EXTENSION,
            ash::khr::maintenance5::NAME,
            ash::khr::fragment_shader_barycentric::NAME,
            ash::khr::cooperative_matrix::NAME,
            ash::khr::shader_clock::NAME,
            ext::descriptor_buffer::NAME,
            ext::shader_stencil_export::NAME,
        ]
        .map(|name| name.as_ptr());
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().enabled_extension_names(&extensions).queue_create_infos(&queues);
        // SAFETY: the structures are valid. RADV compiles for all its features, whichever are enabled.
        let device = unsafe { instance.create_device(physical, &info, None) }?;
        let descriptors = ext::descriptor_buffer::Device::new(&instance, &device);
        Ok(Some(Self { chip, _entry: entry, instance, device, descriptors }))
    }
}

fn chip_of(instance: &Instance, physical: vk::PhysicalDevice) -> Option<Chip> {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the device is the instance's.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    let vk::PhysicalDeviceProperties { driver_version, .. } = properties.properties;
    let name = properties.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().to_uppercase();
    let version = (vk::api_version_major(driver_version), vk::api_version_minor(driver_version));
    let (_, chip) = FAMILIES.into_iter().find(|(family, _)| name.contains(family))?;
    Chip::named(chip).filter(|_| driver.driver_id == vk::DriverId::MESA_RADV && version == (25, 0))
}
