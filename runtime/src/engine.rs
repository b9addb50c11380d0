//! Turns a resolved request into a binary on the calling thread: from a cache, or with a reused compiler.

use crate::cache::Caches;
use crate::counters::{Event, Tally};
use crate::guest::{Lock, contain_panic};
use crate::pool::Producer;
use crate::{Binary, Key, Request, Result};
use std::sync::Arc;
use wavejit_compiler::{Compiler, Observer};

/// A compiler keeps buffers as large as its largest shader needed, so one that met a giant is let go.
const MAX_MODULE_BYTES_FOR_REUSE: usize = 1 << 20;

pub struct Engine {
    pub caches: Caches,
    pub tally: Arc<Tally>,
    /// The one used last is on top, with its buffers still in the CPU's cache.
    #[allow(clippy::vec_box, reason = "a compiler is large, and moves in and out for every shader")]
    idle_compilers: Lock<Vec<Box<Compiler>>>,
}

impl Engine {
    pub fn new(caches: Caches, tally: Arc<Tally>) -> Self {
        Self { caches, tally, idle_compilers: Lock::default() }
    }

    pub fn compile(&self, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let request = request.borrowed()?;
        // A panic drops the compiler, whose state is then unknown.
        let result = contain_panic(|| {
            let idle = self.idle_compilers.lock().pop();
            let mut compiler = idle.unwrap_or_default();
            let result = compiler.compile_observed(&request, observer);
            if request.module.len() <= MAX_MODULE_BYTES_FOR_REUSE {
                self.idle_compilers.lock().push(compiler);
            }
            Ok(Binary::new(result?))
        });
        self.tally.count(if result.is_ok() { Event::Compiled } else { Event::Failed });
        result
    }
}

impl Producer for Engine {
    fn produce(&self, request: &Request, key: Option<&Key>) -> Result<Binary> {
        let Some(key) = key else { return self.compile(request, &mut ()) };
        if let Some(binary) = self.caches.find(key, request) {
            return Ok(binary);
        }
        let binary = self.compile(request, &mut ())?;
        self.caches.store(key, request, &binary);
        Ok(binary)
    }

    fn note_shared(&self) {
        self.tally.count(Event::Shared);
    }
}
