//! Finds an earlier instruction that equals a new one: a hash table whose buckets are searched all at once.

use super::{Body, Inst, Value};
use crate::support::List;

pub(super) const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
/// An entry is a value under a few bits of its hash, which spare most searches a look at the instruction.
const VALUE_BITS: u32 = (1 << 24) - 1;
const WAYS: usize = 4;

/// The latest entry comes first. Zero is free, since the root block is never numbered.
type Bucket = [u32; WAYS];

#[derive(Default)]
pub(super) struct Numbering {
    /// What finds its own full goes into the next.
    buckets: List<Bucket>,
    room: usize,
}

impl Numbering {
    /// Empties it, with room for a body of this length.
    pub fn reset(&mut self, insts: usize) {
        self.buckets.reset((insts * 2 / 3).next_power_of_two().max(16), [0; WAYS]);
        self.room = self.buckets.len() * 3 / 2;
    }

    /// Enters an instruction if it is plain that none equals it. That takes one branch, which is nearly always taken.
    #[inline(always)]
    pub fn try_enter(&mut self, inst: &Inst, value: Value) -> bool {
        let (hash, mask) = (hash(inst), self.buckets.len() - 1);
        let bucket = &mut self.buckets[hash as usize & mask];
        let has_like = bucket.iter().fold(false, |any, &entry| any | (entry ^ hash <= VALUE_BITS));
        if has_like | (bucket[WAYS - 1] != 0) | (self.room == 0) | (value.0 > VALUE_BITS) {
            return false;
        }
        *bucket = [hash & !VALUE_BITS | value.0, bucket[0], bucket[1], bucket[2]];
        self.room -= 1;
        true
    }

    /// Gives the equal of `value` if there is one that `serves`, and otherwise enters it.
    pub fn find_or_enter(&mut self, body: &Body, value: Value, serves: impl Fn(Value) -> bool) -> Option<Value> {
        if self.room == 0 {
            self.grow(body);
        }
        let (inst, hash) = (&body[value], hash(&body[value]));
        let is_equal = |&entry: &u32| entry ^ hash <= VALUE_BITS && inst.equals(&body[Value(entry & VALUE_BITS)]);
        let mut index = hash as usize;
        let entry = loop {
            index &= self.buckets.len() - 1;
            let bucket = &mut self.buckets[index];
            if let Some(way) = bucket.iter().position(is_equal) {
                break &mut bucket[way];
            }
            if bucket[WAYS - 1] == 0 {
                *bucket = [0, bucket[0], bucket[1], bucket[2]];
                self.room -= 1;
                break &mut bucket[0];
            }
            index += 1;
        };
        let found = Value(*entry & VALUE_BITS);
        if found != Value::ROOT && serves(found) {
            return Some(found);
        }
        if value.0 <= VALUE_BITS {
            *entry = hash & !VALUE_BITS | value.0;
        }
        None
    }

    #[cold]
    fn grow(&mut self, body: &Body) {
        let entries: List<u32> = self.buckets.iter().flatten().copied().filter(|&entry| entry != 0).collect();
        self.reset(4 * entries.len());
        for entry in entries {
            let (mask, hash) = (self.buckets.len() - 1, hash(&body[Value(entry & VALUE_BITS)]) as usize);
            let index = (hash..).map(|index| index & mask).find(|&index| self.buckets[index][WAYS - 1] == 0);
            let bucket = &mut self.buckets[index.expect("some bucket has room")];
            *bucket = [entry, bucket[0], bucket[1], bucket[2]];
            self.room -= 1;
        }
    }
}

impl Inst {
    #[inline]
    fn equals(&self, other: &Self) -> bool {
        (other.args, other.imm, other.flags, other.ty) == (self.args, self.imm, self.flags, self.ty)
            && other.op == self.op
    }
}

#[inline(always)]
fn hash(inst: &Inst) -> u32 {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let first = pair(inst.args[0].0, inst.args[1].0).wrapping_mul(HASH_FACTOR);
    ((first.rotate_left(29) ^ pair(inst.imm, inst.args[2].0)).wrapping_mul(HASH_FACTOR) >> 32) as u32
}
