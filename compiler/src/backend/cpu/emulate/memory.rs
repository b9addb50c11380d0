//! Short ways to read tables, and to move texels as dwords.

use crate::ir::{Access, Builder, Flags, Input, Inst, Op, Space, Ty, Value};

impl Builder {
    /// `table[index]`, or the last entry. The table joins the shader's, unless it is there already.
    pub(crate) fn look_up(&mut self, table: &[u32], index: Value) -> Value {
        if let Some(index) = self.bits(index) {
            return self.u32(table[(index as usize).min(table.len() - 1)]);
        }
        let (bytes, tables): (Vec<u8>, _) =
            (table.iter().flat_map(|word| word.to_le_bytes()).collect(), &mut self.info.tables);
        let start = tables.windows(bytes.len()).rposition(|earlier| earlier == bytes).filter(|start| start % 4 == 0);
        let start = start.unwrap_or_else(|| {
            tables.resize(tables.len().next_multiple_of(4), 0);
            tables.extend_from_slice(&bytes);
            tables.len() - bytes.len()
        });
        let (address, index) = (self.input(Input::TableAddress), self.binary(Op::UMin, index, table.len() as u32 - 1));
        self.load_entry(address, start as u32, index)
    }

    /// The dword at `index` of a constant array that starts `start` bytes behind `address`.
    pub(crate) fn load_entry(&mut self, address: Value, start: u32, index: Value) -> Value {
        let operands = [address, self.binary(Op::Shl, index, 2)];
        let load = Inst::new(Op::Load(Access::scalar(Space::Global, 4)), Ty::B32, &operands);
        self.emit(load.with_imm(start).with_flags(Flags::READ_ONLY))
    }

    /// Emits a load of up to 16 bytes, whose type this settles, and pads its dwords with zeros.
    pub(crate) fn load_dwords(&mut self, mut load: Inst, bytes: u8) -> [Value; 4] {
        let dwords = u32::from(bytes).div_ceil(4);
        load.ty = if dwords == 1 { Ty::B32 } else { Ty::tuple(dwords) };
        let data = self.emit(load);
        [0, 1, 2, 3].map(|n| match dwords {
            _ if n >= dwords => Value::ZERO,
            1 => data,
            _ => self.extract(Ty::B32, data, n),
        })
    }

    /// The first `bytes` bytes of `words`, as a store takes them.
    pub(crate) fn dwords(&mut self, words: &[Value], bytes: u8) -> Value {
        if bytes <= 4 { words[0] } else { self.tuple(&words[..usize::from(bytes / 4)]) }
    }
}
