//! Code is taken only from where no other user can write.

use super::*;
use std::os::unix::fs::symlink;
use std::sync::Mutex;
use tempfile::tempdir;

#[test]
fn a_world_writable_parent_is_fine() {
    let cache = tempdir().unwrap();
    set_mode(cache.path(), 0o777);
    assert!(Process::new(cache.path()).store([0]).has(0));
    assert_eq!(own_folder(cache.path()).metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_folder_that_others_can_write_is_not_used_and_the_log_says_so() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store([0]);
    set_mode(&own_folder(cache.path()), 0o770);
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
    symlink(elsewhere.path(), own_folder(cache.path())).unwrap();
    assert!(!Process::new(cache.path()).store([0]).has(0));
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[test]
fn a_segment_that_others_can_write_is_not_run_packed_or_kept() {
    let cache = tempdir().unwrap();
    Process::new(cache.path()).store(0..2);
    let [_, entries, _] = &files_of(cache.path())[..] else { panic!("a pair of segments and an index") };
    set_mode(entries, 0o666);
    assert!(!Process::new(cache.path()).has(0));
    assert!(maintain::pack(&catalog(cache.path()), true, &mut Vec::new()).is_err());
    assert!(maintain::merge(tempdir().unwrap().path(), None, &catalog(cache.path()), true).is_err());
    assert!(Process::new(cache.path()).store([0]).has(0));
    maintain::prune(cache.path(), 1 << 20).unwrap();
    assert!(!entries.exists() && Process::new(cache.path()).count(0..2) == 1);
}

#[test]
fn a_pack_that_others_can_write_is_not_run() {
    let (cache, mut pack) = (tempdir().unwrap(), Vec::new());
    Process::new(cache.path()).store([0]);
    maintain::pack(&catalog(cache.path()), true, &mut pack).unwrap();
    let path = cache.path().join("pack");
    write_private(&path, &pack);
    for (mode, is_used) in [(0o644, true), (0o664, false), (0o646, false)] {
        set_mode(&path, mode);
        assert_eq!(Process::with(Config { packs: vec![path.clone()], ..Config::default() }).has(0), is_used);
    }
}

#[test]
fn missing_parents_are_made_private() {
    let home = tempdir().unwrap();
    Process::new(&home.path().join(".cache/wavejit")).store([0]);
    assert_eq!(home.path().join(".cache").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
