//! The size bound, and what stays within it.

use super::*;
use tempfile::tempdir;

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
    // Only what shares a segment with the hot entry may be left of the old.
    assert!(process.count(2..1000) < 10 && process.count(1420..1500) == 80);
    assert!(size_of_cache(cache.path()) > BOUND / 2);
    catalog(cache.path()).recipe(&(Kind::Entry, request(0).key())).unwrap();
}

#[test]
fn a_lower_bound_shrinks_the_cache_and_its_index() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..2000);
    assert!(Process::bounded(cache.path(), 64 << 10).store([2000]).has(2000));
    assert!(size_of_cache(cache.path()) <= 64 << 10);
}

/// What these entries take where nothing is evicted.
fn size_of(entries: impl IntoIterator<Item = u32>) -> u64 {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(entries);
    size_of_cache(cache.path())
}

#[test]
fn hits_evict_nothing() {
    let (cache, bound) = (tempdir().unwrap(), size_of(0..1000) * 100 / 85);
    Process::bounded(cache.path(), bound).store(0..1000);
    for _ in 0..3 {
        assert_eq!(Process::bounded(cache.path(), bound).count(0..1000), 1000);
    }
}

#[test]
fn a_working_set_stays_with_its_recipes_however_it_is_spread() {
    let bound = size_of(0..1000) * 100 / 85;
    let dense: Vec<u32> = (0..700).collect();
    let scattered = (0..1000).filter(|n| n % 4 < 2).collect();
    for working_set in [dense, scattered] {
        let cache = tempdir().unwrap();
        Process::bounded(cache.path(), bound).store(0..1000);
        for run in 10..30 {
            let process = Process::bounded(cache.path(), bound);
            assert_eq!(process.count(working_set.iter().copied()), working_set.len(), "in run {run}");
            process.store(run * 100..run * 100 + 100);
            assert!(size_of_cache(cache.path()) <= bound);
        }
        let catalog = catalog(cache.path());
        assert!(working_set.iter().all(|&n| catalog.recipe(&(Kind::Entry, request(n).key())).is_ok()));
    }
}

#[test]
fn the_bound_belongs_to_the_folder() {
    let cache = tempdir().unwrap();
    Process::bounded(cache.path(), 64 << 10).store([0]);
    Process::new(cache.path()).store(1..500);
    assert!(size_of_cache(cache.path()) <= 64 << 10);

    assert!(Process::bounded(cache.path(), 4 << 30).has(499));
    Process::new(cache.path()).store([500]);
    // A bound that holds nothing changes nothing.
    Process::bounded(cache.path(), 0).store([501]);
    assert_eq!(maintain::bound(cache.path()), 4 << 30);
}

#[test]
fn a_full_cache_in_use_is_replaced_by_its_refill() {
    let (cache, bound) = (tempdir().unwrap(), size_of(0..600) * 100 / 85);
    // Short runs leave pairs with room, and hits leave marks.
    (0..30).for_each(|run| _ = Process::bounded(cache.path(), bound).store(run * 20..run * 20 + 20).errors());
    assert_eq!(Process::new(cache.path()).count(0..600), 600);
    let mut catalog = catalog(cache.path());
    maintain::prepare_to_warm(cache.path(), None, &mut catalog).unwrap();
    let (process, mut refilled) = (Process::new(cache.path()), Vec::new());
    for entry in catalog.entries() {
        // A pass that is off changes every key, as an upgrade does.
        let mut request = catalog.recipe(&entry).unwrap();
        request.options.disabled = "hoist".parse().unwrap();
        process.0.store(&request.key(), &request, &binary(request.specialization[0].bits as u32));
        refilled.push((Kind::Entry, request.key()));
    }
    let catalog = super::catalog(cache.path());
    assert_eq!(refilled.iter().filter(|entry| catalog.recipe(entry).is_ok()).count(), 600);
}
