//! These put made-up binaries in the caches, so that a wrong one is known at sight.

mod bound;
mod damage;
mod formats;
mod maintenance;
mod sharing;
mod soak;
mod trust;

use super::files::{faults, folder_name};
use super::format::Format;
use super::format::record::{self, Kind};
use super::maintain::catalog::Catalog;
use super::*;
use crate::{Metadata, Module, SpecValue, Target};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Entries `n` and `n + 1` share a module when `n` is even.
fn request(n: u32) -> Request {
    let mut request = Request::new(Module::new(noise(n / 2, 200 + n / 2 % 7 * 40)), Target::Gfx1100);
    request.specialization.push(SpecValue { id: 0, bits: n.into() });
    request
}

fn noise(seed: u32, bytes: u32) -> Vec<u8> {
    let mut noise = vec![0; bytes as usize];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut noise);
    noise
}

pub fn binary(n: u32) -> Binary {
    binary_for(Target::Gfx1100, n)
}

fn binary_for(target: Target, n: u32) -> Binary {
    let bytes = noise(!n, 64 + n % 13 * 50);
    let mut metadata = Metadata::new(target);
    (metadata.entry, metadata.code_bytes, metadata.workgroup_size) = ("main".into(), bytes.len() as u32, [n, 1, 1]);
    Binary::new(wavejit_compiler::Binary { bytes, metadata, statistics: Default::default() }, None, None)
}

/// Stands for one process: it has descriptors and locks of its own, and no memory cache.
struct Process(Caches);

impl Process {
    fn new(folder: &Path) -> Self {
        Self::bounded(folder, 1 << 30)
    }

    fn bounded(folder: &Path, disk_cache_bytes: u64) -> Self {
        Self::with(Config { cache_folder: Some(folder.into()), disk_cache_bytes, ..Config::default() })
    }

    fn with(config: Config) -> Self {
        Self(Caches::new(Config { memory_cache_bytes: 0, ..config }, Arc::default()))
    }

    fn store(&self, entries: impl IntoIterator<Item = u32>) -> &Self {
        entries.into_iter().for_each(|n| self.0.store(&request(n).key(), &request(n), &binary(n)));
        self
    }

    /// Fails the test if the binary is there but wrong.
    fn has(&self, n: u32) -> bool {
        self.0.find(&request(n).key(), &request(n)).inspect(|found| assert_eq!(*found, binary(n))).is_some()
    }

    fn count(&self, entries: impl IntoIterator<Item = u32>) -> usize {
        entries.into_iter().filter(|&n| self.has(n)).count()
    }

    fn errors(&self) -> u64 {
        self.0.tally.read().disk_errors
    }
}

fn own_folder(cache: &Path) -> PathBuf {
    cache.join(folder_name(Format::CURRENT))
}

/// Whatever the umask is.
fn write_private(path: &Path, bytes: &[u8]) {
    fs::write(path, bytes).unwrap();
    set_mode(path, 0o600);
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn catalog(cache: &Path) -> Catalog {
    Catalog::of_own_cache(cache).unwrap()
}

/// The segments, oldest first, and then the index.
fn files_of(cache: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(own_folder(cache)).into_iter().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| !path.to_string_lossy().contains("bound-"));
    files.sort();
    files
}

fn size_of_cache(cache: &Path) -> u64 {
    files_of(cache).iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
}

#[test]
fn the_memory_cache_keeps_its_bound_and_what_is_used() {
    let caches = Caches::new(Config { memory_cache_bytes: 32 << 10, ..Config::default() }, Arc::default());
    for n in 0..500 {
        caches.store(&request(n).key(), &request(n), &binary(n));
        assert_eq!(caches.find_in_memory(&request(0).key()), Some(binary(0)));
    }
    let kept: usize =
        (0..500).rev().filter_map(|n| caches.find_in_memory(&request(n).key())).map(|b| b.bytes().len()).sum();
    assert!((3 << 10..32 << 10).contains(&kept), "{kept}");
}

#[test]
fn the_memory_cache_counts_the_pages_of_code_that_can_run() {
    let Ok(host) = crate::find_target("host") else { return };
    let caches = Caches::new(Config { memory_cache_bytes: 1 << 20, ..Config::default() }, Arc::default());
    (0..2000).for_each(|n| caches.store(&request(n).key(), &request(n), &binary_for(host, n)));
    let kept = (0..2000).filter(|&n| caches.find_in_memory(&request(n).key()).is_some()).count();
    assert!((64..256).contains(&kept), "{kept}");
}

#[test]
fn a_serialized_binary_loads_unless_it_is_altered() {
    let bytes = binary(5).serialize();
    assert_eq!(Binary::deserialize(&bytes), Ok(binary(5)));
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        assert_eq!(Binary::deserialize(&altered).unwrap_err().kind(), crate::ErrorKind::BadData);
        assert_eq!(Binary::deserialize(&bytes[..at]).unwrap_err().kind(), crate::ErrorKind::BadData);
    }
}

#[test]
fn a_binary_of_another_compiler_does_not_load() {
    let mut bytes = binary(5).serialize();
    bytes.truncate(bytes.len() - 32);
    bytes[8] ^= 1;
    bytes.extend(blake3::hash(&bytes).as_bytes());
    assert!(Binary::deserialize(&bytes).unwrap_err().to_string().contains("another version"));
}
