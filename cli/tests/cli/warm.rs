use super::database::*;
use super::*;
use serde_json::json;
use wavejit_runtime::fossilize::{Databases, Source};
use wavejit_runtime::vulkan::{SetBinding, derive_layout};
use wavejit_runtime::{Config, Layout, Module, Request, Robustness, Runtime, SpecValue, Target};

#[test]
fn a_database_warms_what_a_driver_asks_for() {
    let sandbox = Sandbox::new();
    let spirv = sandbox.read("a.spv");
    let opted_out = json!([{ "sType": 1_000_068_000, "storageBuffers": 1, "uniformBuffers": 0, "images": 0 }]);
    let size = |size: u32| json!([{ "sType": 1_000_225_001, "requiredSubgroupSize": size }]);
    let recorded = [
        HEADER,
        &application(1, json!({ "robustBufferAccess": 1 })),
        &application(2, json!({ "pNext": [{ "sType": 1_000_286_000, "robustImageAccess2": 1 }] })),
        &[link(1, 1), link(2, 1), link(1, 2), link(2, 3), link(2, 4)].concat(),
        &[pipeline(1, json!([])), pipeline(2, opted_out), pipeline(3, size(64)), pipeline(4, size(16))].concat(),
        &ray_tracing_pipeline(),
    ];
    sandbox.write("in/pipelines.foz", recorded.concat());
    sandbox.write("in/deeper/PARTS.FOZ", [HEADER, &parts(&spirv)].concat());
    assert_eq!(sandbox.warm("in --target gfx1100 --cache c"), [4, 0, 2, 0]);
    assert_eq!(sandbox.warm("in --target gfx1100 --cache c -j 1"), [0, 4, 2, 0]);

    let mut config = Config::default();
    config.cache_folder = Some(sandbox.path("c"));
    let runtime = Runtime::new(config);
    let is_warm = |bits, required_size, [storage_buffers, uniform_buffers, images]: [bool; 3]| {
        let described = [0, 5].map(|binding| SetBinding { set: 0, binding, descriptor_type: 7, count: 1 });
        let mut request = Request::new(Module::new(spirv.clone()), Target::Gfx1100);
        (request.entry, request.specialization) = (Some("main".into()), vec![SpecValue { id: 1, bits }]);
        request.layout = Some(Layout::new(derive_layout(&described).unwrap().bindings));
        request.options.robustness = Robustness::default()
            .with_storage_buffers(storage_buffers)
            .with_uniform_buffers(uniform_buffers)
            .with_images(images);
        request.options.subgroup.required_size = required_size;
        runtime.lookup(request).is_some()
    };
    assert!(is_warm(1, None, [true, true, false]) && is_warm(1, None, [false; 3]));
    assert!(is_warm(2, None, [false, true, false]) && is_warm(3, Some(64), [false; 3]));
    assert!(!is_warm(2, None, [true, true, false]));
}

#[test]
fn a_cut_database_is_read_up_to_the_cut_and_a_later_run_resumes() {
    let sandbox = Sandbox::new();
    let database = whole(&sandbox.read("a.spv"), 6);
    sandbox.write("a.foz", &database[..database.len() - 5]);
    sandbox.fails("warm a.foz --target gfx1100", 0, "cut off");
    sandbox.write("a.foz", database);
    assert_eq!(sandbox.warm("a.foz --target gfx1100"), [1, 5, 0, 0]);
}

#[test]
fn a_bad_entry_is_reported_and_the_rest_is_warmed() {
    let sandbox = Sandbox::new();
    let spirv = sandbox.read("a.spv");
    // The tag, the size (both ways) and the content of the third pipeline.
    for (cache, (offset, bit)) in [(3, 0x40), (40, 0x08), (43, 0x01), (70, 0x01)].into_iter().enumerate() {
        let mut database = whole(&spirv, 5);
        database[whole(&spirv, 2).len() + offset] ^= bit;
        sandbox.write("a.foz", database);
        let [compiled, _, _, failed] = sandbox.warm(&format!("a.foz --target gfx1100 --cache {cache}"));
        assert!(compiled == 4 && failed >= 1, "at {offset}: {compiled} compiled, {failed} failed");
    }
    sandbox.write("orphan.foz", [HEADER, &pipelines([1])].concat());
    sandbox.fails(
        "warm orphan.foz",
        1,
        "pipeline 0000000000000001: module 0000000000000002: it is in none of the inputs",
    );
}

