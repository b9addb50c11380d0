//! Pipeline libraries: what a shader says of its missing steps, and how their code joins its own.

use crate::host::Steps;
use crate::ir::Info;
use crate::{Binary, Metadata, Part, Stage, Target};

/// Of code, as of the pages that it is mapped to.
const ALIGNMENT: usize = 64;

pub fn describe(info: &Info, target: Target) -> Part {
    let graphics = &info.graphics;
    match info.stage {
        Stage::Vertex => Part { slots: graphics.inputs.0, ..Part::empty(target, Stage::Vertex) },
        stage => Part {
            slots: graphics.outputs.0,
            kills: graphics.kills,
            early_tests: graphics.early_tests,
            writes_memory: graphics.writes_memory,
            per_sample: graphics.per_sample,
            ..Part::empty(target, stage)
        },
    }
}

/// One binary that runs these programs in turn.
pub fn chain(programs: &[Binary], rows: u32) -> Binary {
    let mut whole = programs[0].without_bytes();
    let mut append = |program: &Binary| {
        let start = note_appended(&mut whole.metadata, &whole.bytes, program);
        whole.bytes = joined_bytes(&whole, program);
        start
    };
    let starts = programs.iter().map(&mut append).collect();
    whole.metadata.steps = Some(Steps { starts, rows });
    // A compile that failed may have left its own with the back end.
    (whole.metadata.missing_part, whole.metadata.record) = (None, None);
    (whole.metadata.tests_early, whole.metadata.is_opaque) = (false, false);
    whole
}

/// The shader runs after its part's first step.
pub fn join(shader: &Binary, part: &Binary) -> Binary {
    let mut whole = shader.without_bytes();
    let part_start = note_appended(&mut whole.metadata, &shader.bytes, part);
    whole.metadata.steps = part.metadata.steps.clone().map(|Steps { starts, rows }| {
        let mut starts: Vec<u32> = starts.into_iter().map(|start| part_start + start).collect();
        starts.insert(1, 0);
        Steps { starts, rows }
    });
    whole.metadata.missing_part = None;
    whole
}

pub fn joined_bytes(first: &Binary, second: &Binary) -> Vec<u8> {
    let padding = &[0; ALIGNMENT][..first.bytes.len().next_multiple_of(ALIGNMENT) - first.bytes.len()];
    [&first.bytes, padding, &second.bytes].concat()
}

/// Returns where the program starts. The constants of those before it then count as code.
fn note_appended(whole: &mut Metadata, before: &[u8], program: &Binary) -> u32 {
    let start = before.len().next_multiple_of(ALIGNMENT) as u32;
    whole.code_bytes = start + program.metadata.code_bytes;
    whole.constant_bytes = program.metadata.constant_bytes;
    whole.workspace_bytes = whole.workspace_bytes.max(program.metadata.workspace_bytes);
    start
}
