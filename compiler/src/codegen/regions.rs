//! The walk over nested regions. It keeps track of which are open and of where each jump leads;
//! a selector says what code opens, leaves and closes one.

use crate::ir::{Body, Inst, Op, Value};
use crate::support::List;
use std::ops::{Index, IndexMut};

/// The open regions by their openers, outermost first, each with what a selector keeps for it.
pub struct Regions<R>(List<(Value, R)>);

impl<R> Default for Regions<R> {
    fn default() -> Self {
        Self(List::new())
    }
}

impl<R> Regions<R> {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_innermost(&self, opener: Value) -> bool {
        self.0.last().is_some_and(|region| region.0 == opener)
    }

    fn depth_of(&self, opener: Value) -> usize {
        self.0.partition_point(|region| region.0 < opener)
    }
}

impl<R> Index<Value> for Regions<R> {
    type Output = R;

    fn index(&self, opener: Value) -> &R {
        &self.0[self.depth_of(opener)].1
    }
}

impl<R> IndexMut<Value> for Regions<R> {
    fn index_mut(&mut self, opener: Value) -> &mut R {
        let depth = self.depth_of(opener);
        &mut self.0[depth].1
    }
}

/// A `break`.
#[derive(Clone, Copy)]
pub struct Exit<'a> {
    pub at: Value,
    pub opener: Value,
    /// The `end` that the region's results follow.
    pub end: Value,
    pub condition: Value,
    pub args: &'a [Value],
}

impl<'a> Exit<'a> {
    #[inline]
    pub fn at(body: &'a Body, at: Value) -> Self {
        let (opener, (condition, args)) = (body[at].link(), body.break_parts(&body[at]));
        Self { at, opener, end: body[opener].link(), condition, args }
    }
}

pub trait Walk {
    type Region;

    fn regions(&mut self) -> &mut Regions<Self::Region>;

    fn open(&mut self, opener: Value, inst: &Inst) -> Self::Region;

    fn second_arm(&mut self, at: Value, opener: Value);

    fn leave(&mut self, exit: Exit);

    fn repeat(&mut self, opener: Value, args: &[Value]);

    fn close(&mut self, end: Value, opener: Value, region: Self::Region);

    /// Takes an opener, `else`, `end` or jump, and passes over anything else.
    #[inline]
    fn walk(&mut self, body: &Body, at: Value) {
        let inst = &body[at];
        match inst.op {
            Op::Block | Op::If | Op::Loop => {
                let region = self.open(at, inst);
                self.regions().0.push((at, region));
            }
            Op::Else => self.second_arm(at, inst.link()),
            Op::Break => self.leave(Exit::at(body, at)),
            Op::Continue => self.repeat(inst.link(), body.operands(inst)),
            Op::End => {
                let (opener, region) = self.regions().0.pop().expect("a region is open");
                self.close(at, opener, region);
            }
            _ => {}
        }
    }
}