#[test]
fn one_cut_or_altered_byte_never_yields_a_wrong_request() {
    let sound = whole(&[3, 2, 35, 7, 200, 0, 0, 0], 2);
    let requests = |bytes: &[u8]| {
        let mut databases = Databases::default();
        let _ = databases.add(Source::Bytes(bytes.to_vec()));
        let found = databases.pipelines().iter().flat_map(|&id| databases.pipeline(id)?.requests(Target::Avx2));
        found.map(|requests| format!("{requests:?}")).collect::<Vec<_>>()
    };
    let all = requests(&sound);
    assert_eq!(all.len(), 2);
    for at in 0..sound.len() {
        let mut altered = sound.clone();
        altered[at] ^= 1 << (at % 8);
        assert!(requests(&altered).iter().chain(&requests(&sound[..at])).all(|request| all.contains(request)));
    }
}

#[test]
fn bare_modules_are_warmed_with_a_warning_and_strays_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.spv", sandbox.read("a.spv"));
    sandbox.write("in/v1-2/copy.SPV", sandbox.read("a.spv"));
    sandbox.write("in/._a.spv", "resource fork");
    sandbox.write("in/notes.txt", "not a shader");
    sandbox.shader("v.vert", "#version 450\nvoid main() {}", "in/vertex.spv");
    sandbox.shader("t.tesc", "#version 450\nlayout(vertices = 1) out; void main() {}", "in/tessellation.spv");
    assert_eq!(sandbox.warm("in --target gfx1100"), [2, 1, 1, 0]);
    sandbox.fails("warm a.spv", 0, "only the default request");
    assert_eq!(sandbox.warm("in a.comp --target gfx1100"), [0, 3, 1, 1]);
}

#[test]
fn a_cache_warms_another_for_a_new_target() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", whole(&sandbox.read("a.spv"), 3));
    sandbox.ok("warm a.foz --target avx2 --cache old");
    assert_eq!(sandbox.warm("old --cache old"), [0, 3, 0, 0]);
    assert_eq!(sandbox.warm("old --target avx512,gfx1100 --cache new"), [6, 0, 0, 0]);
    assert_eq!(sandbox.warm("a.foz --target avx512 --cache new"), [0, 3, 0, 0]);

    sandbox.ok("WAVEJIT_RECIPES=off warm a.foz --target avx2 --cache bare");
    assert_eq!(sandbox.warm("bare --target avx512 --cache new"), [0, 0, 3, 0]);
}

#[test]
fn shards_split_the_work_and_merge_joins_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", [whole(&sandbox.read("a.spv"), 24), ray_tracing_pipeline()].concat());
    let shards =
        [0, 1, 2].map(|shard| sandbox.warm(&format!("a.foz --target gfx1100 --shard {shard}/3 --cache s{shard}")));
    assert_eq!([0, 1, 2, 3].map(|count| shards.iter().map(|shard| shard[count]).sum::<u64>()), [24, 0, 1, 0]);
    assert!(shards.iter().all(|shard| shard[0] < 24));
    assert!(sandbox.ok("cache merge s0 s1 s2").out.contains("added 24"));
    assert_eq!(sandbox.warm("a.foz --target gfx1100"), [0, 24, 1, 0]);
}

