//! Which stages bare modules stand for.

use anyhow::{Result, bail, ensure};
use wavejit_runtime::Stage::{self, Compute, Fragment, Vertex};
use wavejit_runtime::reflection::EntryPoint;
use wavejit_runtime::{Error, ErrorKind, Module, Request, Target};

/// A module, with those of its entry points that come into question.
struct Candidate<'a> {
    module: &'a Module,
    entry_points: Vec<EntryPoint>,
    is_chosen_by_name: bool,
}

impl Candidate<'_> {
    /// Where there are several entry points for the stage and none is named, the compiler says so.
    fn request(&self, stage: Stage, target: Target) -> Option<Request> {
        let entry = self.entry_points.iter().find(|entry| entry.stage() == Some(stage))?;
        let mut request = Request::new(self.module.clone(), target);
        request.entry = self.is_chosen_by_name.then(|| entry.name.clone());
        Some(request)
    }
}

/// One module gives its compute shader, or else its vertex and fragment shaders. Two give one of those each.
pub fn default_request(modules: &[Module], names: &[String], target: Target) -> Result<Request> {
    let mut candidates = Vec::new();
    for module in modules {
        let all = module.reflect(&[])?.entry_points;
        ensure!(!all.is_empty(), "the module has no entry point");
        let named: Vec<_> = all.iter().filter(|entry| names.contains(&entry.name)).cloned().collect();
        let is_chosen_by_name = !named.is_empty();
        candidates.push(Candidate {
            module,
            entry_points: if is_chosen_by_name { named } else { all },
            is_chosen_by_name,
        });
    }
    let entry_points = || candidates.iter().flat_map(|candidate| &candidate.entry_points);
    if let Some(name) = names.iter().find(|&name| entry_points().all(|entry| entry.name != *name)) {
        bail!("there is no entry point called '{name}'");
    }
    let is_supported = |candidate: &&Candidate| candidate.entry_points.iter().any(|entry| entry.stage().is_some());
    if let Some(other) = candidates.iter().find(|candidate| !is_supported(candidate)) {
        let message = format!("{} shaders are not supported", other.entry_points[0].stage_name().replace('_', " "));
        return Err(Error::new(ErrorKind::Unsupported, message).into());
    }

    let (vertex, fragment) = match &candidates[..] {
        [only] => match only.request(Compute, target) {
            Some(compute) => return Ok(compute),
            None => (only.request(Vertex, target), only.request(Fragment, target)),
        },
        both => {
            let link = |vertex: &Candidate, fragment: &Candidate| {
                vertex.request(Vertex, target).zip(fragment.request(Fragment, target))
            };
            let Some((vertex, fragment)) = link(&both[0], &both[1]).or_else(|| link(&both[1], &both[0])) else {
                bail!("two modules must be a vertex shader and a fragment shader");
            };
            (Some(vertex), Some(fragment))
        }
    };
    Ok(Request::graphics(vertex, fragment, None)?)
}
