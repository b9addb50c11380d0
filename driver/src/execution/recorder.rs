//! A command buffer's life cycle, and the state that its dispatches capture.

use super::command::{Arguments, Command, Commands, Dispatch, Groups};
use crate::error::{Error, Result, catch};
use crate::fallible;
use crate::log::Log;
use crate::object::descriptor::{PipelineLayout, Set};
use crate::object::pipeline::Pipeline;
use crate::wj;
use parking_lot::Mutex;
use std::mem;
use std::sync::Arc;

pub struct CommandBuffer {
    pub log: Arc<Log>,
    state: Mutex<State>,
}

enum State {
    Initial,
    Recording(Box<Recorder>),
    /// A command was refused. `vkCmd*` cannot say so, so `vkEndCommandBuffer` will.
    Failed(Error),
    Executable(Commands),
}

impl CommandBuffer {
    pub fn new(log: Arc<Log>) -> Self {
        Self { log, state: Mutex::new(State::Initial) }
    }

    pub fn reset(&self) {
        *self.state.lock() = State::Initial;
    }

    pub fn begin(&self) {
        *self.state.lock() = State::Recording(Box::default());
    }

    pub fn record(&self, command: impl FnOnce(&mut Recorder) -> Result<()>) {
        let mut state = self.state.lock();
        if let State::Recording(recorder) = &mut *state
            && let Err(error) = catch(|| command(recorder))
        {
            *state = State::Failed(error);
        }
    }

    pub fn end(&self) -> Result<()> {
        let mut state = self.state.lock();
        *state = match mem::replace(&mut *state, State::Initial) {
            State::Recording(recorder) => State::Executable(Arc::new(recorder.commands)),
            State::Failed(error) => return Err(error),
            State::Initial | State::Executable(_) => return Err(Error::misuse("the command buffer is not recording")),
        };
        Ok(())
    }

    pub fn commands(&self) -> Result<Commands> {
        match &*self.state.lock() {
            State::Executable(commands) => Ok(commands.clone()),
            _ => Err(Error::misuse("the command buffer was not recorded to its end")),
        }
    }
}

#[derive(Default)]
pub struct Recorder {
    commands: Vec<Command>,
    pipeline: Option<Arc<Pipeline>>,
    arguments: Arguments,
}

impl Recorder {
    pub fn push(&mut self, command: Command) -> Result<()> {
        fallible::push(&mut self.commands, command)
    }

    pub fn bind_pipeline(&mut self, pipeline: &Arc<Pipeline>) {
        self.pipeline = Some(pipeline.clone());
    }

    /// Takes one of `dynamic_offsets` for each dynamic buffer of the set.
    pub fn bind_set(
        &mut self,
        layout: &PipelineLayout,
        index: usize,
        set: Arc<Set>,
        dynamic_offsets: &mut impl Iterator<Item = u32>,
    ) -> Result<()> {
        for (slot, (address, size)) in (layout.set(index)?.first_dynamic..).zip(set.dynamic_buffers()) {
            let offset = dynamic_offsets.next().ok_or_else(|| Error::misuse("a dynamic buffer has no offset"))?;
            let address = if address == 0 { 0 } else { address + u64::from(offset) };
            self.arguments.root.set_dynamic_descriptor(slot, wj::buffer_descriptor(address, size));
        }
        self.arguments.root.set_address(index, set.visible().0);
        self.arguments.sets[index] = Some(set);
        Ok(())
    }

    /// Earlier dispatches keep what they saw, so `write` is given a copy of the last pushed set.
    pub fn push_descriptors(
        &mut self,
        layout: &PipelineLayout,
        index: usize,
        write: impl FnOnce(&Set) -> Result<()>,
    ) -> Result<()> {
        let set_layout = &layout.set(index)?.layout;
        let set = match &self.arguments.sets[index] {
            Some(earlier) if earlier.layout() == set_layout => earlier.duplicate()?,
            _ => Set::new(set_layout.clone(), 0)?,
        };
        write(&set)?;
        self.bind_set(layout, index, Arc::new(set), &mut std::iter::empty())
    }

    pub fn push_constants(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.arguments.root.set_push_constants(offset, bytes)
    }

    pub fn dispatch(&mut self, groups: Groups) -> Result<()> {
        let pipeline = self.pipeline.clone().ok_or_else(|| Error::misuse("a dispatch has no pipeline bound"))?;
        self.push(Command::Dispatch(Box::new(Dispatch { pipeline, arguments: self.arguments.clone(), groups })))
    }
}
