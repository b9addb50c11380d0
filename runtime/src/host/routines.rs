//! The image routines that x86-64 code calls: compiled once for each operation, format and sampler mode.

use super::executable::map_code;
use crate::compilers::IdleCompilers;
use crate::guest::{self, Lock, memory};
use crate::{Options, Result, Target};
use memmap2::Mmap;
use std::collections::HashMap;
use std::sync::Arc;
use wavejit_compiler::RoutineKey;

/// Past this many, all are forgotten. Those that a thread still uses stay mapped.
const MAX_ROUTINES: usize = 2048;

#[derive(Default)]
pub struct Routines {
    compiled: Lock<HashMap<(Target, RoutineKey), Arc<Mmap>>>,
    compilers: IdleCompilers,
    pub perf_map: bool,
}

impl Routines {
    pub fn new(perf_map: bool) -> Self {
        Self { perf_map, ..Self::default() }
    }

    /// Two threads that miss together both compile, which takes no longer than waiting would.
    pub fn get(&self, target: Target, key: RoutineKey) -> Result<Arc<Mmap>> {
        if let Some(routine) = self.compiled.lock().get(&(target, key)) {
            return Ok(routine.clone());
        }
        memory::ensure(0)?;
        let mut compiler = self.compilers.take();
        let code = guest::with_default_floats(|| compiler.compile_routine(&key, &Options::new(target), &mut ()))?;
        self.compilers.give_back(compiler);
        let routine = Arc::new(map_code(&code, code.len(), self.perf_map.then_some("image"))?);
        let mut compiled = self.compiled.lock();
        if compiled.len() >= MAX_ROUTINES {
            compiled.clear();
        }
        Ok(compiled.entry((target, key)).or_insert(routine).clone())
    }
}
