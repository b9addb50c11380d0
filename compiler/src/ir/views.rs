//! Operands by the names that the table gives them. Debug builds check each use against its row.

use super::{Inst, Op, Slot, Space, Value};

macro_rules! views {
    ($($name:ident = $position:literal),+) => {
        impl Inst {
            $(#[inline(always)]
            pub fn $name(&self) -> Value {
                debug_assert_eq!(self.op.operand_names().get($position), Some(&stringify!($name)), "{:?}", self.op);
                self.args[$position]
            })+
        }
    };
}

views!(condition = 0, value = 0, base = 0, offset = 1, data = 2, lane = 1, image = 0, coordinates = 1, sampler = 2);

impl Inst {
    /// The memory that a load, store or atomic works on.
    #[inline]
    pub fn space(&self) -> Option<Space> {
        match self.op {
            Op::Load(access) | Op::Store(access) => Some(access.space),
            Op::Atomic(space, _) => Some(space),
            _ => None,
        }
    }

    /// Whether it changes memory that other invocations can see.
    pub fn writes_shared_memory(&self) -> bool {
        self.op.writes_memory() && self.op.arity() > 0 && !matches!(self.space(), Some(Space::Scratch | Space::Local))
    }

    /// The place of an input or an output.
    pub fn slot(&self) -> Slot {
        debug_assert!(self.op.reads_slot() || self.op == Op::StoreOutput);
        Slot(self.imm)
    }

    pub fn with_offset(mut self, offset: Value, imm: u32) -> Self {
        debug_assert!(self.space().is_some());
        (self.args[1], self.imm) = (offset, imm);
        self
    }

    /// The positions of the operands that are descriptors, or their addresses.
    pub fn descriptors(&self) -> impl Iterator<Item = usize> + use<> {
        let is_buffer = self.space() == Some(Space::Buffer);
        let names = if self.op.touches_memory() { self.op.operand_names() } else { &[] };
        (0..names.len()).filter(move |&n| matches!(names[n], "image" | "sampler") || (is_buffer && n == 0))
    }
}
