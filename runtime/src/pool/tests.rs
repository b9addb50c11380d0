use super::*;
use crate::cache::tests::binary;
use crate::{Module, SpecValue, Target};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};

/// Holds whichever thread runs it until `Script::release`.
const SLOW: u32 = 100;
const PANICS: u32 = 101;

/// Makes binary `n` from request `n`, and notes who did.
struct Script {
    runs: Mutex<Vec<(u32, ThreadId)>>,
    slow_started: Sender<()>,
    released: (Mutex<bool>, Condvar),
}

impl Producer for Script {
    fn produce(&self, request: &Request, _: Option<&Key>) -> Result<Binary> {
        let n = request.specialization[0].bits as u32;
        self.runs.lock().unwrap().push((n, thread::current().id()));
        if n == SLOW {
            self.slow_started.send(()).unwrap();
            drop(self.released.1.wait_while(self.released.0.lock().unwrap(), |released| !*released));
        }
        assert_ne!(n, PANICS, "as scripted");
        request.borrowed().map(|_| binary(n))
    }

    fn note_shared(&self) {}
}

impl Script {
    fn release(&self) {
        *self.released.0.lock().unwrap() = true;
        self.released.1.notify_all();
    }

    fn order(&self) -> Vec<u32> {
        self.runs.lock().unwrap().iter().map(|run| run.0).collect()
    }

    fn ran_here(&self, n: u32) -> bool {
        self.runs.lock().unwrap().contains(&(n, thread::current().id()))
    }
}

fn request(n: u32) -> Request {
    let mut request = Request::new(Module::new(Vec::new()), Target::Avx2);
    request.specialization.push(SpecValue { id: 0, bits: n.into() });
    request
}

fn pool(workers: usize, queue_limit: usize) -> (Pool, Arc<Script>, Receiver<()>) {
    guest::watch_forks();
    let (slow_started, started) = channel();
    let script = Arc::new(Script { runs: Mutex::default(), slow_started, released: Default::default() });
    (Pool::new(script.clone(), Some(workers), queue_limit), script, started)
}

/// A pool whose one worker is stuck in the job that comes with it.
fn busy_pool(queue_limit: usize) -> (Pool, Arc<Script>, Job) {
    let (pool, script, started) = pool(1, queue_limit);
    let job = submit(&pool, SLOW, Priority::Normal);
    started.recv().unwrap();
    (pool, script, job)
}

fn try_submit(pool: &Pool, n: u32, priority: Priority, callback: Option<Callback>) -> Result<Job> {
    pool.submit(request(n), Some(request(n).key()), priority, callback)
}

fn submit(pool: &Pool, n: u32, priority: Priority) -> Job {
    try_submit(pool, n, priority, None).unwrap()
}

fn reporting(pool: &Pool, n: u32, priority: Priority, to: &Sender<Result<Binary>>) -> Job {
    let to = to.clone();
    try_submit(pool, n, priority, Some(Box::new(move |result| to.send(result.clone()).unwrap()))).unwrap()
}

fn kind(result: Result<impl Sized>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn urgent_jobs_overtake_and_lift_equal_ones() {
    let (pool, script, _) = busy_pool(8);
    let (sender, results) = channel();
    let jobs =
        [(1, Priority::Low), (2, Priority::Low), (3, Priority::Normal), (4, Priority::High), (2, Priority::High)];
    jobs.into_iter().for_each(|(n, priority)| drop(reporting(&pool, n, priority, &sender)));
    script.release();
    assert_eq!(results.iter().take(5).filter(Result::is_ok).count(), 5);
    assert_eq!(script.order(), [SLOW, 4, 2, 3, 1]);
}

#[test]
fn a_waiter_runs_a_queued_job_itself() {
    let (pool, script, slow) = busy_pool(8);
    assert_eq!(submit(&pool, 1, Priority::Low).wait(), Ok(binary(1)));
    assert!(script.ran_here(1) && !slow.is_finished());
    script.release();
}

#[test]
fn equal_requests_share_one_compile() {
    let (pool, script, first) = busy_pool(8);
    let second = submit(&pool, SLOW, Priority::High);
    script.release();
    assert_eq!((first.wait(), second.wait()), (Ok(binary(SLOW)), Ok(binary(SLOW))));
    assert_eq!(script.order(), [SLOW]);
}

#[test]
fn a_request_with_its_module_is_not_failed_by_an_equal_one_without() {
    let (pool, script, started) = pool(1, 8);
    let mut digest_only = request(SLOW);
    digest_only.module = Module::from_digest(digest_only.module.digest());
    let key = digest_only.key();
    pool.submit(digest_only, Some(key), Priority::Normal, None).unwrap();
    started.recv().unwrap();
    let whole = submit(&pool, SLOW, Priority::Normal);
    script.release();
    assert_eq!(whole.wait(), Ok(binary(SLOW)));
}

#[test]
fn cancelling_ends_one_job_and_spares_its_equals() {
    let (pool, script, _) = busy_pool(8);
    let (sender, results) = channel();
    let alone = reporting(&pool, 1, Priority::High, &sender);
    let (cancelled, spared) = (submit(&pool, 2, Priority::Low), submit(&pool, 2, Priority::Low));
    [&alone, &alone, &cancelled].into_iter().for_each(Job::cancel);
    assert_eq!(results.try_iter().map(kind).collect::<Vec<_>>(), [Some(ErrorKind::Cancelled)]);
    assert_eq!((kind(cancelled.wait()), spared.wait()), (Some(ErrorKind::Cancelled), Ok(binary(2))));
    script.release();
    drop(pool);
    assert_eq!(script.order(), [SLOW, 2]);
}

#[test]
fn a_full_queue_refuses_only_its_own_priority() {
    let (pool, script, _) = busy_pool(2);
    let queued = [1, 2].map(|n| submit(&pool, n, Priority::Low));
    assert_eq!(kind(try_submit(&pool, 3, Priority::Low, None)), Some(ErrorKind::Busy));
    submit(&pool, 4, Priority::High);
    queued[0].cancel();
    submit(&pool, 3, Priority::Low);
    script.release();
}

#[test]
fn no_thread_starts_unless_it_is_needed_and_allowed() {
    let (threadless, script, _) = pool(0, 8);
    assert!(submit(&threadless, 1, Priority::Low).is_finished() && script.ran_here(1));
    let (lazy, script, _) = pool(4, 8);
    assert_eq!(lazy.run_here(request(1), request(1).key()), Ok(binary(1)));
    assert!(script.ran_here(1) && lazy.0.lock().workers.is_empty());
}

#[test]
fn a_panic_fails_one_job() {
    let (pool, _, _) = pool(1, 8);
    let (sender, results) = channel();
    try_submit(&pool, 1, Priority::Normal, Some(Box::new(|_| panic!("in a callback")))).unwrap();
    let _jobs = [PANICS, 2].map(|n| reporting(&pool, n, Priority::Normal, &sender));
    let error = results.recv().unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::Internal && error.to_string().contains("as scripted"));
    assert_eq!(results.recv().unwrap(), Ok(binary(2)));
}

