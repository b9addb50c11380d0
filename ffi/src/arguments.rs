//! Checked access to what C passes.
//!
//! Every function here trusts the header's contract and no more: a pointer is null or valid for its type, and a
//! size-tagged struct is as long as it says.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};
use wavejit_runtime::guest::memory;
use wavejit_runtime::{Error, ErrorKind, Result};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

fn null(name: &str) -> Error {
    invalid(format!("`{name}` is null"))
}

pub unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the header's contract.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the header's contract.
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

pub unsafe fn items<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("`{name}` cannot have {count} items")))
        }
        // SAFETY: the header's contract.
        _ => Ok(unsafe { slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn items_mut<'a, T>(pointer: *mut T, count: usize, name: &str) -> Result<&'a mut [T]> {
    // SAFETY: the header's contract, and `items` has checked the pointer and the count.
    unsafe {
        Ok(if items(pointer, count, name)?.is_empty() { &mut [] } else { slice::from_raw_parts_mut(pointer, count) })
    }
}

pub unsafe fn c_string<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the header's contract.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

/// Copies `values` out, to memory of any alignment.
pub unsafe fn write<T: Copy, U>(pointer: *mut U, values: &[T], name: &str) -> Result<()> {
    if !values.is_empty() {
        let pointer = ptr::NonNull::new(pointer).ok_or_else(|| null(name))?;
        // SAFETY: the header's contract.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast::<u8>(), pointer.as_ptr().cast(), size_of_val(values)) };
    }
    Ok(())
}

/// Gives C a new handle, or null if `make` fails.
pub unsafe fn hand_out<T>(out: *mut *mut T, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: the header's contract.
    unsafe { write(out, &[ptr::null_mut::<T>()], name) }?;
    memory::ensure(0)?;
    let handle = Box::into_raw(Box::new(make()?));
    // SAFETY: likewise.
    unsafe { write(out, &[handle], name) }
}

pub unsafe fn release<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the handle came from `hand_out`, and C releases it once.
        let handle = unsafe { Box::from_raw(handle) };
        crate::status::guard(|| {
            drop(handle);
            Ok(())
        });
    }
}

/// A struct that starts with its `struct_size`, and whose fields may all be zero.
pub trait Tagged: Copy + Default {
    /// Its size in the first header that had it.
    const FIRST_SIZE: usize;
}

/// The `struct_size` that `T` starts with, if that is enough.
unsafe fn tagged_size<T: Tagged>(pointer: *const T, name: &str) -> Result<usize> {
    // SAFETY: the header's contract.
    let size = *unsafe { borrow(pointer.cast::<usize>(), name) }?;
    if size < T::FIRST_SIZE || (size < size_of::<T>() && !size.is_multiple_of(align_of::<T>())) {
        return Err(invalid(format!("`{name}` has a struct_size of {size}, but needs {}", size_of::<T>())));
    }
    Ok(size)
}

/// Reads a size-tagged struct. What an earlier header lacks is zero. One from a later header is fine, as long as it
/// sets nothing that we do not know.
pub unsafe fn tagged<T: Tagged>(pointer: *const T, name: &str) -> Result<T> {
    /// More than any version will have: a larger size was never initialized, and must not be read.
    const MAX_SIZE: usize = 4096;
    // SAFETY: the header's contract.
    unsafe {
        let size = tagged_size(pointer, name)?;
        if size > MAX_SIZE {
            return Err(invalid(format!("`{name}` has a struct_size of {size}")));
        }
        let (known, mut value) = (size.min(size_of::<T>()), T::default());
        if items(pointer.cast::<u8>().add(known), size - known, name)?.iter().any(|&byte| byte != 0) {
            return Err(Error::new(ErrorKind::Unsupported, format!("`{name}` sets fields of a later version")));
        }
        ptr::copy_nonoverlapping(pointer.cast::<u8>(), (&raw mut value).cast(), known);
        Ok(value)
    }
}

/// Fills the fields of a size-tagged struct that both the caller's header and ours have, all but its tag.
pub unsafe fn write_tagged<T: Tagged>(pointer: *mut T, value: T, name: &str) -> Result<()> {
    // SAFETY: the header's contract.
    unsafe {
        let size = tagged_size(pointer, name)?;
        ptr::copy_nonoverlapping((&raw const value).cast::<u8>(), pointer.cast(), size.min(size_of::<T>()));
        pointer.cast::<usize>().write(size);
    }
    Ok(())
}

pub fn known_flags(flags: u32, known: u32, name: &str) -> Result<()> {
    if flags & !known == 0 { Ok(()) } else { Err(invalid(format!("`{name}` has unknown flags {:#x}", flags & !known))) }
}

/// The table's entry for one of the header's constants.
pub fn choose<T: Copy>(value: u32, table: &[T], name: &str) -> Result<T> {
    table.get(value as usize).copied().ok_or_else(|| invalid(format!("`{name}` cannot be {value}")))
}

/// As much of the text as fits before a NUL.
pub fn c_array<const N: usize>(text: &str) -> [c_char; N] {
    let end = (0..N).rev().find(|&end| text.is_char_boundary(end)).unwrap_or(0);
    let mut array = [0; N];
    for (slot, byte) in array.iter_mut().zip(text[..end].bytes()) {
        *slot = if byte == 0 { b' ' } else { byte } as c_char;
    }
    array
}

/// Declares size-tagged structs. One that has grown names the first field that was appended: `wj_x since field`.
macro_rules! size_tagged {
    ($($name:ident $(since $appended:ident)?),*) => {$(
        impl $crate::arguments::Tagged for $name {
            const FIRST_SIZE: usize = [$(std::mem::offset_of!($name, $appended),)? size_of::<Self>()][0];
        }

        /// What the header tells C to start from.
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: the fields are numbers, raw pointers and optional functions, for which zero is valid.
                Self { struct_size: size_of::<Self>(), ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}
pub(crate) use size_tagged;

#[cfg(test)]
mod tests {
    use super::Tagged;
    use crate::*;

    /// Programs that were built against a released header pass these sizes for ever.
    #[test]
    fn released_structs_keep_their_first_sizes() {
        macro_rules! check {
            ($($name:ident = $bytes:literal),*) => {$(assert_eq!($name::FIRST_SIZE, $bytes, stringify!($name));)*};
        }
        check! {
            wj_target_info = 32, wj_runtime_info = 72, wj_counters = 64, wj_arguments = 88, wj_layout = 32,
            wj_request = 72, wj_binary_info = 80, wj_statistic = 336, wj_dispatch_info = 40, wj_format_info = 24,
            wj_image = 32, wj_image_layout = 40, wj_image_view = 64, wj_sampler = 64
        }
    }
}
