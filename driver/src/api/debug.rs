//! Debug messengers. The loader deals with names, labels and the application's own messages.

use super::arguments::Allocator;
use super::guard::status;
use super::handle::{Handle, handles};
use crate::log::Listener;
use ash::vk::{self, DebugUtilsMessageTypeFlagsEXT as Kind};
use std::ffi::{CString, c_void};
use std::sync::Arc;

handles! {
    DebugUtilsMessengerEXT => Arc<Listener>,
}

pub unsafe extern "system" fn create_messenger(
    instance: vk::Instance,
    info: *const vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    _: Allocator<'_>,
    out: *mut vk::DebugUtilsMessengerEXT,
) -> vk::Result {
    let (log, info) = (&instance.get().log, &*info);
    status(log, || {
        let callback = info.pfn_user_callback.filter(|_| info.message_type.contains(Kind::GENERAL));
        let (severities, user_data) = (info.message_severity, info.p_user_data as usize);
        let listener: Arc<Listener> = Arc::new(move |severity, message| {
            let Some(callback) = callback.filter(|_| severities.contains(severity)) else { return };
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"wavejit").message(&message);
            callback(severity, Kind::GENERAL, &data, user_data as *mut c_void);
        });
        log.subscribe(&listener);
        out.write(Handle::create(listener));
        Ok(())
    })
}

pub unsafe extern "system" fn destroy_messenger(
    _: vk::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    _: Allocator<'_>,
) {
    messenger.destroy();
}
