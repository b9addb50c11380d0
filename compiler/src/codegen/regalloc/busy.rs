//! Which registers are taken at which points: a row of bits for each register.

use super::lives::Range;
use crate::support::List;

#[derive(Default)]
pub struct Busy {
    /// The rows at least up to the highest register that has been taken.
    words: List<u64>,
    row_words: usize,
}

/// Some points within one word of a row.
#[derive(Clone, Copy)]
pub struct Points {
    word: usize,
    bits: u64,
}

impl Points {
    /// Bit 0 of `moments` is the instruction's reading, and bit 1 its writing.
    pub fn of_inst(at: usize, moments: u8) -> Self {
        Self { word: at / 32, bits: u64::from(moments) << (2 * at % 64) }
    }

    /// The first and the last of a range's words, which may be one.
    #[inline]
    pub fn ends(range: Range) -> [Self; 2] {
        let (first, last) = (range.start as usize / 64, (range.end as usize - 1) / 64);
        let (from, up_to) = (u64::MAX << (range.start % 64), u64::MAX >> (63 - (range.end - 1) % 64));
        let common = if first == last { from & up_to } else { u64::MAX };
        [Self { word: first, bits: from & common }, Self { word: last, bits: up_to & common }]
    }
}

/// The same points in every row.
pub struct Column<'a> {
    words: &'a [u64],
    stride: usize,
    bits: u64,
}

impl Column<'_> {
    #[inline(always)]
    pub fn is_free(&self, register: usize) -> bool {
        self.words.get(register * self.stride).is_none_or(|word| word & self.bits == 0)
    }
}

impl Busy {
    pub fn start(&mut self, insts: usize) {
        self.words.clear();
        // An odd length spreads a column over all the sets of the processor's cache.
        self.row_words = (insts / 32 + 1) | 1;
    }

    #[inline]
    pub fn is_free(&self, register: usize, points: Points) -> bool {
        self.column(points).is_free(register)
    }

    #[inline(always)]
    pub fn column(&self, points: Points) -> Column<'_> {
        Column { words: self.words.get(points.word..).unwrap_or_default(), stride: self.row_words, bits: points.bits }
    }

    /// Points of `range` among which the register is taken.
    #[inline]
    pub fn conflict(&self, register: usize, range: Range) -> Option<Points> {
        let row = self.words.get(register * self.row_words..)?.get(..self.row_words)?;
        let ends @ [first, last] = Points::ends(range);
        ends.into_iter().find(|points| row[points.word] & points.bits != 0).or_else(|| {
            let between = row.get(first.word + 1..last.word)?;
            // Or-ing first is far quicker than searching, and what gets here is mostly free.
            let any = between.iter().fold(0, |any, word| any | word);
            let found = (any != 0).then(|| between.iter().position(|&word| word != 0))??;
            Some(Points { word: first.word + 1 + found, bits: u64::MAX })
        })
    }

    /// Takes the first of `registers` that is allowed, and free in `range`.
    #[inline(always)]
    pub fn take_first(&mut self, registers: &[u8], allowed: &[bool], range: Range) -> Option<u8> {
        let ([first, last], mut registers) = (Points::ends(range), registers.iter().copied());
        let mut probe = first;
        loop {
            let column = self.column(probe);
            let register = registers.find(|&register| column.is_free(register.into()))?;
            match &mut self.row(register.into())[first.word..=last.word] {
                _ if !allowed[usize::from(register)] => continue,
                [only] => *only |= first.bits,
                [head, between @ .., tail]
                    if (*head & first.bits | *tail & last.bits) == 0 && between.iter().all(|&word| word == 0) =>
                {
                    (*head, *tail) = (*head | first.bits, *tail | last.bits);
                    between.fill(u64::MAX);
                }
                _ => {
                    // Where this one is busy the next are likely to be, which spares a walk along each.
                    probe = self.conflict(register.into(), range).unwrap_or(probe);
                    continue;
                }
            }
            return Some(register);
        }
    }

    #[inline(always)]
    fn row(&mut self, register: usize) -> &mut [u64] {
        if self.words.len() <= register * self.row_words {
            // Several at a time, since the next are soon wanted.
            self.words.resize((register + 1).next_multiple_of(8) * self.row_words, 0);
        }
        &mut self.words[register * self.row_words..]
    }

    #[inline]
    pub fn set(&mut self, register: usize, ranges: &[Range], is_taken: bool) {
        let (row, fill) = (self.row(register), u64::from(is_taken).wrapping_neg());
        for ends @ [first, last] in ranges.iter().map(|&range| Points::ends(range)) {
            // Both are read first: where they are one word, the second need not wait for the first.
            let words = ends.map(|Points { word, bits }| row[word] & !bits | fill & bits);
            (row[first.word], row[last.word]) = (words[0], words[1]);
            if first.word + 1 < last.word {
                row[first.word + 1..last.word].fill(fill);
            }
        }
    }
}
