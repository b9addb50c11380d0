//! Packs what passes from the vertex shader to the fragment shader.

use super::{Source, Sources, outputs};
use crate::ir::{Body, Flags, Graphics, Slot, Value, Values};

/// Moves the vertex shader's varyings to the lowest locations, the interpolated ones first. Returns
/// where the fragment shader finds each of its inputs, and how many locations they take.
pub fn pack(vertex: &mut Body, fragment: &Graphics) -> (Sources, u32) {
    let mut sources = [Source::Constant(0); Slot::COUNT];
    let stores: Values = outputs(vertex).filter(|&at| vertex[at].slot().is_varying()).collect();
    let class_of =
        |slot: Slot| usize::from(fragment.flat.contains(slot)) + 2 * usize::from(fragment.per_vertex.contains(slot));
    let mut classes: [Values; 4] = Default::default();
    stores.into_iter().for_each(|at| classes[class_of(vertex[at].slot())].push(at));
    let mut next = 0u32;
    for class in classes {
        let mut passed = Values::new();
        for at in class {
            let (value, slot) = (vertex[at].value(), vertex[at].slot());
            let twin = passed.iter().copied().find(|&other: &Value| vertex[other].value() == value);
            sources[slot.index()] = match (vertex.bits(value), twin) {
                (Some(bits), _) => Source::Constant(bits as u32),
                (_, Some(twin)) => {
                    vertex.set_flags(twin, vertex[twin].flags | Flags::EXACT.when(vertex[at].flags.has(Flags::EXACT)));
                    Source::Slot(vertex[twin].slot())
                }
                _ => {
                    vertex.set_imm(at, next);
                    sources[slot.index()] = Source::Slot(Slot(next));
                    passed.push(at);
                    next += 1;
                    continue;
                }
            };
            vertex.erase(at);
        }
        next = next.next_multiple_of(4);
    }
    (sources, next / 4)
}
