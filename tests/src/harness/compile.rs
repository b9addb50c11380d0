//! Compiles so that a panic is a failure like any other.

use super::Failure;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavejit_compiler::{Binary, Compiler, Dump, Observer, Request};

thread_local! {
    static COMPILER: Cell<Option<Compiler>> = const { Cell::new(None) };
    /// While the compiler runs: the place of its panic, once it has one.
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Puts the place of a panic in the compiler into its `Failure`, in place of printing it.
pub fn note_panic_places() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| match PANIC_PLACE.take() {
        Some(_) => PANIC_PLACE.set(info.location().map(|place| format!(" in {} line {}", place.file(), place.line()))),
        None => print(info),
    }));
}

/// Compiles with this thread's compiler, so that whatever one shader leaves in it meets the next.
pub fn with_compiler<T>(compile: impl FnOnce(&mut Compiler) -> wavejit_compiler::Result<T>) -> Result<T, Failure> {
    let mut compiler = COMPILER.take().unwrap_or_default();
    PANIC_PLACE.set(Some(String::new()));
    let result = catch_unwind(AssertUnwindSafe(|| compile(&mut compiler)));
    let place = PANIC_PLACE.take().unwrap_or_default();
    let result = result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Failure::Panic(format!("{place}: {}", text.unwrap_or_default()))
    })?;
    COMPILER.set(Some(compiler));
    Ok(result?)
}

pub fn compile_observed(request: &Request, observer: &mut dyn Observer) -> Result<Binary, Failure> {
    with_compiler(|compiler| compiler.compile_observed(request, observer))
}

pub fn compile(request: &Request) -> Result<Binary, Failure> {
    compile_observed(request, &mut ())
}

/// Keeps the text that one pass leaves.
pub struct DumpAfter<'a> {
    pub pass: &'a str,
    pub text: String,
}

impl Observer for DumpAfter<'_> {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        if name == self.pass {
            self.text = result.text();
        }
    }
}

pub fn compile_with_listing(request: &Request) -> Result<(Binary, String), Failure> {
    let mut listing = DumpAfter { pass: "encode", text: String::new() };
    Ok((compile_observed(request, &mut listing)?, listing.text))
}
