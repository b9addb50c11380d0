//! Dispatch, with a Rust function in place of a shader: the mapped code is only a jump to it.
#![cfg(target_arch = "x86_64")]

use super::executable::Entry;
use super::*;
use crate::{ErrorKind, Target};
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::thread::{self, ThreadId};
use std::time::Duration;
use wavejit_compiler::host::LINKED_ENTRY;

const WORKSPACE_BYTES: u32 = 100_032;

fn binary_calling(entry: Entry, target: Target) -> Binary {
    // nop ...; movabs rax, entry; jmp rax
    let bytes = [&[0x90; LINKED_ENTRY][..], &[0x48, 0xb8], &(entry as usize).to_le_bytes(), &[0xff, 0xe0]].concat();
    let mut metadata = crate::cache::tests::binary(1).metadata().clone();
    (metadata.target, metadata.workspace_bytes) = (target, WORKSPACE_BYTES);
    Binary::new(wavejit_compiler::Binary { bytes, metadata, statistics: Default::default() }, None, None)
}

/// What the stand-in's root pointer leads to.
#[derive(Default)]
struct Log {
    groups: Mutex<Vec<[u32; 3]>>,
    threads: Mutex<HashSet<ThreadId>>,
    delay: Duration,
}

unsafe extern "C" fn note_groups(root: *const u8, workspace: *mut u8, x: u32, y: u32, z: u32, count: u32) {
    // SAFETY: `run` passes a `Log`, and the workspace is this thread's.
    let (log, workspace) = unsafe { (&*root.cast::<Log>(), &mut *workspace.cast::<[u8; WORKSPACE_BYTES as usize]>()) };
    assert!(count > 0 && workspace.as_ptr().addr() % 64 == 0);
    (workspace[0], workspace[workspace.len() - 1]) = (x as u8, y as u8);
    log.groups.lock().unwrap().extend((x..x + count).map(|x| [z, y, x]));
    log.threads.lock().unwrap().insert(thread::current().id());
    thread::sleep(log.delay * count);
    assert_eq!((workspace[0], workspace[workspace.len() - 1]), (x as u8, y as u8));
}

/// Checks that each workgroup runs once, and returns how many threads took part.
fn run(dispatcher: &Dispatcher, binary: &Binary, grid: Grid, delay: Duration) -> usize {
    let log = Log { delay, ..Log::default() };
    // SAFETY: the code is `note_groups`.
    unsafe { dispatcher.dispatch(binary, (&raw const log).cast(), grid) }.unwrap();
    let axis = |axis: usize| grid.base[axis]..grid.base[axis] + grid.count[axis];
    let wanted = axis(2).flat_map(|z| axis(1).flat_map(move |y| axis(0).map(move |x| [z, y, x])));
    let mut groups = log.groups.into_inner().unwrap();
    groups.sort_unstable();
    assert!(groups.into_iter().eq(wanted), "{grid:?}");
    log.threads.into_inner().unwrap().len()
}

fn stand_in(threads: usize) -> (Dispatcher, Binary) {
    guest::watch_forks();
    (Dispatcher::new(Some(threads), false), binary_calling(note_groups, Target::Avx2))
}

const SLOW_GRID: Grid = Grid { base: [0; 3], count: [64, 1, 1] };
const SLOW: Duration = Duration::from_millis(3);

#[test]
fn every_workgroup_runs_once_whoever_dispatches() {
    for threads in [1, 4, MAX_STRETCHES + 3] {
        let (dispatcher, binary) = stand_in(threads);
        let callers = || {
            for step in 0..600 {
                let grid = Grid { base: [step % 3, 7, 0], count: [step % 41, 1 + step % 5, 1 + step % 3] };
                run(&dispatcher, &binary, grid, Duration::ZERO);
            }
        };
        thread::scope(|scope| drop([scope.spawn(callers), scope.spawn(callers)]));
    }
}

