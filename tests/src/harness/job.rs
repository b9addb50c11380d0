//! A module with its buffers, and the ways to run it.

use super::{Failure, Machine, buffer_descriptor, bytes, can_run, compile, simulate, simulator_config, words};
use crate::executor::{self, Region};
use crate::native::{self, Guarded};
use wavejit_compiler::layout::{Binding, BindingKind, descriptor, root};
use wavejit_compiler::{Binary, Layout, Options, Request, SpecValue};
use wavejit_runtime::host_abi::{FragmentBatch, FragmentState, Primitive, Quad};
use wavejit_runtime::{Grid, Runtime};
use wavejit_sim::{Config, Memory, Report};

/// A module and one dispatch of it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub module: Vec<u8>,
    pub specialization: Vec<SpecValue>,
    /// The bindings of set 0, from 0 on.
    pub buffers: Vec<Vec<u8>>,
    /// The buffers that are also the elements of one more binding, with which the set ends.
    pub arrayed: Vec<usize>,
    pub push_constants: Vec<u8>,
    /// Workgroups along x.
    pub groups: u32,
}

/// Makes the dwords of set 0 from the addresses of a job's buffers.
pub type Describe<'a> = &'a dyn Fn(&[u64]) -> Vec<u32>;

impl Job {
    pub fn layout(&self) -> Layout {
        let binding = |binding: u32, count: u32| {
            Binding::new(0, binding, BindingKind::Descriptors, count)
                .at(binding * descriptor::BUFFER, descriptor::BUFFER)
        };
        let array = binding(self.buffers.len() as u32, self.arrayed.len() as u32);
        let bindings = (0..array.binding).map(|n| binding(n, 1)).chain((array.count > 0).then_some(array)).collect();
        Layout::new(bindings)
    }

    pub fn request<'a>(&'a self, layout: &'a Layout, options: Options) -> Request<'a> {
        Request {
            module: &self.module,
            entry: None,
            specialization: &self.specialization,
            layout: Some(layout),
            options,
        }
    }

    pub fn compile(&self, options: Options) -> Result<Binary, Failure> {
        compile(&self.request(&self.layout(), options))
    }

    /// Returns the buffers as the dispatch left them.
    pub fn run(&self, options: Options) -> Result<Vec<Vec<u8>>, Failure> {
        self.execute(&self.compile(options)?, &simulator_config())
    }

    pub fn execute(&self, binary: &Binary, config: &Config) -> Result<Vec<Vec<u8>>, Failure> {
        self.execute_on(Machine::of(binary.metadata.target), binary, config, &|addresses| self.describe(addresses))
    }

    pub fn execute_on(
        &self,
        machine: Machine,
        binary: &Binary,
        config: &Config,
        describe: Describe,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        match machine {
            Machine::Simulated => self.simulate(binary, config, describe).map(|run| run.0),
            Machine::Emulated => self.emulate(binary, config, describe),
            Machine::Native => Ok(self.run_natively(binary, describe)),
        }
    }

    /// Raw buffer descriptors for the first of the buffers, which are at these addresses.
    pub fn describe(&self, addresses: &[u64]) -> Vec<u32> {
        let buffers = (0..addresses.len().min(self.buffers.len())).chain(self.arrayed.iter().copied());
        buffers.flat_map(|index| buffer_descriptor(addresses[index], self.buffers[index].len())).collect()
    }

    /// Places the buffers, their set and the root block, in that order; returns every address and the root block.
    pub(crate) fn place(&self, describe: Describe, mut allocate: impl FnMut(&[u8]) -> u64) -> (Vec<u64>, Vec<u8>) {
        let mut addresses: Vec<u64> = self.buffers.iter().map(|buffer| allocate(buffer)).collect();
        let set = allocate(&bytes(describe(&addresses)));
        let mut block = vec![0; root::DYNAMIC_DESCRIPTORS as usize];
        for (offset, contents) in [
            (root::SET_ADDRESSES, &set.to_le_bytes()[..]),
            (root::GROUP_COUNTS, &bytes([self.groups, 1, 1])),
            (root::PUSH_CONSTANTS, &self.push_constants),
        ] {
            block[offset as usize..][..contents.len()].copy_from_slice(contents);
        }
        addresses.extend([set, allocate(&block)]);
        (addresses, block)
    }

