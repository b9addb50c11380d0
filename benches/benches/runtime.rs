//! Compiles, cache hits, links and dispatches, all through the C ABI.

use anyhow::Result;
use criterion::{BatchSize, Criterion};
use std::cell::LazyCell;
use std::hint::black_box;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{self, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs, mem, ptr, thread};
use tempfile::TempDir;
use wavejit::*;
use wavejit_benches::abi::{Call, Code, Library, check};
use wavejit_benches::{Shader, chosen_shaders, is_measuring, own_shaders, target};
use wavejit_runtime::{Module, Request, find_target};

const ENTRIES_PER_WRITER: u64 = 100;

fn main() -> Result<()> {
    if let [_, flag, folder, writer] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--write-and-die"
    {
        write_and_die(folder.as_ref(), writer.parse()?)?;
    }
    let second = Duration::from_secs(1);
    let mut criterion =
        Criterion::default().warm_up_time(second / 2).measurement_time(2 * second).configure_from_args();
    let shaders = own_shaders(target()?)?;
    for shader in &shaders {
        compile_and_hit(&mut criterion, shader)?;
    }
    open_a_large_cache(&mut criterion, &shaders[0]);
    let chosen = chosen_shaders(target()?)?;
    scale_with_threads(&mut criterion, &chosen);
    if target()?.is_gpu() {
        compile_libraries_and_link(&mut criterion, &chosen);
    }
    if let Ok(host) = find_target("host") {
        dispatch(&mut criterion, &own_shaders(host)?[0]);
    }
    criterion.final_summary();
    Ok(())
}

fn compile_and_hit(criterion: &mut Criterion, shader: &Shader) -> Result<()> {
    let (call, cache) = (Call::new(&shader.request), TempDir::new()?);
    let mut group = criterion.benchmark_group(&shader.name);
    group.sample_size(30);
    for (name, library) in [
        ("cold compile", Library::new(WJ_RUNTIME_NO_MEMORY_CACHE, None)),
        ("disk hit", Library::new(WJ_RUNTIME_NO_MEMORY_CACHE, Some(cache.path()))),
        ("memory hit", Library::new(0, None)),
    ] {
        library.compile(&call);
        group.bench_function(name, |bencher| bencher.iter(|| library.compile(&call)));
    }

    // What a disk hit cannot do without, given a record in a file of its own that is open already.
    let (mut file, record) = (tempfile::tempfile()?, serialized(&Library::new(0, None).compile(&call)));
    file.write_all(&record)?;
    group.bench_function("hash, read and check", |bencher| {
        bencher.iter(|| {
            let mut bytes = vec![0; record.len()];
            file.read_exact_at(&mut bytes, 0)
                .map(|()| (shader.modules().map(|spirv| blake3::hash(black_box(spirv))).last(), blake3::hash(&bytes)))
        });
    });
    Ok(())
}

fn serialized(code: &Code) -> Vec<u8> {
    let mut bytes = 0;
    // SAFETY: the binary is alive, and the buffer has the size that the first call gave.
    unsafe {
        check(wj_binary_serialize(code.0, ptr::null_mut(), &mut bytes));
        let mut data = vec![0u8; bytes];
        check(wj_binary_serialize(code.0, data.as_mut_ptr().cast(), &mut bytes));
        data
    }
}

fn numbered(request: &Request, number: u64) -> Call<'_> {
    let mut call = Call::new(request);
    call.stages[0].specialization.push(wj_spec_value { id: 0, bits: number });
    call
}

fn write_and_die(folder: &Path, writer: u64) -> Result<()> {
    let request = Request::new(Module::new(fs::read(folder.join("small.spv"))?), target()?);
    let library = Library::new(0, Some(folder));
    for entry in 0..ENTRIES_PER_WRITER {
        library.compile(&numbered(&request, writer * ENTRIES_PER_WRITER + entry));
    }
    process::exit(0)
}

