//! Watching a compile.

/// What a pass left behind, rendered only when asked.
pub trait Dump {
    fn text(&self) -> String;

    /// A Graphviz picture of the control flow, where the pass left IR.
    fn graph(&self) -> Option<String> {
        None
    }
}

/// Hears of each pass as it ends, to time or dump it. The last IR follows `annotate`, and the
/// assembly listing follows `encode`.
pub trait Observer {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump);
}

impl Observer for () {
    fn pass_finished(&mut self, _: &'static str, _: &dyn Dump) {}
}
