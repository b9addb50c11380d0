//! SALU operations and scalar loads.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Instant;

use super::{GARBAGE, Group, Wave};
use crate::alu::{Inputs, Outputs, ScalarDef, Scc, Shadowed};
use crate::bit;
use crate::fault::Result;
use crate::inst::{Reg, SavedExec, Scalar, ScalarFloatOp, ScalarLoad, ScalarOp};
use crate::texture::BufferDescriptor;

impl Wave<'_> {
    #[inline(always)]
    pub(super) fn scalar(&mut self, op: &ScalarOp) -> Result {
        let def = op.def;
        let [a, b] = [self.scalars.get(op.sources[0]), self.scalars.get(op.sources[1])];
        let scc = if def.signature.reads_flag { self.scalars.word(Reg::SCC) } else { Shadowed::default() };
        let (value, flag) = (def.run)(a.value, b.value, scc.value != 0);
        let (poison, flag_poison) =
            if a.poison | b.poison | scc.poison == 0 { (0, false) } else { spread(def, a, b, scc) };
        let dwords = def.signature.result_dwords();
        let result = Shadowed { value, poison: if dwords == 2 { poison } else { poison & 0xffff_ffff } };
        match def.scc {
            Scc::Kept => {}
            Scc::NonZero => self.scalars.set_scc(result.is_nonzero()),
            Scc::Computed => self.scalars.set_scc(Shadowed::flag(flag, flag_poison)),
        }
        if def.exec.is_some() {
            self.scalars.set(Reg::EXEC, dwords, result)?;
        }
        match op.dst {
            Some(dst) => self.scalars.set(dst, dwords, if def.exec == Some(SavedExec::Old) { b } else { result }),
            None => Ok(()),
        }
    }

    /// Runs the VALU's kernel, and takes one lane.
    pub(super) fn scalar_float(&mut self, op: &ScalarFloatOp) -> Result {
        let shift = if op.reads_high_half { 16 } else { 0 };
        let sources = op.sources.map(|source| self.scalars.get(source));
        let rows = sources.map(|source| [(source.value >> shift) as u32; 32]);
        let (kernel, mut outputs) = (op.def.directed.as_ref().unwrap_or(&op.def.kernel), Outputs::default());
        (kernel.run)(
            &Inputs { words: rows.each_ref().map(|row| [row; 2]), flags: 0, first_lane: 0, mode: self.mode },
            &mut outputs,
        );

        let mut used = sources.iter().zip(kernel.signature.sources());
        let is_poison =
            used.any(|(source, ty)| source.poison >> shift & if ty.is_half() { 0xffff } else { u64::MAX } != 0);
        let result = match op.dst {
            Reg::SCC => Shadowed::flag(bit(outputs.flags, 0), is_poison),
            _ => Shadowed { value: outputs.words[0][0].into(), poison: if is_poison { u64::MAX } else { 0 } },
        };
        self.scalars.set(op.dst, 1, result)
    }

    pub(super) fn scalar_load(&mut self, load: &ScalarLoad, group: &mut Group) -> Result {
        let offset = self.scalars.clean(load.soffset, "an offset")?.wrapping_add_signed(load.offset.into());
        let (base, in_range) = if load.is_buffer {
            let buffer = BufferDescriptor::new(self.scalars.descriptor(load.base)?);
            (buffer.address, (buffer.bytes().saturating_sub(offset & !3) / 4).min(load.dwords as u64) as usize)
        } else {
            (self.scalars.clean(Scalar::Pair(load.base), "an address")?, load.dwords)
        };
        // The hardware drops the low two bits of each part of the address.
        let address = (base & !3).wrapping_add(offset & !3);
        let (whole, last_bytes) = group.bus.scalar_readable(address, in_range)?;
        group.written.check_scalar_load(address, in_range)?;
        for i in 0..load.dwords {
            self.scalars.set_clean(load.dst.plus(i), whole.get(i).map_or(0, |cell| cell.load(Relaxed)));
        }
        if !last_bytes.is_empty() {
            self.scalars.set(load.dst.plus(whole.len()), 1, padded_with_poison(last_bytes))?;
        }
        Ok(())
    }

    /// The clock that all waves share. It ticks at 100 MHz of the host's time.
    pub(super) fn real_time(&mut self, dst: Reg, dwords: usize) -> Result {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        self.scalars.set(dst, dwords, Shadowed::clean(1 + (START.elapsed().as_nanos() / 10) as u64))
    }
}

fn padded_with_poison(low_bytes: &[AtomicU8]) -> Shadowed {
    let mut dword = GARBAGE.to_le_bytes();
    for (byte, cell) in dword.iter_mut().zip(low_bytes) {
        *byte = cell.load(Relaxed);
    }
    Shadowed { value: u32::from_le_bytes(dword).into(), poison: (u32::MAX << (8 * low_bytes.len())).into() }
}

/// The poison of the result, and of the flag.
fn spread(def: &ScalarDef, a: Shadowed, b: Shadowed, scc: Shadowed) -> (u64, bool) {
    let probe = |filling: u32| {
        (def.run)(a.filled(bit(filling, 0)), b.filled(bit(filling, 1)), scc.filled(bit(filling, 3)) != 0)
    };
    let poisoned = u32::from(a.poison != 0) | u32::from(b.poison != 0) << 1 | u32::from(scc.poison != 0) << 3;
    let (value, flag) = probe(0);
    let (changed, flag_changed) =
        def.spread.fillings(poisoned).map(probe).fold((0, false), |(changed, flag_changed), other| {
            (changed | other.0 ^ value, flag_changed || other.1 != flag)
        });
    def.spread.resolve([a, b, Shadowed::default()], changed, flag_changed)
}
