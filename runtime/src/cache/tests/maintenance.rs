//! Packs, merging, pruning and clearing.

use super::*;
use crate::ErrorKind;
use tempfile::tempdir;

fn packed(cache: &Path, keep_recipes: bool) -> Vec<u8> {
    let mut pack = Vec::new();
    maintain::pack(&catalog(cache), keep_recipes, &mut pack).unwrap();
    pack
}

#[test]
fn recipes_can_be_turned_off() {
    let cache = tempdir().unwrap();
    let config = Config { cache_folder: Some(cache.path().into()), keep_recipes: false, ..Config::default() };
    assert!(Process::with(config).store([0]).has(0));
    assert_eq!(catalog(cache.path()).summary().modules, 0);
    assert_eq!(catalog(cache.path()).recipe(&(Kind::Entry, request(0).key())).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_pack_depends_on_its_entries_alone_and_serves_them() {
    let (forward, backward) = (tempdir().unwrap(), tempdir().unwrap());
    Process::new(forward.path()).store(0..50);
    Process::new(backward.path()).store((0..50).rev()).store(10..20);
    for keep_recipes in [true, false] {
        let (pack, path) = (packed(forward.path(), keep_recipes), forward.path().join("pack"));
        assert!(pack == packed(backward.path(), keep_recipes));
        write_private(&path, &pack);
        assert_eq!(Process::with(Config { packs: vec![path.clone()], ..Config::default() }).count(0..60), 50);
        assert_eq!(catalog(&path).summary().recipes, if keep_recipes { 50 } else { 0 });
    }
}

#[test]
fn merging_adds_only_what_is_missing() {
    let (cache, source) = (tempdir().unwrap(), tempdir().unwrap());
    Process::new(cache.path()).store(0..15);
    Process::new(source.path()).store(10..30);
    assert_eq!(maintain::merge(cache.path(), None, &catalog(source.path()), true), Ok(15));
    assert_eq!(maintain::merge(cache.path(), None, &catalog(source.path()), true), Ok(0));
    assert_eq!(Process::new(cache.path()).count(0..30), 30);
    assert_eq!(catalog(cache.path()).summary().recipes, 30);
}

#[test]
fn pruning_keeps_the_newest_that_fit() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..400);
    maintain::prune(cache.path(), 100 << 10).unwrap();
    assert!((80 << 10..=100 << 10).contains(&size_of_cache(cache.path())));
    let summary = catalog(cache.path()).summary();
    assert_eq!(summary.recipes, summary.entries);
    assert_eq!(Process::new(cache.path()).count(0..400), summary.entries);
    assert_eq!(Process::new(cache.path()).count(340..400), 60);

    maintain::prune(cache.path(), 0).unwrap();
    assert_eq!(size_of_cache(cache.path()), 0);
}

#[test]
fn pruning_removes_damage_and_rebuilds_a_lost_index() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..10);
    let [_, segment, index] = &files_of(cache.path())[..] else { panic!("a pair of segments and an index") };
    let bytes = fs::read(segment).unwrap();
    fs::write(segment, &bytes[..bytes.len() - 1]).unwrap();
    fs::remove_file(index).unwrap();
    assert_eq!(maintain::count_missing(cache.path(), catalog(cache.path()).entries()), Ok(9));

    maintain::prune(cache.path(), 1 << 30).unwrap();
    assert!(catalog(cache.path()).damage.is_empty());
    assert_eq!(Process::new(cache.path()).count(0..10), 9);
}

#[test]
fn pruning_loses_nothing_that_others_write_meanwhile() {
    let cache = tempdir().unwrap();
    std::thread::scope(|scope| {
        // Every entry twice, so that there is always something to rewrite.
        let writer = scope.spawn(|| Process::new(cache.path()).store((0..3000).map(|n| n / 2)).errors());
        while !writer.is_finished() {
            maintain::prune(cache.path(), 1 << 30).unwrap();
        }
    });
    assert_eq!((Process::new(cache.path()).count(0..1500), catalog(cache.path()).summary().recipes), (1500, 1500));
}

#[test]
fn a_pack_may_be_overwritten_while_it_is_in_use() {
    let (cache, other) = (tempdir().unwrap(), tempdir().unwrap());
    Process::new(cache.path()).store(0..200);
    Process::new(other.path()).store(150..160);
    let path = cache.path().join("pack");
    write_private(&path, &packed(cache.path(), true));
    let process = Process::with(Config { packs: vec![path.clone()], ..Config::default() });
    assert_eq!(process.count(0..200), 200);
    write_private(&path, &[]);
    assert_eq!(process.count(0..200), 0);
    write_private(&path, &packed(other.path(), true));
    assert_eq!(process.count(0..200), 10);
}

#[test]
fn clearing_leaves_the_bound_and_a_cache_that_works() {
    let cache = tempdir().unwrap();
    let live = Process::bounded(cache.path(), 4 << 30);
    live.store(0..10);
    maintain::clear(cache.path()).unwrap();
    assert_eq!((size_of_cache(cache.path()), maintain::bound(cache.path())), (0, 4 << 30));
    live.store([10]);
    assert_eq!(Process::new(cache.path()).count(0..11), 1);
}
