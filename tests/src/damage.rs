//! Random damage to a module, of kinds that get past the first checks.

use crate::harness::{bytes, words};
use fastrand::Rng;
use std::ops::Range;

const HEADER_WORDS: usize = 5;

/// Where each instruction lies, in words, as far as their lengths make sense.
pub fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let fits = |range: &Range<usize>| !range.is_empty() && range.end <= words.len();
    let from = |start: usize| words.get(start).map(|word| start..start + (word >> 16) as usize).filter(fits);
    std::iter::successors(from(HEADER_WORDS), |last| from(last.end)).collect()
}

/// One to three edits, all but the rarest of which keep instructions whole.
pub fn damage(module: &[u8], seed: u64) -> Vec<u8> {
    let (mut rng, mut words) = (Rng::with_seed(seed), words(module));
    for _ in 0..rng.u32(1..=2) + rng.u32(..2) * rng.u32(..2) {
        let all = instructions(&words);
        if all.is_empty() {
            break;
        }
        let [this, other] = [(); 2].map(|()| all[rng.usize(..all.len())].clone());
        let operand = (this.len() > 1).then(|| rng.usize(this.start + 1..this.end));
        let alike: Vec<&Range<usize>> = all.iter().filter(|range| words[range.start] == words[this.start]).collect();
        let twin = alike[rng.usize(..alike.len())].start;
        match (rng.u32(..16), operand) {
            (0..4, Some(at)) => words[at] = words[at - this.start + twin],
            (4..7, Some(at)) => words[at] = rng.u32(..=words[3]),
            (7, Some(at)) => words[at] = [0, 1, 3, 64, 0xffff, 1 << 24, 1 << 30, 1 << 31, u32::MAX][rng.usize(..9)],
            (8, Some(at)) => words[at] = words[at].wrapping_add_signed(rng.i32(-2..=2)),
            (9, Some(at)) => {
                words.remove(at);
                words[this.start] -= 1 << 16;
            }
            (10, _) => words[this.start] = words[this.start] & !0xffff | words[other.start] & 0xffff,
            (11, _) => words[this.start] = words[this.start] & !0xffff | rng.u32(..400),
            (12, _) => drop(words.splice(this.start..this.start, words[other].to_vec())),
            (13, _) => {
                let span = this.start.min(other.start)..this.end.max(other.end);
                words[span].rotate_left(if this.start < other.start { this.len() } else { other.len() });
            }
            (14, _) if rng.u32(..4) == 0 => {
                words[this.start] ^= 1 << rng.u32(..32);
                break;
            }
            _ => drop(words.drain(this)),
        }
    }
    bytes(words)
}
