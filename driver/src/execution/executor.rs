//! Runs recorded commands.

use super::command::{Command, Dispatch, Groups};
use super::simulator;
use crate::error::Result;
use crate::object::memory::Heap;
use crate::object::sync::Counter;
use crate::wj;
use ash::vk;
use std::sync::Arc;

pub struct Executor {
    pub runtime: Arc<wj::Runtime>,
    pub heap: Arc<Heap>,
}

impl Executor {
    pub fn run(&self, commands: &[Command], wait_for: &dyn Fn(&Counter) -> Result<()>) -> Result<()> {
        for command in commands {
            match command {
                Command::Dispatch(dispatch) => self.dispatch(dispatch)?,
                Command::Copy(copy) => copy.run(),
                Command::Fill(fill) => fill.run(),
                Command::Update { target, bytes } => target.write(0, bytes),
                Command::SetEvent { event, set } => event.set((*set).into()),
                Command::WaitEvent(event) => wait_for(event)?,
                Command::ResetQueries { pool, queries } => pool.reset(queries.clone()),
                Command::WriteTimestamp { pool, query } => pool.write_timestamp(*query),
                Command::CopyQueries { pool, queries, target, stride, flags } => {
                    // Earlier commands are complete, so `VK_QUERY_RESULT_WAIT_BIT` has nothing to wait for.
                    pool.write_results(queries.clone(), target, *stride, *flags);
                }
                Command::Execute(commands) => self.run(commands, wait_for)?,
            }
        }
        Ok(())
    }

    fn dispatch(&self, Dispatch { pipeline, arguments, groups }: &Dispatch) -> Result<()> {
        let (base, count) = match groups {
            Groups::Direct { base, count } => (*base, *count),
            Groups::Indirect(region) => {
                let mut counts = [[0; 4]; size_of::<vk::DispatchIndirectCommand>() / 4];
                region.read(0, counts.as_flattened_mut());
                ([0; 3], counts.map(u32::from_le_bytes))
            }
        };
        if count.contains(&0) {
            return Ok(());
        }
        let mut root = arguments.root.clone();
        root.set_group_counts(count);
        let sets = arguments.sets.iter().flatten().map(Arc::as_ref);
        match pipeline.simulated()? {
            Some(simulated) => simulator::dispatch(simulated, &mut root, sets, &self.heap, base, count),
            None => self.runtime.dispatch(&pipeline.binary, &root, base, count),
        }
    }
}
