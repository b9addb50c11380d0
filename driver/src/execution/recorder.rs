//! The state that a recording keeps, and that its dispatches and draws capture.

use super::bindings::Bindings;
use super::command::{Command, Counts, Dispatch, Draw, FeedbackRegions, Groups, VertexInputs};
use super::rendering::{PassInstance, Plan};
use super::transfer::Transfers;
use crate::error::{Error, Result};
use crate::fallible;
use crate::object::draw_state::DrawState;
use crate::object::pipeline::{Code, Pipeline};
use ash::vk;
use std::mem;
use std::sync::Arc;

#[derive(Default)]
pub struct Recorder {
    pub(super) commands: Vec<Command>,
    compute: Bindings,
    graphics: Bindings,
    inputs: Arc<VertexInputs>,
    pub feedback_buffers: FeedbackRegions,
    /// What commands have set.
    dynamic_state: DrawState,
    /// That, merged with the pipeline's, and the code for it, until either changes.
    merged: Option<(Arc<DrawState>, Arc<Code>)>,
    pass: Option<PassInstance>,
    /// For the end of the current rendering.
    resolves: Transfers,
}

impl Recorder {
    pub fn push(&mut self, command: Command) -> Result<()> {
        fallible::push(&mut self.commands, command)
    }

    pub fn push_transfers(&mut self, transfers: Transfers) -> Result<()> {
        transfers.into_iter().try_for_each(|transfer| self.push(Command::Transfer(transfer)))
    }

    /// Only draws overlap, so only a barrier that may follow one is kept.
    pub fn barrier(&mut self) -> Result<()> {
        match self.commands.last() {
            None | Some(Command::Draw(_) | Command::Execute(_)) => self.push(Command::Barrier),
            _ => Ok(()),
        }
    }

    pub fn bindings(&mut self, point: vk::PipelineBindPoint) -> &mut Bindings {
        if point == vk::PipelineBindPoint::COMPUTE { &mut self.compute } else { &mut self.graphics }
    }

    pub fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: &Arc<Pipeline>) {
        self.bindings(point).pipeline = Some(pipeline.clone());
        self.merged = None;
    }

    pub fn inputs(&mut self) -> &mut VertexInputs {
        Arc::make_mut(&mut self.inputs)
    }

    pub fn dynamic_state(&mut self) -> &mut DrawState {
        self.merged = None;
        &mut self.dynamic_state
    }

    pub fn dispatch(&mut self, groups: Groups) -> Result<()> {
        // Where no other command has these arguments, this saves copying them each time that the dispatch runs.
        if let (Groups::Direct { count, .. }, Some(arguments)) = (&groups, Arc::get_mut(&mut self.compute.arguments)) {
            arguments.root.set_group_counts(*count);
        }
        let (code, arguments) = (self.compute.pipeline()?.code()?, self.compute.arguments.clone());
        match groups {
            Groups::Direct { count, .. } if count.contains(&0) => Ok(()),
            _ => self.push(Command::Dispatch(Dispatch { code, arguments, groups })),
        }
    }

    pub fn draw(&mut self, is_indexed: bool, counts: Counts) -> Result<()> {
        let (pipeline, arguments, inputs) =
            (self.graphics.pipeline()?, self.graphics.arguments.clone(), self.inputs.clone());
        let graphics = pipeline.graphics()?;
        let (state, code) = match &self.merged {
            Some(merged) => merged.clone(),
            None => {
                let state = Arc::new(graphics.state_with(&self.dynamic_state));
                self.merged.insert((state.clone(), pipeline.code_for(&state)?)).clone()
            }
        };
        let fetches_robustly = graphics.fetches_robustly();
        self.push(Command::Draw(Draw { code, fetches_robustly, arguments, state, inputs, is_indexed, counts }))
    }

    pub fn begin_rendering(&mut self, plan: Plan) -> Result<()> {
        self.resolves = plan.resolves;
        self.push_transfers(plan.clears)?;
        self.push(Command::BeginRendering(Box::new(plan.rendering)))
    }

    pub fn end_rendering(&mut self) -> Result<()> {
        self.push(Command::EndRendering)?;
        let resolves = mem::take(&mut self.resolves);
        self.push_transfers(resolves)
    }

    pub fn begin_pass(&mut self, pass: PassInstance) -> Result<()> {
        let plan = self.pass.insert(pass).plan_next_subpass()?;
        self.begin_rendering(plan)
    }

    pub fn next_subpass(&mut self) -> Result<()> {
        let pass = self.pass.take().ok_or_else(|| Error::misuse("no render pass has begun"))?;
        self.end_rendering()?;
        self.begin_pass(pass)
    }
}
