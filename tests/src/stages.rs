//! A request of either kind, for checks that treat compute and graphics pipelines alike.

use crate::damage::instructions;
use crate::harness::{self, Failure};
use spirv::{ExecutionModel, Op};
use std::ops::Range;
use wavejit_compiler::{Binary, Compiler, Dump, Error, GraphicsRequest, Observer, Options, Request, State};

#[derive(Clone, Copy, Debug)]
pub enum Stages<'a> {
    Compute(Request<'a>),
    Graphics(GraphicsRequest<'a>),
}

impl<'a> From<&Request<'a>> for Stages<'a> {
    fn from(request: &Request<'a>) -> Self {
        Self::Compute(*request)
    }
}

/// Keeps each stage's listing.
struct Listings(Vec<String>);

impl Observer for Listings {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        self.0.extend((name == "encode").then(|| result.text()));
    }
}

impl<'a> Stages<'a> {
    /// One module, as the stage of its first entry point.
    pub fn alone(request: Request<'a>, state: &'a State) -> Self {
        let words = harness::words(request.module);
        let is_entry = |range: &Range<usize>| range.len() > 1 && words[range.start] & 0xffff == Op::EntryPoint as u32;
        let model = instructions(&words).into_iter().find(is_entry).map(|range| words[range.start + 1]);
        let (vertex, fragment) = match model.and_then(ExecutionModel::from_u32) {
            Some(ExecutionModel::Vertex) => (Some(request), None),
            Some(ExecutionModel::Fragment) => (None, Some(request)),
            _ => return Self::Compute(request),
        };
        Self::Graphics(GraphicsRequest { vertex, fragment, state })
    }

    pub fn with_options(mut self, change: impl Fn(&mut Options)) -> Self {
        match &mut self {
            Self::Compute(request) => change(&mut request.options),
            Self::Graphics(GraphicsRequest { vertex, fragment, .. }) => {
                vertex.iter_mut().chain(fragment).for_each(|request| change(&mut request.options));
            }
        }
        self
    }

    pub fn compile_on(&self, compiler: &mut Compiler, observer: &mut dyn Observer) -> Result<Vec<Binary>, Error> {
        match self {
            Self::Compute(request) => compiler.compile_observed(request, observer).map(|binary| vec![binary]),
            Self::Graphics(request) => compiler.compile_graphics(request, observer),
        }
    }

    pub fn compile_observed(&self, observer: &mut dyn Observer) -> Result<Vec<Binary>, Failure> {
        harness::with_compiler(|compiler| self.compile_on(compiler, observer))
    }

    pub fn compile(&self) -> Result<Vec<Binary>, Failure> {
        self.compile_observed(&mut ())
    }

    pub fn compile_with_listings(&self) -> Result<Vec<(Binary, String)>, Failure> {
        let mut listings = Listings(Vec::new());
        let binaries = self.compile_observed(&mut listings)?;
        assert_eq!(binaries.len(), listings.0.len(), "each stage is encoded once");
        Ok(binaries.into_iter().zip(listings.0).collect())
    }
}
