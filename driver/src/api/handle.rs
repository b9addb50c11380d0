//! Vulkan handles. Each is the address of a boxed object behind a common header.

use super::arguments::write_all;
use crate::error::{Error, Result};
use crate::fallible;
use ash::vk;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::iter;
use std::sync::atomic::AtomicUsize;

/// What the loader expects to find before it stores its dispatch table in an object.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

#[repr(C)]
pub struct Header {
    loader: AtomicUsize,
    /// Values of `vkSetPrivateData`, by slot id.
    pub private_data: Mutex<Vec<(u64, u64)>>,
}

#[repr(C)]
struct Boxed<T> {
    header: Header,
    object: T,
}

pub trait Handle: vk::Handle + Copy {
    type Object: Send + Sync;

    fn create(object: Self::Object) -> Self {
        let header = Header { loader: AtomicUsize::new(LOADER_MAGIC), private_data: Mutex::default() };
        Self::from_raw(Box::into_raw(Box::new(Boxed { header, object })) as u64)
    }

    /// # Safety
    /// The handle is null, or came from `create` and is not destroyed during `'a`.
    unsafe fn get_optional<'a>(self) -> Option<&'a Self::Object> {
        // SAFETY: the caller's promise.
        unsafe { (self.as_raw() as *const Boxed<Self::Object>).as_ref() }.map(|boxed| &boxed.object)
    }

    /// # Safety
    /// As for `get_optional`. A null handle unwinds to the entry point, which reports it.
    unsafe fn get<'a>(self) -> &'a Self::Object {
        // SAFETY: the caller's promise.
        unsafe { self.get_optional() }.unwrap_or_else(|| Error::misuse("the application passed a null handle").throw())
    }

    /// # Safety
    /// The handle is null, or came from `create` and is never used again.
    unsafe fn destroy(self) {
        if !self.is_null() {
            // SAFETY: the caller's promise.
            drop(unsafe { Box::from_raw(self.as_raw() as *mut Boxed<Self::Object>) });
        }
    }
}

/// # Safety
/// `handle` came from `Handle::create`, for any type, and is not destroyed during `'a`.
pub unsafe fn header<'a>(handle: u64) -> &'a Header {
    // SAFETY: every boxed object starts with its header.
    unsafe { &*(handle as *const Header) }
}

/// A handle that dies with its parent object.
pub struct Owned<H: Handle>(H);

impl<H: Handle> Owned<H> {
    pub fn new(object: H::Object) -> Self {
        Self(H::create(object))
    }

    pub fn handle(&self) -> H {
        self.0
    }

    pub fn object(&self) -> &H::Object {
        // SAFETY: the object lives as long as `self`.
        unsafe { self.0.get() }
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle came from `create`, and Vulkan ends a child's life with its parent's.
        unsafe { self.0.destroy() }
    }
}

/// The live children of a command pool or a descriptor pool.
pub struct Pool<H: Handle> {
    capacity: usize,
    children: Mutex<HashMap<u64, Owned<H>>>,
}

impl<H: Handle> Pool<H> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, children: Mutex::default() }
    }

    /// Makes `count` children and writes their handles, or makes none and writes nulls.
    ///
    /// # Safety
    /// `out` has room for `count` handles.
    pub unsafe fn allocate(
        &self,
        count: u32,
        out: *mut H,
        mut make: impl FnMut(usize) -> Result<H::Object>,
    ) -> Result<()> {
        let count = count as usize;
        write_all(out, iter::repeat_n(H::from_raw(0), count));
        let (mut children, mut made) = (self.children.lock(), Vec::new());
        if count > self.capacity - children.len() {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY.into());
        }
        (0..count).try_for_each(|index| fallible::push(&mut made, Owned::<H>::new(make(index)?)))?;
        children.try_reserve(count)?;
        write_all(out, made.iter().map(Owned::handle));
        children.extend(made.into_iter().map(|child| (child.0.as_raw(), child)));
        Ok(())
    }

    pub fn free(&self, handles: &[H]) {
        let mut children = self.children.lock();
        for handle in handles {
            children.remove(&handle.as_raw());
        }
    }

    pub fn free_all(&self) {
        self.children.lock().clear();
    }

    pub fn for_each(&self, visit: impl FnMut(&H::Object)) {
        self.children.lock().values().map(Owned::object).for_each(visit);
    }
}

/// Says which object each kind of handle names. It is behind an `Arc` where commands or other objects may outlive the handle.
macro_rules! handles {
    ($($handle:ident => $object:ty),* $(,)?) => {
        $(impl $crate::api::handle::Handle for ash::vk::$handle {
            type Object = $object;
        })*
    };
}
pub(super) use handles;
