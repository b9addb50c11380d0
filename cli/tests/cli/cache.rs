use super::*;
use serde_json::{Value, json};
use wavejit_runtime::{Config, Module, Request, Runtime, Target};

fn warmed(pipelines: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", database::whole(&sandbox.read("a.spv"), pipelines));
    sandbox.ok("warm a.foz a.spv --target gfx1100 --target avx2 --cache c");
    sandbox
}

fn stats(sandbox: &Sandbox, cache: &str) -> Value {
    serde_json::from_str(&sandbox.ok(&format!("cache stats --json --cache {cache}")).out).unwrap()
}

#[test]
fn stats_count_by_target_and_create_nothing() {
    let sandbox = warmed(2);
    let found = stats(&sandbox, "c");
    assert_eq!([&found["targets"], &found["modules"]], [&json!({ "avx2": 3, "gfx1100": 3 }), &json!(1)]);
    assert!(sandbox.ok("WAVEJIT_CACHE=c cache stats").out.contains("entries: 6"));
    assert!(stats(&sandbox, "absent")["entries"] == 0 && !sandbox.path("absent").exists());
}

#[test]
fn verify_finds_damage_and_prune_removes_it() {
    let sandbox = warmed(2);
    sandbox.ok("cache verify --cache c");
    let files = walkdir::WalkDir::new(sandbox.path("c")).into_iter().map(|entry| entry.unwrap().into_path());
    let segment = files.filter(|path| path.extension().is_some_and(|extension| extension == "seg")).last().unwrap();
    let mut bytes = fs::read(&segment).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(segment, bytes).unwrap();
    sandbox.fails("cache verify --cache c", 1, "5 entries are sound, 1 damaged");
    sandbox.ok("cache --cache c prune");
    sandbox.ok("cache verify --cache c");
    sandbox.fails("cache verify --cache absent", 1, "no cache");
}

#[test]
fn prune_keeps_to_the_size_given() {
    let sandbox = warmed(60);
    sandbox.ok("cache prune --max-size 48K --cache c");
    let found = stats(&sandbox, "c");
    assert!(found["bytes"].as_u64() <= Some(48 << 10) && (10..122).contains(&found["entries"].as_u64().unwrap()));
    sandbox.fails("cache prune --max-size lots", 2, "512M");
}

#[test]
fn a_pack_is_reproducible_and_serves_every_target() {
    let sandbox = warmed(5);
    sandbox.ok("warm a.spv a.foz --target avx2,gfx1100 --cache d -j 1");
    sandbox.ok("cache pack -o c.pack --cache c");
    sandbox.ok("cache pack -o d.pack --cache d");
    assert!(sandbox.read("c.pack") == sandbox.read("d.pack"));
    assert!(sandbox.path("c.pack").metadata().unwrap().permissions().readonly());
    assert_eq!(sandbox.warm("c.pack --cache e"), [12, 0, 0, 0]);

    sandbox.ok("cache pack -o c.pack --cache c --no-recipes");
    assert_eq!(stats(&sandbox, "c.pack")["modules"], 0);
    let mut config = Config::default();
    config.packs.push(sandbox.path("c.pack"));
    let runtime = Runtime::new(config);
    let found =
        Target::KINDS.map(|target| runtime.lookup(Request::new(Module::new(sandbox.read("a.spv")), target)).is_some());
    assert_eq!((found, runtime.counters().pack_hits), ([true, false, false, true], 2));
}

#[test]
fn what_is_no_cache_is_not_merged_or_packed() {
    let sandbox = Sandbox::new();
    sandbox.fails("cache merge .", 1, "not a wavejit cache");
    sandbox.fails("cache merge a.spv", 1, "not a wavejit pack");
    sandbox.fails("cache pack -o a.pack", 1, "no entries");
}

#[test]
fn entries_are_listed_and_cleared() {
    let sandbox = warmed(1);
    let listed: Value = serde_json::from_str(&sandbox.ok("cache list --json --cache c").out).unwrap();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["stages"]), (4, &json!(["compute"])));
    let key = listed[0]["key"].as_str().unwrap();
    assert!(sandbox.ok("cache list --cache c").out.starts_with(key));
    assert_eq!(sandbox.warm(&format!("c --pipeline {key} --cache one")), [1, 0, 0, 0]);

    sandbox.write("c/notes.txt", "not ours");
    assert!(sandbox.ok("cache clear --cache c").out.starts_with("removed 4 entries"));
    assert!(sandbox.ok("cache list --cache c").out.is_empty() && sandbox.path("c/notes.txt").exists());
    sandbox.ok("cache verify --cache c");
}

#[test]
fn verify_reads_a_cache_of_another_user_id_and_passes_nothing_else() {
    let sandbox = warmed(2);
    let own = fs::read_dir(sandbox.path("c")).unwrap().next().unwrap().unwrap().path();
    fs::rename(own, sandbox.path("c/v2-54321")).unwrap();
    assert!(sandbox.ok("cache verify --cache c").out.starts_with("6 entries are sound"));
    fs::rename(sandbox.path("c/v2-54321"), sandbox.path("c/v9-0")).unwrap();
    sandbox.fails("cache verify --cache c", 1, "not a wavejit cache");
    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.fails("cache verify --cache empty", 1, "no cache");

    sandbox.ok("warm a.spv --target gfx1100,avx2 --cache d");
    sandbox.in_shell("cp -rs $PWD/d links; cp --remove-destination d/*/index links/*/");
    sandbox.fails("cache verify --cache links", 1, "not a plain file");
    sandbox.ok("cache pack --cache d -o whole.pack");
    let pack = sandbox.read("whole.pack");
    let last_record = u64::from_le_bytes(pack[16 + 3 * 48 - 8..][..8].try_into().unwrap());
    sandbox.write("cut.pack", &pack[..last_record as usize]);
    sandbox.fails("cache verify --cache cut.pack", 1, "1 damaged");
}

#[test]
fn a_pack_obeys_the_umask_and_a_failed_write_leaves_the_old_file() {
    let sandbox = warmed(2);
    sandbox.write("out/old", "old");
    assert_eq!(sandbox.in_shell("umask 077; $WAVEJIT cache pack --cache c -o private.pack").status, 0);
    assert_eq!(sandbox.tool("stat", "-c %a private.pack"), "400\n");
    for command in ["cache pack --cache c", "compile a.spv --target avx2"] {
        assert_ne!(sandbox.in_shell(&format!("ulimit -f 1; $WAVEJIT {command} -o out/old; exit $?")).status, 0);
        assert_eq!((sandbox.read("out/old"), fs::read_dir(sandbox.path("out")).unwrap().count()), (b"old".into(), 1));
    }
}
