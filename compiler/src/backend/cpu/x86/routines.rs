//! Compiles image routines. They are built as the back end likes them, so of all the passes they need only `uniformity`.

use super::code::{Convention, Program};
use super::generator::Generator;
use super::workspace::{ROUTINE_FRAME, ROUTINE_FRAME_BYTES};
use crate::analysis::nest::Nest;
use crate::analysis::uniformity::Uniformity;
use crate::backend::cpu::image::{self, Operation, RoutineKey};
use crate::ir::{Body, Builder, verify};
use crate::{Error, ErrorKind, Observer, Options, Result, Target};
use std::collections::{BTreeMap, HashMap};

/// More general routines than these are not kept between shaders.
const MAX_KEPT: usize = 64;

#[derive(Default)]
pub struct Routines {
    builder: Builder,
    body: Body,
    nest: Nest,
    uniformity: Uniformity,
    generator: Generator,
    general: HashMap<(Target, RoutineKey), Vec<u8>>,
}

impl Routines {
    pub fn compile(&mut self, key: &RoutineKey, options: &Options, observer: &mut dyn Observer) -> Result<Vec<u8>> {
        let options = &Options { verify: options.verify, ..Options::new(options.target) };
        let lanes = options.wave_size()? << u32::from(key.operation.is_paired);
        self.builder.start_shader(lanes);
        self.builder.info.workgroup_size[0] = lanes;
        image::build(&mut self.builder, key);
        self.builder.finish(&mut self.body);
        if options.verify {
            verify::structure(&self.body)?;
        }
        self.uniformity.run(&mut self.body, &mut self.nest, lanes, false);
        observer.pass_finished("uniformity", &self.body);
        let binary =
            self.generator.generate(&self.body, &self.builder.info, options, Convention::Routine, observer, None)?;
        if binary.metadata.workspace_bytes > ROUTINE_FRAME as u32 + ROUTINE_FRAME_BYTES {
            return Err(Error::new(ErrorKind::Internal, "an image routine's frame is too large"));
        }
        Ok(binary.bytes)
    }

    /// Adds a general routine for each operation that the program calls for.
    pub fn embed(&mut self, program: &mut Program, options: &Options) -> Result<()> {
        let mut starts = BTreeMap::new();
        for (&number, start) in &mut program.calls {
            let operation =
                Operation { wanted: Operation::ALL_RESULTS, ..Operation::numbered(number).expect("selection made it") };
            let key = (options.target, RoutineKey { operation, modes: None });
            if !self.general.contains_key(&key) {
                if self.general.len() == MAX_KEPT {
                    self.general.clear();
                }
                let code = self.compile(&key.1, options, &mut ())?;
                self.general.insert(key, code);
            }
            *start =
                Some(*starts.entry(operation.number()).or_insert_with(|| program.constants.code(&self.general[&key])));
        }
        Ok(())
    }
}
