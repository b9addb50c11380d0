//! `warm --driver`, and the worker processes that it shares with all of `warm`.

use super::*;

fn with_unreliable_driver(pipelines: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("driver.c", include_str!("unreliable_driver.c"));
    sandbox.tool("cc", "-shared -fPIC driver.c -o libdriver.so");
    let manifest =
        r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "./libdriver.so", "api_version": "1.3.0"}}"#;
    sandbox.write("icd.json", manifest);
    sandbox.write("a.foz", database::whole(&sandbox.read("a.spv"), pipelines));
    sandbox
}

#[test]
fn a_pipeline_that_crashes_hangs_or_eats_memory_costs_only_itself() {
    let sandbox = with_unreliable_driver(7);
    let run = sandbox.wavejit("warm a.foz --driver icd.json -j 1 --timeout 5 --max-memory 64M");
    assert!(
        run.status == 1 && run.out.starts_with("3 compiled, 0 cached, 1 skipped, 3 failed"),
        "{}{}",
        run.out,
        run.errors
    );
    for expected in [
        "created main 1\n",
        "0002: its worker process crashed",
        "0003: no result after 5s",
        "0004: it took more than 64",
        "created main 7\n",
    ] {
        assert!(run.errors.contains(expected), "{expected}: {}", run.errors);
    }
    assert!(!sandbox.path(".cache").exists());
}

#[test]
fn pipelines_can_be_picked_and_sharded() {
    let sandbox = with_unreliable_driver(9);
    assert_eq!(sandbox.warm("a.foz a.spv --driver icd.json --pipeline 0x6"), [1, 0, 0, 0]);
    let shard = |index| sandbox.warm(&format!("a.foz --driver icd.json --pipeline 6,7,9 --shard {index}/2"))[0];
    assert_eq!([shard(0), shard(1)], [1, 2]);
    sandbox.fails("warm a.foz --pipeline abc", 1, "0000000000000abc is in none");
    sandbox.fails("warm a.foz --pipeline xyz", 2, "hex digits");
}

#[test]
fn a_driver_that_cannot_be_used_ends_the_run_at_once() {
    let sandbox = with_unreliable_driver(3);
    sandbox.fails("warm a.foz --driver absent.json", 1, "absent.json: No such file");
    sandbox.fails("warm a.foz --driver driver.c", 1, "the driver cannot be used");
    sandbox.fails("warm a.foz --driver .", 1, "a driver's manifest is a file");
    sandbox.write("a:icd.json", sandbox.read("icd.json"));
    sandbox.fails("warm a.foz --driver a:icd.json", 1, "no path with a colon");
    sandbox.fails("warm a.foz --timeout 0", 2, "above 0");
}