#[test]
fn a_warm_up_that_cannot_work_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "");
    sandbox.write("text.foz", "this is no database");
    sandbox.write("many.foz", whole(&sandbox.read("a.spv"), 100));
    sandbox.fails("warm a.spv --shard 2/2", 2, "from 0");
    sandbox.fails("warm a.spv -j 0", 2, "--jobs");
    sandbox.fails("warm a.spv absent", 1, "absent: No such file");
    sandbox.fails("warm empty", 1, "no .spv file");
    sandbox.fails("warm text.foz", 1, "not a Fossilize database");
    sandbox.fails("warm a.spv --cache a.spv/cache", 1, "Not a directory");
    sandbox.fails("WAVEJIT_CACHE=off warm a.spv", 1, "--cache");
    sandbox.fails("WAVEJIT_CACHE_SIZE=1K warm a.spv --cache tiny", 1, "too large");
    sandbox.fails("WAVEJIT_CACHE_SIZE=64K warm many.foz --target gfx1100 --cache small", 0, "raise WAVEJIT_CACHE_SIZE");
}

#[test]
fn the_other_databases_of_a_steam_folder_are_passed_over() {
    let sandbox = Sandbox::new();
    let mesa_entry = |name: &str| [name.repeat(20).as_bytes(), &blob(0, 1, b"machine code")[40..]].concat();
    sandbox.write("steam/pipelines.foz", whole(&sandbox.read("a.spv"), 2));
    sandbox.write("steam/a_whitelist.foz", [HEADER, &blob(4, 1, b""), &blob(7, 2, b""), &blob(7, 1, &[9; 8])].concat());
    sandbox.write("steam/mesa/foz_cache.foz", [HEADER, &mesa_entry("5a"), &mesa_entry("c3")].concat());
    assert_eq!(sandbox.warm("steam --target gfx1100"), [2, 0, 0, 0]);
}

#[test]
fn each_folder_is_walked_once_however_it_is_linked() {
    let sandbox = Sandbox::new();
    (0..6).for_each(|folder| sandbox.write(&format!("in/{folder}/a.spv"), sandbox.read("a.spv")));
    for (from, to) in (0..36).map(|pair| (pair / 6, pair % 6)) {
        std::os::unix::fs::symlink(format!("../{to}"), sandbox.path(&format!("in/{from}/to-{to}"))).unwrap();
    }
    assert_eq!(sandbox.warm("in in/3 --target gfx1100"), [1, 5, 0, 0]);
}

#[test]
fn a_full_cache_refills_from_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", whole(&sandbox.read("a.spv"), 150));
    sandbox.ok("warm a.foz --target gfx1100 --cache measured");
    let stats: serde_json::Value =
        serde_json::from_str(&sandbox.ok("cache stats --json --cache measured").out).unwrap();
    let bound = stats["bytes"].as_u64().unwrap() * 100 / 80;
    sandbox.ok(&format!("WAVEJIT_CACHE_SIZE={bound} warm a.foz --target gfx1100 --cache c"));
    assert_eq!(sandbox.warm("a.foz --target gfx1100 --cache c"), [0, 150, 0, 0]);
    // A pass that is off changes every key, as an upgrade does.
    assert_eq!(sandbox.warm("c --cache c --disable hoist"), [150, 0, 0, 0]);
    assert_eq!(sandbox.warm("a.foz --target gfx1100 --cache c --disable hoist"), [0, 150, 0, 0]);
    assert_eq!(sandbox.warm("c --cache again --disable hoist")[0], 150);
}

#[test]
fn gnu_parallel_runs_the_shards_as_the_manual_says() {
    let manual = include_str!("../../../docs/cli.md");
    let script =
        manual.split("```sh\n").find(|block| block.starts_with("parallel ")).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("game.foz", whole(&sandbox.read("a.spv"), 12));
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_wavejit")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let run = sandbox
        .run(Command::new("sh").args(["-ec", script]).env_clear().env("PATH", path).env("HOME", sandbox.path("")));
    assert_eq!(run.status, 0, "{}", run.errors);
    assert!(sandbox.ok("cache stats --cache game.pack").out.contains("gfx1100: 12"));
}