#[test]
fn long_work_is_shared_even_if_the_shader_was_quick_before() {
    let (dispatcher, binary) = stand_in(3);
    run(&dispatcher, &binary, SLOW_GRID, Duration::ZERO);
    binary.executable().get().unwrap().nanos_per_group.store(1, Relaxed);
    assert!((2..=3).contains(&run(&dispatcher, &binary, SLOW_GRID, SLOW)));
    let (alone, binary) = stand_in(1);
    assert_eq!(run(&alone, &binary, SLOW_GRID, SLOW / 10), 1);
}

#[test]
fn a_workgroup_may_wait_for_the_one_before_it() {
    unsafe extern "C" fn take_turns(root: *const u8, _: *mut u8, x: u32, _: u32, _: u32, count: u32) {
        // SAFETY: the test passes its counter.
        let ended = unsafe { &*root.cast::<AtomicU32>() };
        while ended.load(Relaxed) != x {
            thread::yield_now();
        }
        thread::sleep(SLOW / 10);
        ended.store(x + count, Relaxed);
    }
    let (dispatcher, binary, ended) = (stand_in(4).0, binary_calling(take_turns, Target::Avx2), AtomicU32::new(0));
    // SAFETY: the code is `take_turns`.
    unsafe { dispatcher.dispatch(&binary, (&raw const ended).cast(), SLOW_GRID) }.unwrap();
    assert_eq!(ended.into_inner(), SLOW_GRID.count[0]);
}

#[test]
fn a_forked_child_gets_helpers_of_its_own() {
    let (dispatcher, binary) = stand_in(2);
    run(&dispatcher, &binary, SLOW_GRID, SLOW);
    assert!(guest::succeeds_in_a_fork(|| run(&dispatcher, &binary, SLOW_GRID, SLOW) == 2));
}

#[test]
fn an_overrun_of_the_workspace_faults() {
    unsafe extern "C" fn touch(root: *const u8, workspace: *mut u8, _: u32, _: u32, _: u32, _: u32) {
        // SAFETY: none past the end, which is why it runs in a child.
        unsafe { workspace.add(root.addr()).write_volatile(1) }
    }
    let (dispatcher, binary) = (stand_in(1).0, binary_calling(touch, Target::Avx2));
    let survives = |offset: u32| {
        let root = std::ptr::without_provenance(offset as usize);
        // SAFETY: as above. The limit keeps the fault from leaving a core file.
        guest::succeeds_in_a_fork(|| unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            dispatcher.dispatch(&binary, root, SLOW_GRID).is_ok()
        })
    };
    assert!(survives(WORKSPACE_BYTES - 1) && !survives(WORKSPACE_BYTES));
}

#[test]
fn code_that_cannot_run_here_is_refused() {
    let dispatcher = stand_in(1).0;
    for target in Target::KINDS.into_iter().filter(|&target| !can_run(target)) {
        // SAFETY: nothing runs.
        let error = unsafe { dispatcher.dispatch(&binary_calling(note_groups, target), std::ptr::null(), SLOW_GRID) };
        let error = error.unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains(target.name()));
    }
}

#[test]
fn ids_that_overflow_are_refused() {
    assert!(Grid { base: [u32::MAX, 0, 0], count: [1; 3] }.groups().is_err());
    assert!(Grid { base: [0; 3], count: [u32::MAX; 3] }.groups().is_err());
}

#[test]
fn the_perf_map_names_the_code_on_request() {
    let (binary, path) = (stand_in(1).1, format!("/tmp/perf-{}.map", std::process::id()));
    run(&Dispatcher::new(Some(1), true), &binary, SLOW_GRID, Duration::ZERO);
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let address = binary.executable().get().unwrap().entry() as usize - LINKED_ENTRY;
    assert!(map.lines().any(|line| line.starts_with(&format!("{address:x} ")) && line.contains(" wavejit:main:")));
}
