//! Compiles with one of the two compilers, binds as a driver would, and runs on the simulator.

use wavejit_compiler::layout::root;
use wavejit_raster::SAMPLE_POSITIONS;
use wavejit_sim::{ATTRIBUTE_RING, Config, Dispatch, Hazard, Memory, Report};
use wavejit_tests::harness::{bytes, words};

use crate::draw::{Draw, Picture};
use crate::pipeline::{Attribute, Buffer, Pipeline};
use crate::radv::Radv;
use crate::stage::{Compiled, Tables, halves};
use crate::{Result, ours, record};

/// ACO's code has the high half of this built in.
const FIRST_ADDRESS: u64 = 0xffff_8000_0001_0000;

pub struct Heap {
    memory: Memory,
    next: u64,
}

impl Heap {
    pub fn add(&mut self, contents: &[u8]) -> Buffer {
        let buffer = Buffer { address: self.next, bytes: contents.len() };
        self.memory.allocate_at(buffer.address, contents);
        self.next += (contents.len() as u64 + 1).next_multiple_of(4096);
        buffer
    }

    pub fn read(&self, buffer: Buffer) -> Vec<u32> {
        words(&self.memory.read(buffer.address, buffer.bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Aco,
    Wavejit,
}

pub struct Gpu<'a> {
    pub heap: Heap,
    /// Of all that has run since this was last cleared.
    pub report: Report,
    radv: &'a Radv,
    compiler: Compiler,
}

impl<'a> Gpu<'a> {
    pub fn new(radv: &'a Radv, compiler: Compiler) -> Self {
        Self { heap: Heap { memory: Memory::new(), next: FIRST_ADDRESS }, report: Report::default(), radv, compiler }
    }

    /// Of `groups` workgroups, runs those in `part`: a first one, and how many along each axis.
    pub fn dispatch(&mut self, pipeline: &Pipeline, groups: [u32; 3], part: [[u32; 3]; 2]) -> Result {
        let (Compiled::Compute(stage), tables) = self.bind(pipeline, groups)? else {
            return Err("not a compute pipeline".into());
        };
        let dispatch = Dispatch { user_sgprs: &(stage.user_sgprs)(&tables), base: part[0], groups: part[1] };
        self.report += wavejit_sim::run(&stage.code, &dispatch, &self.heap.memory, &self.config())?;
        Ok(())
    }

    pub fn draw(&mut self, pipeline: &Pipeline, draw: &Draw) -> Result<Picture> {
        let (Compiled::Graphics(stages), tables) = self.bind(pipeline, [0; 3])? else {
            return Err("not a graphics pipeline".into());
        };
        let picture = draw.run(pipeline, &stages, &tables, &self.heap.memory, &self.config())?;
        self.report += picture.report;
        Ok(picture)
    }

    fn config(&self) -> Config {
        let waived_hazards: &[Hazard] = if self.compiler == Compiler::Aco { &[Hazard::FewSgprs] } else { &[] };
        Config { check_undefined: true, waived_hazards, ..Config::default() }
    }

    fn bind(&mut self, pipeline: &Pipeline, groups: [u32; 3]) -> Result<(Compiled, Tables)> {
        let set = self.radv.write_set(&pipeline.resources, &mut self.heap)?;
        let records = self.radv.compile(pipeline)?;
        let compiled = match self.compiler {
            Compiler::Aco => record::load(&records, self.radv.chip)?,
            Compiler::Wavejit => ours::compile(pipeline, &set, self.radv.chip, records[0].wave_size())?,
        };

        let mut root_dwords = vec![0; root::DYNAMIC_DESCRIPTORS as usize / 4];
        for (offset, values) in [
            (root::SET_ADDRESSES, &halves(set.address)[..]),
            (root::GROUP_COUNTS, &groups),
            (root::PUSH_CONSTANTS, &pipeline.push_constants),
        ] {
            root_dwords[offset as usize / 4..][..values.len()].copy_from_slice(values);
        }
        let used = if let Compiled::Graphics(stages) = &compiled { stages.vertex_buffers } else { 0 };
        let attributes = pipeline.attributes.iter().enumerate().filter(|(binding, _)| used >> binding & 1 != 0);
        let tables = Tables {
            ring: self.heap.add(&ring_table()).address,
            set: set.address,
            vertex_buffers: self
                .heap
                .add(&bytes(attributes.flat_map(|(_, attribute)| vertex_buffer(attribute))))
                .address,
            root: self.heap.add(&bytes(root_dwords.iter().copied())).address,
            root_dwords,
            samples: pipeline.samples(),
        };
        Ok((compiled, tables))
    }
}

/// After the ring's descriptor come the places of one, two and four samples.
fn ring_table() -> Vec<u8> {
    let positions = [[0.5; 2], [0.75; 2], [0.25; 2]].into_iter().chain(SAMPLE_POSITIONS).flatten().map(f32::to_bits);
    bytes([0; 40].into_iter().chain(ATTRIBUTE_RING).chain(positions))
}

/// It counts records, of 32-bit integers unless a load names another format.
fn vertex_buffer(&Attribute { buffer, stride, .. }: &Attribute) -> [u32; 4] {
    let [low, high] = halves(buffer.address);
    [low, high & 0xffff | stride << 16, buffer.bytes as u32 / stride, 0xfac | 20 << 12 | 1 << 28]
}
