//! Checks what a fragment wave exported, and makes fragments of it.

use super::formats::ColorTarget;
use super::{Fragment, FragmentShader};
use crate::Fault;
use crate::exec::{Exported, StoreTo, Wave};
use crate::fault::{Result, require, trap};
use crate::inst::Target;
use crate::schedule::Runner;

/// The lanes of the pixels that `pixels` has a fragment for.
fn live(pixels: &mut [Option<Fragment>]) -> impl Iterator<Item = (usize, &mut Fragment)> {
    pixels.iter_mut().enumerate().filter_map(|(lane, pixel)| Some((lane, pixel.as_mut()?)))
}

impl FragmentShader {
    pub(super) fn collect(&self, runner: &Runner, covered: u64, pixels: &mut [Option<Fragment>]) -> Result<(), Fault> {
        let wave = &runner.waves[0];
        let at_end = |trap: Box<_>| runner.fault(0, wave.last_pc(), &trap);
        let survivors = self.check_end(wave, covered).map_err(at_end)?;
        for (lane, pixel) in pixels.iter_mut().enumerate() {
            *pixel = (survivors >> lane & 1 != 0).then(Fragment::default);
        }
        for (place, export) in wave.exports.iter().enumerate() {
            check_order(&wave.exports, place, covered, survivors)
                .and_then(|()| self.read(&wave.exports, place, pixels))
                .map_err(|trap| runner.fault(0, export.pc, &trap))?;
        }
        if survivors != 0 {
            self.check_targets(&wave.exports).map_err(at_end)?;
        }
        Ok(())
    }

    /// Returns the lanes that were not killed.
    fn check_end(&self, wave: &Wave, covered: u64) -> Result<u64> {
        let registers = &self.registers;
        let Some(last) = wave.exports.last().filter(|export| export.done) else {
            return trap!(Export, "the wave's last export lacks `done`, or it has none");
        };
        let killed = covered & !last.lanes;
        require!(killed == 0 || registers.kills(), Export, "lanes {killed:#x} are killed without KILL_ENABLE");
        require!(
            !wave.has_stored(StoreTo::Memory) || registers.always_runs() || registers.forces_early_tests(),
            Export,
            "the shader writes memory, and DB_SHADER_CONTROL lets the hardware skip it"
        );
        Ok(covered & !killed)
    }

    fn read(&self, exports: &[Exported], place: usize, pixels: &mut [Option<Fragment>]) -> Result {
        let export = &exports[place];
        match export.target {
            // The null export.
            _ if export.is_empty() => {}
            Target::Depth => {
                let Some(format) = self.targets.depth else { return trap!(Export, "SPI_SHADER_Z_FORMAT is zero") };
                for (lane, fragment) in live(pixels) {
                    format.read_depth(export, lane, &self.registers, fragment)?;
                }
            }
            Target::Color(index) => {
                let ColorTarget { format, attachment: Some(attachment), channels } = self.color_target(index)? else {
                    return Ok(());
                };
                for (lane, fragment) in live(pixels) {
                    fragment.colors[attachment] = Some(format.color(export, lane, channels)?);
                }
            }
            // Each pair of lanes has one pixel's two colours.
            Target::DualSource(side) => {
                for source in 0..2 {
                    let ColorTarget { format, channels, .. } = self.color_target(source)?;
                    for (lane, fragment) in live(pixels).filter(|(lane, _)| lane % 2 == side) {
                        fragment.colors[source] = Some(format.color(export, lane & !1 | source, channels)?);
                    }
                }
            }
            Target::Position(_) | Target::Primitive => unreachable!("the decoder keeps these to vertex waves"),
        }
        Ok(())
    }

    fn color_target(&self, index: usize) -> Result<ColorTarget> {
        match self.targets.colors.get(index) {
            Some(&target) => Ok(target),
            None => trap!(Export, "SPI_SHADER_COL_FORMAT has no format for mrt{index}"),
        }
    }

    /// The hardware waits for each target that has a format.
    fn check_targets(&self, exports: &[Exported]) -> Result {
        let has = |target: Target| exports.iter().any(|export| export.target == target && !export.is_empty());
        require!(self.targets.depth.is_none() || has(Target::Depth), Export, "the wave ends without exporting mrtz");
        for (index, _) in self.targets.colors.iter().enumerate().filter(|(_, target)| target.attachment.is_some()) {
            let is_dual = index < 2 && has(Target::DualSource(0));
            require!(is_dual || has(Target::Color(index)), Export, "the wave ends without exporting mrt{index}");
        }
        Ok(())
    }
}

fn check_order(exports: &[Exported], place: usize, covered: u64, survivors: u64) -> Result {
    let export = &exports[place];
    let is_at = |place: usize, target: Target| exports.get(place).is_some_and(|export| export.target == target);
    require!(!export.done || place + 1 == exports.len(), Export, "`done` is on an export that is not the last");
    require!(
        export.lanes & covered == survivors,
        Export,
        "EXEC differs at the last export: all killing must come first"
    );
    match export.target {
        Target::Depth => require!(place == 0, Export, "mrtz must be the first export"),
        Target::DualSource(side) => require!(
            is_at(place.wrapping_sub(side), Target::DualSource(0))
                && is_at(place.wrapping_sub(side).wrapping_add(1), Target::DualSource(1)),
            Export,
            "the two dual-source exports must follow each other"
        ),
        _ => {}
    }
    Ok(())
}