    pub fn simulate(
        &self,
        binary: &Binary,
        config: &Config,
        describe: Describe,
    ) -> Result<(Vec<Vec<u8>>, Report), Failure> {
        let mut memory = Memory::new();
        let (addresses, block) = self.place(describe, |contents| memory.allocate(contents));
        let (pointer, dwords) = (words(&addresses[addresses.len() - 1].to_le_bytes()), words(&block));
        let copies = binary.metadata.root_copies.iter().map(|&dword| dwords[usize::from(dword)]);
        let report = simulate(
            binary,
            &pointer.into_iter().chain(copies).collect::<Vec<_>>(),
            [self.groups, 1, 1],
            &memory,
            config,
        )?;
        Ok((
            addresses.iter().zip(&self.buffers).map(|(&address, buffer)| memory.read(address, buffer.len())).collect(),
            report,
        ))
    }

    fn emulate(&self, binary: &Binary, config: &Config, describe: Describe) -> Result<Vec<Vec<u8>>, Failure> {
        let mut regions = Vec::new();
        let (addresses, _) = self.place(describe, |contents| {
            // Far apart, and each across a carry into the high half of its address.
            let (start, writable) = (((regions.len() as u64 + 1) << 40) - 256, regions.len() < self.buffers.len());
            regions.push_mut(Region { start, bytes: contents.into(), writable }).start
        });
        // A step here does less than a step of a wave on the GPU.
        let step_limit = config.step_limit.saturating_mul(4);
        executor::run(binary, addresses[addresses.len() - 1], self.groups, &mut regions, step_limit)
            .map_err(Failure::Executor)?;
        Ok(regions.into_iter().take(self.buffers.len()).map(|region| region.bytes).collect())
    }

    /// Compiles and dispatches for this CPU as an embedder would.
    pub fn run_in(&self, runtime: &Runtime, options: Options) -> wavejit_runtime::Result<Vec<Vec<u8>>> {
        let mut request =
            wavejit_runtime::Request::new(wavejit_runtime::Module::new(self.module.clone()), options.target);
        (request.specialization, request.layout, request.options) =
            (self.specialization.clone(), Some(self.layout()), options);
        self.dispatch_in(runtime, &runtime.compile(request)?, &|addresses| self.describe(addresses))
    }

    pub fn dispatch_in(
        &self,
        runtime: &Runtime,
        binary: &wavejit_runtime::Binary,
        describe: Describe,
    ) -> wavejit_runtime::Result<Vec<Vec<u8>>> {
        let grid = Grid { base: [0; 3], count: [self.groups, 1, 1] };
        // SAFETY: a job has the buffers that its shader uses.
        let (outcome, buffers) =
            self.in_host_memory(describe, |root| unsafe { runtime.dispatch(binary, root as *const u8, grid) });
        outcome.map(|()| buffers)
    }

    /// Runs a fragment shader that has no attachments, on the first `quads` along the top of the frame.
    pub fn shade_in(
        &self,
        runtime: &Runtime,
        binary: &wavejit_runtime::Binary,
        quads: u32,
        describe: Describe,
    ) -> wavejit_runtime::Result<Vec<Vec<u8>>> {
        const MOST_QUADS_IN_WAVE: u32 = 8;
        let quad = |n: u32| Quad { x: 2 * n, y: 0, coverage: if n < quads { 0xf } else { 0 }, primitive: 0 };
        let quads: Vec<Quad> = (0..quads.next_multiple_of(MOST_QUADS_IN_WAVE)).map(quad).collect();
        let primitives = [Primitive { planes: [0.5, 1.0, 0.0, 0.0], ..Primitive::default() }];
        let mut batch = FragmentBatch::new(&quads, &primitives, std::ptr::null());
        // SAFETY: a job has the buffers that its shader uses, and the shader has no inputs.
        let (outcome, buffers) = self.in_host_memory(describe, |root| unsafe {
            runtime.shader_thread().shade_fragments(binary, root as *const u8, &FragmentState::default(), &mut batch)
        });
        outcome.map(|()| buffers)
    }

    /// Gives `dispatch` the root block's address; returns its result and the buffers.
    pub(crate) fn in_host_memory<T>(&self, describe: Describe, dispatch: impl FnOnce(u64) -> T) -> (T, Vec<Vec<u8>>) {
        let mut placed = Vec::new();
        let (addresses, _) = self.place(describe, |contents| placed.push_mut(Guarded::new(contents, 16)).address());
        let result = dispatch(addresses[addresses.len() - 1]);
        (result, placed[..self.buffers.len()].iter().map(|buffer| buffer.contents().into()).collect())
    }

    fn run_natively(&self, binary: &Binary, describe: Describe) -> Vec<Vec<u8>> {
        let target = binary.metadata.target;
        assert!(
            can_run(target) && Machine::of(target) == Machine::Native,
            "this CPU cannot run {} code",
            target.name()
        );
        // SAFETY: the CPU was checked, and a job has the buffers that its shader uses.
        self.in_host_memory(describe, |root| unsafe { native::dispatch(binary, root, self.groups) }).1
    }
}
