//! Every I/O call of the disk cache and the packs.

pub mod faults;
mod file;
mod folder;

pub use file::{File, Writers};
#[cfg(test)]
pub use folder::folder_name;
pub use folder::{Access, Folder, Listed, parse_folder_name};

use std::io;

fn call<T, E: Into<io::Error>>(operation: impl FnOnce() -> Result<T, E>) -> io::Result<T> {
    faults::inject()?;
    operation().map_err(Into::into)
}

/// Any process may evict a file at any moment.
pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
