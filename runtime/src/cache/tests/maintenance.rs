//! Recipes, packs, merging and pruning.

use super::*;
use crate::cache::catalog::Catalog;
use crate::layout::{Arguments, Binding, BindingKind, InlineDword, Memory, Place, SetAddress};
use crate::{ErrorKind, Layout};
use tempfile::tempdir;

fn catalog(cache: &Path) -> Catalog {
    Catalog::of_own_cache(cache).unwrap()
}

fn packed(cache: &Path, keep_recipes: bool) -> Vec<u8> {
    let mut pack = Vec::new();
    maintain::pack(&catalog(cache), keep_recipes, &mut pack).unwrap();
    pack
}

/// A request that uses every field of a recipe.
fn elaborate_request() -> Request {
    let memory = Memory { sgpr: 2, narrow: true, offset: 16 };
    let arguments = Arguments {
        user_sgprs: 9,
        address_high: 0xffff_8000,
        sets: vec![None, Some(SetAddress { place: Place::Sgpr(3), narrow: true })],
        push_constants: Some(memory),
        inline_push_constants: vec![InlineDword { dword: 1, sgpr: 5 }],
        dynamic_descriptors: None,
        group_counts: Some(Place::Memory(memory)),
        ..Arguments::default()
    };
    let kind = BindingKind::DynamicBuffer;
    let bindings = vec![Binding { set: 1, binding: 2, kind, count: 3, offset: 4, stride: 16, sampler_offset: 6 }];
    let mut request = request(7);
    request.entry = Some("größe".into());
    request.layout = Some(Layout { bindings, arguments: Some(arguments) });
    request.options.subgroup.required_size = Some(32);
    request.options.robustness.images = true;
    request.options.disabled = "unswitch,hoist".parse().unwrap();
    request.options.registers.vector = Some(24);
    request
}

fn assert_same(found: &Request, wanted: &Request) {
    let parts = |request: &Request| format!("{:?}", request.borrowed().unwrap());
    assert_eq!(parts(found), parts(wanted));
}

/// The first release wrote the samples. They must never be written again.
#[test]
fn the_stored_sample_of_format_1_opens() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples");
    for name in ["format-1", "format-1.pack"] {
        let mut sample = Catalog::default();
        sample.add(&samples.join(name)).unwrap();
        assert!(sample.damage.is_empty());
        assert_same(&sample.recipe(&[1; 32]).unwrap(), &elaborate_request());
        assert_same(&sample.recipe(&[2; 32]).unwrap(), &request(6));
    }

    let cache = tempdir().unwrap();
    maintain::create(cache.path()).unwrap();
    for file in fs::read_dir(samples.join("format-1/v1-0")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), files::Folder::private_path(cache.path()).join(file.file_name())).unwrap();
    }
    assert_eq!(catalog(cache.path()).summary().entries, 2);
    assert_eq!(maintain::count_missing(cache.path(), catalog(cache.path()).entry_keys()), Ok(0));
}

#[test]
fn recipes_give_back_their_requests_and_share_modules() {
    let cache = tempdir().unwrap();
    let elaborate = elaborate_request();
    Process::new(cache.path()).store(0..4).0.store(&elaborate.key(), &elaborate, &binary(9));
    Process::new(cache.path()).store([6]);
    let catalog = catalog(cache.path());
    assert_same(&catalog.recipe(&elaborate.key()).unwrap(), &elaborate);
    let summary = catalog.summary();
    assert_eq!((summary.entries, summary.recipes, summary.modules, summary.current["gfx1100"]), (6, 6, 3, 6));
    let records = |path: &PathBuf| record::scan(&fs::read(path).unwrap()).filter(|piece| piece.1.is_some()).count();
    assert_eq!(files_of(cache.path()).iter().map(records).sum::<usize>(), 9);
}

#[test]
fn recipes_can_be_turned_off() {
    let cache = tempdir().unwrap();
    let config = Config { cache_folder: Some(cache.path().into()), keep_recipes: false, ..Config::default() };
    assert!(Process::with(config).store([0]).has(0));
    assert_eq!(catalog(cache.path()).summary().modules, 0);
    assert_eq!(catalog(cache.path()).recipe(&request(0).key()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_pack_depends_on_its_entries_alone_and_serves_them() {
    let (forward, backward) = (tempdir().unwrap(), tempdir().unwrap());
    Process::new(forward.path()).store(0..50);
    Process::new(backward.path()).store((0..50).rev()).store(10..20);
    for keep_recipes in [true, false] {
        let (pack, path) = (packed(forward.path(), keep_recipes), forward.path().join("pack"));
        assert!(pack == packed(backward.path(), keep_recipes));
        fs::write(&path, pack).unwrap();
        assert_eq!(Process::with(Config { packs: vec![path.clone()], ..Config::default() }).count(0..60), 50);
        assert_eq!(catalog(&path).summary().recipes, if keep_recipes { 50 } else { 0 });
    }
}

#[test]
fn merging_adds_only_what_is_missing() {
    let (cache, source) = (tempdir().unwrap(), tempdir().unwrap());
    Process::new(cache.path()).store(0..15);
    Process::new(source.path()).store(10..30);
    assert_eq!(maintain::merge(cache.path(), 1 << 30, &catalog(source.path()), true), Ok(15));
    assert_eq!(maintain::merge(cache.path(), 1 << 30, &catalog(source.path()), true), Ok(0));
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
    let [segment, index] = &files_of(cache.path())[..] else { panic!("one segment and an index") };
    let bytes = fs::read(segment).unwrap();
    fs::write(segment, &bytes[..bytes.len() - 1]).unwrap();
    fs::remove_file(index).unwrap();
    assert_eq!(maintain::count_missing(cache.path(), catalog(cache.path()).entry_keys()), Ok(9));

    maintain::prune(cache.path(), 1 << 30).unwrap();
    assert!(catalog(cache.path()).damage.is_empty());
    assert_eq!(Process::new(cache.path()).count(0..10), 9);
}
