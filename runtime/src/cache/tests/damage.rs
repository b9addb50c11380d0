//! Whatever goes wrong costs at most recompiles.

use super::*;
use record::{Record, scan};
use tempfile::tempdir;

const SEGMENT_MAGIC: &[u8] = &Format::CURRENT.segment_magic();

/// Small enough that the workload below evicts, adopts and carries entries forward.
const BOUND: u64 = 24 << 10;

/// Runs `workload` with each of its I/O calls failing in turn: that one alone, and all from there on, as at a kill.
fn with_every_failure(prepare: impl Fn(&Path), workload: impl Fn(&Path), check: impl Fn(&Path)) {
    for call in 0.. {
        for end in [call + 1, usize::MAX] {
            let cache = tempdir().unwrap();
            prepare(cache.path());
            let calls = faults::failing(call..end, || workload(cache.path()));
            check(cache.path());
            if calls <= call {
                return assert!(calls > 20, "the workload made only {calls} calls");
            }
        }
    }
}

#[test]
fn any_call_may_fail_in_a_new_cache() {
    with_every_failure(
        |_| (),
        |cache| _ = Process::new(cache).store(0..3).count(0..4),
        |cache| assert_eq!(Process::new(cache).store(0..4).count(0..4), 4),
    );
}

#[test]
fn any_call_may_fail_in_a_full_cache() {
    with_every_failure(
        |cache| _ = Process::bounded(cache, BOUND).store(0..20).errors(),
        |cache| {
            let process = Process::bounded(cache, BOUND);
            process.count([3, 4, 19]);
            process.store([26]).count([26]);
        },
        |cache| {
            assert!(size_of_cache(cache) <= BOUND);
            let process = Process::bounded(cache, BOUND);
            assert!(process.has(19) && process.store([26]).has(26));
            process.count(0..20);
        },
    );
}

#[test]
fn any_call_may_fail_in_prune_and_nothing_is_lost() {
    // The second copy gives it something to rewrite.
    let prepare = |cache: &Path| _ = Process::new(cache).store(0..3).store(1..2).errors();
    with_every_failure(
        prepare,
        |cache| _ = maintain::prune(cache, 1 << 20),
        |cache| {
            // These tests tear even the write of one slot.
            assert!(Process::new(cache).count(0..3) >= 2);
            maintain::prune(cache, 1 << 20).unwrap();
            assert_eq!((Process::new(cache).count(0..3), catalog(cache).summary().recipes), (3, 3));
        },
    );
}

#[test]
fn any_call_may_fail_in_merge() {
    let source = tempdir().unwrap();
    Process::new(source.path()).store(0..2);
    let merge = |cache: &Path| {
        let mut sources = Catalog::default();
        sources.add(source.path())?;
        maintain::merge(cache, None, &sources, true)
    };
    with_every_failure(
        |_| (),
        |cache| _ = merge(cache),
        |cache| assert!(merge(cache).is_ok() && Process::new(cache).count(0..2) == 2),
    );
}

/// The file cut at, and with a bit flipped at, every `step`th byte.
fn alterations(sound: &[u8], step: usize) -> impl Iterator<Item = (bool, Vec<u8>)> {
    (0..sound.len()).step_by(step).flat_map(|at| {
        let mut flipped = sound.to_vec();
        flipped[at] ^= 1 << (at % 8);
        [(false, sound[..at].to_vec()), (true, flipped)]
    })
}

#[test]
fn every_file_may_be_cut_or_altered() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..3);
    let sound: Vec<_> = files_of(cache.path()).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    for (bytes, path) in &sound {
        let is_segment = bytes.starts_with(SEGMENT_MAGIC);
        for (flipped, altered) in alterations(bytes, if is_segment { 1 } else { 3 }) {
            files_of(cache.path()).iter().for_each(|path| fs::remove_file(path).unwrap());
            sound.iter().for_each(|(bytes, path)| write_private(path, bytes));
            write_private(path, &altered);

            let process = Process::new(cache.path());
            let found = process.count(0..3);
            assert!(!flipped || found >= 2, "one flipped bit cost more than one entry");
            if flipped && is_segment {
                assert!(!Catalog::of_own_cache(cache.path()).unwrap().damage.is_empty());
            }
            assert_eq!(process.store(0..3).count(0..3), 3);
        }
    }
}

#[test]
fn a_pack_may_be_cut_or_altered() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..3);
    let (mut sound, path) = (Vec::new(), cache.path().join("pack"));
    maintain::pack(&Catalog::of_own_cache(cache.path()).unwrap(), true, &mut sound).unwrap();
    for (_, altered) in alterations(&sound, 1) {
        write_private(&path, &altered);
        Process::with(Config { packs: vec![path.clone()], ..Config::default() }).count(0..3);
        let noticed = Catalog::of_own_cache(&path).map_or(true, |pack| !pack.damage.is_empty());
        assert!(noticed);
    }
}

#[test]
fn a_scan_resumes_after_a_torn_record_but_not_inside_it() {
    let mut planted = Record::new((Kind::Entry, [6; 32]), &[&[6]]).unwrap();
    let mut host = Record::new((Kind::Module, [1; 32]), &[planted.marked([0; 8]), &[0; 50]]).unwrap();
    let mut after = Record::new((Kind::Module, [2; 32]), &[&[2]]).unwrap();
    let (marker, torn) = (*b"secret!!", host.bytes().len() - 9);
    let segment = [SEGMENT_MAGIC, &marker[..], &host.marked(marker)[..torn], after.marked(marker)].concat();
    let names: Vec<_> = scan(&segment).map(|(_, record)| record.map(|record| record.name())).collect();
    assert_eq!(names, [None, Some((Kind::Module, [2; 32]))]);
}
