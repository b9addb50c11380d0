//! Runs recorded commands.

use super::command::{Command, Commands, Dispatch, Groups, QueryAction};
use super::draw::{Drawing, Renderer};
use super::simulator;
use crate::error::Result;
use crate::object::memory::Heap;
use crate::object::pipeline::simulated::Simulated;
use crate::object::query::QueryPool;
use crate::object::sync::Counter;
use crate::{host, wj};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

type WaitFor<'a> = &'a dyn Fn(&Counter) -> Result<()>;

pub struct Executor {
    runtime: Arc<wj::Runtime>,
    heap: Arc<Heap>,
    renderer: Renderer,
}

impl Executor {
    pub fn new(runtime: Arc<wj::Runtime>, heap: Arc<Heap>) -> Self {
        Self { renderer: Renderer::new(runtime.clone(), heap.clone()), runtime, heap }
    }

    pub fn run_batch(&self, buffers: &[Commands], wait_for: WaitFor<'_>) -> Result<()> {
        let mut drawing = Drawing::new(&self.renderer);
        buffers.iter().try_for_each(|commands| self.run(commands, &mut drawing, wait_for))?;
        drawing.flush()
    }

    fn run<'a>(&self, commands: &'a [Command], drawing: &mut Drawing<'a>, wait_for: WaitFor<'_>) -> Result<()> {
        for command in commands {
            if !matches!(command, Command::Draw(_) | Command::Execute(_)) {
                drawing.flush()?;
            }
            match command {
                Command::Dispatch(dispatch) => self.dispatch(dispatch)?,
                Command::Draw(draw) => drawing.add(draw)?,
                Command::Transfer(transfer) => self.renderer.transfer(&**transfer)?,
                Command::Barrier => {}
                Command::BeginRendering(rendering) => drawing.rendering = Some(rendering),
                Command::ClearAttachment { slot, value, rect } => {
                    let fills = drawing.rendering()?.clear(*slot, *value, rect)?;
                    fills.iter().try_for_each(|fill| self.renderer.transfer(&**fill))?;
                }
                Command::EndRendering => drawing.rendering = None,
                Command::BeginFeedback(regions) => drawing.feedback.begin(&regions[0], &regions[1]),
                Command::EndFeedback { counters } => drawing.feedback.end(counters),
                Command::SetEvent { event, set } => event.set((*set).into()),
                Command::WaitEvent(event) => wait_for(event)?,
                Command::Query { pool, queries, action } => query(pool, queries.clone(), action, drawing),
                Command::Execute(commands) => self.run(commands, drawing, wait_for)?,
                Command::Present { swapchain, image } => swapchain.present(*image),
            }
        }
        Ok(())
    }

    fn dispatch(&self, Dispatch { code, arguments, groups }: &Dispatch) -> Result<()> {
        let (base, count) = match groups {
            Groups::Direct { base, count } => (*base, *count),
            Groups::Indirect(region) => ([0; 3], region.words(0)),
        };
        if count.contains(&0) {
            return Ok(());
        }
        let mut root = Cow::Borrowed(&arguments.root);
        if root.group_counts() != count {
            root.to_mut().set_group_counts(count);
        }
        match code.simulated()? {
            Some(Simulated::Compute(stage)) => {
                simulator::dispatch(stage, &root, arguments.sets(), &self.heap, base, count)
            }
            _ => self.runtime.dispatch(&code.first, &root, base, count),
        }
    }
}

fn query(pool: &QueryPool, queries: Range<usize>, action: &QueryAction, drawing: &mut Drawing<'_>) {
    let views = drawing.rendering.map_or(1, |rendering| rendering.area.views().count().max(1));
    match action {
        QueryAction::Reset => pool.reset(queries),
        QueryAction::Begin => drawing.start_counting(pool.kind),
        QueryAction::End => pool.finish(queries.start, views, drawing.stop_counting(pool.kind)),
        QueryAction::WriteTimestamp => pool.finish(queries.start, views, [host::timestamp(), 0]),
        // Earlier commands are complete, so `VK_QUERY_RESULT_WAIT_BIT` has nothing to wait for.
        QueryAction::Copy { target, stride, flags } => _ = pool.write_results(queries, target, *stride, *flags),
    }
}
