//! The compilers that wait for their next shader. Their buffers share one bound, however many threads there were.

use crate::guest::Lock;
use wavejit_compiler::Compiler;

const MAX_IDLE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct IdleCompilers(Lock<Vec<(Box<Compiler>, usize)>>);

impl IdleCompilers {
    /// The one used last, whose buffers are still in the CPU's cache.
    pub fn take(&self) -> Box<Compiler> {
        let idle = self.0.lock().pop();
        idle.unwrap_or_default().0
    }

    pub fn give_back(&self, compiler: Box<Compiler>) {
        let bytes = compiler.kept_bytes();
        let mut idle = self.0.lock();
        if idle.iter().map(|(_, bytes)| bytes).sum::<usize>() + bytes <= MAX_IDLE_BYTES {
            idle.push((compiler, bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavejit_compiler::{Request, Target};

    #[test]
    fn idle_compilers_share_one_bound() {
        // A module's words are kept even if it is refused.
        let module = [0x0723_0203u32, 0x1_0000].into_iter().chain(std::iter::repeat_n(0, 1 << 18));
        let (module, compilers) = (module.flat_map(u32::to_le_bytes).collect::<Vec<_>>(), IdleCompilers::default());
        for _ in 0..8 {
            let mut compiler = Box::<Compiler>::default();
            compiler.compile(&Request::new(&module, Target::Gfx1100)).unwrap_err();
            compilers.give_back(compiler);
        }
        let idle = compilers.0.lock();
        assert!((1..8).contains(&idle.len()) && idle.len() == MAX_IDLE_BYTES / idle[0].1);
    }
}