fn open_a_large_cache(criterion: &mut Criterion, shader: &Shader) {
    let writers = if is_measuring() { 1000 } else { 2 };
    let fill = || -> Result<TempDir> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("small.spv"), shader.request.module.bytes().unwrap_or_default())?;
        for writer in 0..writers {
            let mut command = Command::new(env::current_exe()?);
            anyhow::ensure!(
                command.arg("--write-and-die").arg(folder.path()).arg(writer.to_string()).status()?.success()
            );
        }
        Ok(folder)
    };
    let folder = LazyCell::new(|| fill().expect("the writers ran"));
    let entries = writers * ENTRIES_PER_WRITER;
    let mut calls = (0..).map(|step: u64| numbered(&shader.request, step * 7919 % entries));
    criterion.bench_function(&format!("open {entries} entries of {writers} processes and find one"), |bencher| {
        let folder = folder.path();
        let open_and_find = |call: Option<Call>| {
            let library = Library::new(0, Some(folder));
            call.map(|call| library.compile(&call));
            assert_eq!(library.counters().disk_hits, 1);
        };
        bencher.iter_batched(|| calls.next(), open_and_find, BatchSize::SmallInput);
    });
}

fn scale_with_threads(criterion: &mut Criterion, shaders: &[Shader]) {
    const MIN_COMPILES: usize = 120;
    let calls: Vec<_> =
        shaders.iter().cycle().take(shaders.len().max(MIN_COMPILES)).map(|shader| Call::new(&shader.request)).collect();
    let library = Library::new(WJ_RUNTIME_NO_MEMORY_CACHE, None);
    let mut group = criterion.benchmark_group(format!("compile {} shaders", calls.len()));
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat).measurement_time(Duration::from_secs(5));
    for (name, threads) in [("one thread", 1), ("two threads", 2)] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let next = AtomicUsize::new(0);
                let work = || {
                    while let Some(call) = calls.get(next.fetch_add(1, Ordering::Relaxed)) {
                        library.compile(call);
                    }
                };
                thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
            });
        });
    }
}

fn compile_libraries_and_link(criterion: &mut Criterion, shaders: &[Shader]) {
    let library = Library::new(WJ_RUNTIME_NO_MEMORY_CACHE, None);
    let whole = shaders.iter().filter_map(|shader| Some((Call::new(&shader.request), shader.request.state()?)));
    let pipelines: Vec<_> = whole.filter(|(_, state)| state.library_parts == 0).collect();
    if pipelines.is_empty() {
        return;
    }
    let compile = |call: &Call| call.libraries().map(|stage| library.compile(&stage)).collect::<Vec<_>>();
    let mut group = criterion.benchmark_group(format!("{} graphics pipelines", pipelines.len()));
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);
    group.bench_function("compile whole", |bencher| {
        bencher.iter(|| pipelines.iter().for_each(|(call, _)| _ = library.compile(call)))
    });
    group.bench_function("compile as libraries", |bencher| {
        bencher.iter(|| pipelines.iter().for_each(|(call, _)| _ = compile(call)))
    });
    let compiled = LazyCell::new(|| pipelines.iter().map(|(call, state)| (compile(call), *state)).collect::<Vec<_>>());
    group.bench_function("fast link", |bencher| {
        let compiled = &*compiled;
        bencher.iter(|| {
            compiled.iter().for_each(|(stages, state)| _ = with_c_state(state, |state| library.link(stages, state)))
        });
    });
}

fn dispatch(criterion: &mut Criterion, small: &Shader) {
    const GROUP_COUNTS: [u32; 4] = [1, 64, 1024, 16384];
    let library = Library::new(0, None);
    let code = library.compile(&Call::new(&small.request));
    let (mut values, mut set) = (vec![0f32; 64 * GROUP_COUNTS[3] as usize], 0u128);
    // SAFETY: a root block of zeros is valid, and `set` has room for a buffer descriptor.
    let mut root: wj_root_block = unsafe {
        check(wj_write_buffer_descriptor(
            values.as_mut_ptr() as u64,
            size_of_val(&values[..]) as u64,
            (&raw mut set).cast(),
        ));
        mem::zeroed()
    };
    root.set_addresses[0] = &raw const set as u64;
    root.push_constants[4..8].copy_from_slice(&(values.len() as u32).to_le_bytes());

    let mut group = criterion.benchmark_group("dispatch");
    for groups in GROUP_COUNTS {
        let info = wj_dispatch_info { root: &root, count: [groups, 1, 1], ..Default::default() };
        // SAFETY: the shader stays within `values`.
        let run = || check(unsafe { wj_dispatch(library.0, code.0, &info) });
        group.bench_function(format!("{groups} workgroups"), |bencher| bencher.iter(run));
    }
}
