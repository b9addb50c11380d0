//! Many processes, one cache.

use super::*;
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
    assert!((5..20).contains(&files_of(cache.path()).len()));
    assert_eq!(live.store([100]).count(0..101), 101);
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
fn a_cache_that_cannot_be_written_still_gives_hits() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store([0]);
    let process = Process::new(cache.path());
    // Permissions do not bind root, so the third call fails instead: opening the index for writing.
    faults::failing_with(io::ErrorKind::ReadOnlyFilesystem, 2..3, || assert!(process.has(0)));
    assert!(!process.store([1]).has(1));
    assert_eq!(process.errors(), 1);
}

#[test]
fn a_passing_shortage_costs_the_cache_only_while_it_lasts() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store([0]);
    for call in 0..6 {
        let process = Process::new(cache.path());
        faults::failing(call..usize::MAX, || assert!(!process.has(0)));
        assert!(process.has(0) && process.store([1 + call as u32]).has(1 + call as u32));
    }
}

#[test]
fn a_forked_child_keeps_files_that_it_opens_in_place_of_ours() {
    use std::os::fd::AsRawFd;
    let (cache, work) = (tempdir().unwrap(), tempdir().unwrap());
    crate::guest::watch_forks();
    let process = Process::new(cache.path());
    assert!(process.store([0]).has(0));
    assert!(crate::guest::succeeds_in_a_fork(|| {
        let own = fs::File::create(work.path().join("log")).unwrap();
        let is_ours =
            |number: &i32| fs::read_link(format!("/proc/self/fd/{number}")).is_ok_and(|path| path.starts_with(&cache));
        let numbers: Vec<i32> = (3..1024).filter(is_ours).collect();
        // SAFETY: this child has one thread, and gives up the descriptors as a daemon would.
        numbers.iter().for_each(|&number| _ = unsafe { libc::dup2(own.as_raw_fd(), number) });
        let works = process.store([1]).count(0..2) == 2;
        let is_kept =
            |number: &i32| fs::read_link(format!("/proc/self/fd/{number}")).is_ok_and(|path| path.ends_with("log"));
        works && !numbers.is_empty() && numbers.iter().all(is_kept) && own.metadata().unwrap().len() == 0
    }));
}
