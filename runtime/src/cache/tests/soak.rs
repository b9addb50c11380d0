//! Eight processes of four threads share one small cache and are killed at random.
//! `WAVEJIT_SOAK_SECONDS` sets how long; the default is 2.

use super::*;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

const BOUND: u64 = 512 << 10;
/// Several times what fits.
const ENTRIES: u64 = 2000;
const CHILD_CACHE: &str = "WAVEJIT_SOAK_CHILD_CACHE";

fn random(below: u64) -> u64 {
    RandomState::new().hash_one(Instant::now()) % below
}

fn churn(cache: &Path) -> ! {
    let (process, parent) = (Process::bounded(cache, BOUND), std::os::unix::process::parent_id());
    let failed = |_: &std::panic::PanicHookInfo| std::process::abort();
    std::panic::set_hook(Box::new(failed));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while std::os::unix::process::parent_id() == parent {
                    let n = random(random(ENTRIES) + 1) as u32;
                    if !process.has(n) {
                        process.store([n]);
                    }
                    assert_eq!(process.errors(), 0);
                }
            });
        }
    });
    std::process::exit(1)
}

fn start(cache: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "cache::tests::soak::killed_processes_leave_right_code_within_the_bound"]);
    command.env(CHILD_CACHE, cache).stdout(Stdio::null()).spawn().unwrap()
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL), "a process met wrong code or an I/O error");
}

/// Files change while they are measured, so the writers are stopped meanwhile.
fn size_with_all_stopped(cache: &Path, children: &[Child]) -> u64 {
    let pids = children.iter().map(|child| child.id() as i32);
    // SAFETY: the processes are our own children, and `waitpid` accepts a null status.
    pids.clone().for_each(|pid| unsafe {
        libc::kill(pid, libc::SIGSTOP);
        libc::waitpid(pid, std::ptr::null_mut(), libc::WUNTRACED);
    });
    let size = size_of_cache(cache);
    // SAFETY: likewise.
    pids.for_each(|pid| assert_eq!(unsafe { libc::kill(pid, libc::SIGCONT) }, 0, "a process has failed"));
    size
}

#[test]
fn killed_processes_leave_right_code_within_the_bound() {
    if let Some(cache) = env::var_os(CHILD_CACHE) {
        churn(cache.as_ref());
    }
    let seconds = env::var("WAVEJIT_SOAK_SECONDS").map_or(2, |seconds| seconds.parse().unwrap());
    let (cache, start_time) = (tempfile::tempdir().unwrap(), Instant::now());
    let mut children: Vec<_> = (0..8).map(|_| start(cache.path())).collect();
    let (mut kills, mut largest) = (0, 0);
    while start_time.elapsed().as_secs() < seconds || largest < BOUND / 2 {
        thread::sleep(Duration::from_millis(random(40)));
        kill(children.swap_remove(random(8) as usize));
        largest = largest.max(size_with_all_stopped(cache.path(), &children));
        assert!(largest <= BOUND, "the cache grew to {largest} bytes");
        children.push(start(cache.path()));
        kills += 1;
    }
    children.into_iter().for_each(kill);
    let found = Process::bounded(cache.path(), BOUND).count(0..ENTRIES as u32);
    assert!(found > 100, "only {found} entries are left");
    println!("{kills} kills; at most {largest} of {BOUND} bytes; {found} entries at the end");
}