#[test]
fn shutdown_cancels_what_waits_and_finishes_what_runs() {
    let (pool, script, running) = busy_pool(8);
    let waiting = try_submit(&pool, 1, Priority::High, Some(Box::new(move |_| script.release()))).unwrap();
    drop(pool);
    assert_eq!((running.wait(), kind(waiting.wait())), (Ok(binary(SLOW)), Some(ErrorKind::Cancelled)));
}

#[test]
fn many_threads_submit_wait_and_cancel_at_once() {
    let (pool, _, _) = pool(3, 64);
    thread::scope(|scope| {
        for seed in 0..4 {
            let pool = &pool;
            scope.spawn(move || {
                for step in 0..2000 {
                    let n = (step * 7 + seed) % 5;
                    let job = submit(pool, n, [Priority::Low, Priority::High][step as usize % 2]);
                    if step % 3 == 0 {
                        job.cancel();
                    }
                    assert!(job.wait().map_or(step % 3 == 0, |found| found == binary(n)));
                }
            });
        }
    });
    assert_eq!(pool.0.lock().waiting, [0; PRIORITIES]);
}

#[test]
fn a_forked_child_gets_workers_of_its_own() {
    let (pool, script, running) = busy_pool(8);
    let waiting = submit(&pool, 1, Priority::Low);
    let pool = Mutex::new(Some(pool));
    assert!(guest::succeeds_in_a_fork(|| {
        let (pool, (sender, results)) = (pool.lock().unwrap().take().unwrap(), channel());
        reporting(&pool, 1, Priority::Low, &sender);
        results.recv() == Ok(Ok(binary(1))) && kind(running.wait()) == Some(ErrorKind::Cancelled)
    }));
    script.release();
    assert_eq!((running.wait(), waiting.wait()), (Ok(binary(SLOW)), Ok(binary(1))));
}

#[test]
fn shutdown_waits_for_a_waiter_that_runs_a_job() {
    let (pool, script, started) = pool(1, 8);
    let ((held, is_held), (let_go, may_go)) = (channel(), channel::<()>());
    let hold_the_worker = move |_: &Result<Binary>| {
        held.send(()).unwrap();
        may_go.recv().unwrap_err();
    };
    try_submit(&pool, 1, Priority::Normal, Some(Box::new(hold_the_worker))).unwrap();
    is_held.recv().unwrap();
    let (sender, results) = channel();
    let job = reporting(&pool, SLOW, Priority::Normal, &sender);
    thread::scope(|scope| {
        scope.spawn(|| job.wait());
        started.recv().unwrap();
        drop(let_go);
        scope.spawn(|| {
            thread::sleep(std::time::Duration::from_millis(50));
            script.release();
        });
        pool.shut_down();
        assert_eq!(results.try_recv(), Ok(Ok(binary(SLOW))));
    });
    assert_eq!(kind(try_submit(&pool, 2, Priority::Low, None)), Some(ErrorKind::Cancelled));
}

#[test]
fn a_chain_of_callbacks_takes_no_stack() {
    fn submit_next(pool: Arc<Pool>, left: u32, done: Sender<()>) {
        if left == 0 {
            return done.send(()).unwrap();
        }
        let next = pool.clone();
        try_submit(&pool, 1, Priority::Low, Some(Box::new(move |_| submit_next(next, left - 1, done)))).unwrap();
    }
    let (done, is_done) = channel();
    submit_next(Arc::new(pool(0, 8).0), 50_000, done);
    assert_eq!(is_done.try_recv(), Ok(()));
}
