//! A command buffer's life cycle.

use super::command::Commands;
use super::recorder::Recorder;
use crate::error::{Error, Result, catch};
use crate::log::Log;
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
