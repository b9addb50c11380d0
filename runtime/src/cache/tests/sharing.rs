//! Many processes, one cache.

use super::*;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Mutex;
use tempfile::tempdir;

#[test]
fn a_record_is_found_as_soon_as_it_is_appended() {
    let cache = tempdir().unwrap();
    let (writer, reader) = (Process::new(cache.path()), Process::new(cache.path()));
    // Enough for the index to grow by several levels under the reader.
    for n in 0..3000 {
        assert!(!reader.has(n));
        writer.store([n]);
        assert!(reader.has(n));
    }
    assert_eq!(Process::new(cache.path()).count(0..3000), 3000);
    assert_eq!(writer.errors() + reader.errors(), 0);
}

#[test]
fn writers_that_race_lose_nothing() {
    let cache = tempdir().unwrap();
    std::thread::scope(|scope| {
        for first in 0..8 {
            let cache = cache.path();
            scope.spawn(move || Process::new(cache).store((first..1600).step_by(8)).errors());
        }
    });
    assert_eq!(Process::new(cache.path()).count(0..1600), 1600);
}

#[test]
fn later_processes_take_over_abandoned_segments_but_not_live_ones() {
    let cache = tempdir().unwrap();
    let live = Process::new(cache.path());
    live.store([0]);
    for n in 1..100 {
        Process::new(cache.path()).store([n]);
    }
    // Another test's child may hold a copy of a lock between its fork and its exec.
    assert!((3..10).contains(&files_of(cache.path()).len()));
    assert_eq!(live.store([100]).count(0..101), 101);
}

#[test]
fn eviction_keeps_the_bound_the_newest_and_the_hot() {
    const BOUND: u64 = 256 << 10;
    let cache = tempdir().unwrap();
    for n in 0..1500 {
        let process = Process::bounded(cache.path(), BOUND);
        process.store([n]);
        assert!(n % 10 != 0 || process.has(0), "the hot entry was evicted before {n}");
        assert!(size_of_cache(cache.path()) <= BOUND);
    }
    let process = Process::bounded(cache.path(), BOUND);
    assert_eq!((process.count(2..1000), process.count(1420..1500)), (0, 80));
    assert!(size_of_cache(cache.path()) > BOUND / 2);
    catalog::Catalog::of_own_cache(cache.path()).unwrap().recipe(&request(0).key()).unwrap();
}

#[test]
fn a_lower_bound_shrinks_the_cache_and_its_index() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..2000);
    assert!(Process::bounded(cache.path(), 64 << 10).store([2000]).has(2000));
    assert!(size_of_cache(cache.path()) <= 64 << 10);
}

#[test]
fn a_cache_that_is_deleted_under_a_process_comes_back() {
    let parent = tempdir().unwrap();
    let cache = parent.path().join("cache");
    let process = Process::new(&cache);
    process.store([0]);
    fs::remove_dir_all(&cache).unwrap();
    process.store([1]);
    assert!(Process::new(&cache).has(1));
}

#[test]
fn a_world_writable_parent_is_fine() {
    let cache = tempdir().unwrap();
    fs::set_permissions(cache.path(), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(Process::new(cache.path()).store([0]).has(0));
    assert_eq!(files::Folder::private_path(cache.path()).metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_folder_that_others_can_write_is_not_used_and_the_log_says_so() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store([0]);
    fs::set_permissions(files::Folder::private_path(cache.path()), fs::Permissions::from_mode(0o770)).unwrap();
    let (size, log) = (size_of_cache(cache.path()), Arc::new(Mutex::new(Vec::new())));
    let heard = log.clone();
    let logger: Logger = Box::new(move |message| heard.lock().unwrap().push(message.to_owned()));
    let process =
        Process::with(Config { cache_folder: Some(cache.path().into()), logger: Some(logger), ..Config::default() });
    assert_eq!(process.store([1]).count(0..2), 0);
    assert_eq!(size_of_cache(cache.path()), size);
    assert!(matches!(&log.lock().unwrap()[..], [message] if message.contains("other users can write")));
}

#[test]
fn a_link_in_place_of_the_folder_is_not_followed() {
    let (cache, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    symlink(elsewhere.path(), files::Folder::private_path(cache.path())).unwrap();
    assert!(!Process::new(cache.path()).store([0]).has(0));
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[test]
fn a_cache_that_cannot_be_written_still_gives_hits() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store([0]);
    let process = Process::new(cache.path());
    // Permissions do not bind root, so the third call fails instead: opening the index for writing.
    faults::failing(2..3, || assert!(process.has(0)));
    assert!(!process.store([1]).has(1));
    assert_eq!(process.errors(), 1);
}
