//! Checksummed records, and the segments that hold them one after another.

use super::Format;
use crate::Key;
use std::io;
use std::ops::Range;

/// Starts every record of one segment. It is random, so that no shader can plant a record in its own bytes for a
/// scan to find after damage.
pub type Marker = [u8; 8];

pub const SEGMENT_HEADER_BYTES: usize = Format::CURRENT.segment_magic().len() + size_of::<Marker>();
pub const MAX_RECORD_BYTES: usize = 128 << 20;

const MARKER: Range<usize> = 0..8;
/// Covers all that follows it.
const CHECKSUM: Range<usize> = 8..24;
const KIND: Range<usize> = 24..28;
const PAYLOAD_BYTES: Range<usize> = 28..32;
const KEY: Range<usize> = 32..64;
const HEADER_BYTES: usize = KEY.end;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    EntryOfFormat1 = 1,
    /// SPIR-V, under its digest.
    Module = 2,
    /// A binary and its recipe, under the request's key.
    Entry = 3,
}

impl Kind {
    fn from_number(number: u32) -> Option<Self> {
        [Self::EntryOfFormat1, Self::Module, Self::Entry].into_iter().find(|&kind| kind as u32 == number)
    }

    pub fn is_entry(self) -> bool {
        self != Self::Module
    }
}

/// What a record is found by.
pub type Name = (Kind, Key);

/// A record whose checksum is right.
#[derive(Clone)]
pub struct Record<Bytes = Vec<u8>>(Bytes);

impl Record {
    /// The payload is `parts`, joined.
    pub fn new((kind, key): Name, parts: &[&[u8]]) -> io::Result<Self> {
        let payload_bytes: usize = parts.iter().map(|part| part.len()).sum();
        let mut bytes = vec![0; HEADER_BYTES];
        bytes.try_reserve_exact(payload_bytes)?;
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        bytes[KIND].copy_from_slice(&(kind as u32).to_le_bytes());
        bytes[PAYLOAD_BYTES].copy_from_slice(&(payload_bytes as u32).to_le_bytes());
        bytes[KEY].copy_from_slice(&key);
        let checksum = blake3::hash(&bytes[CHECKSUM.end..]);
        bytes[CHECKSUM].copy_from_slice(&checksum.as_bytes()[..CHECKSUM.len()]);
        Ok(Self(bytes))
    }

    pub fn marked(&mut self, marker: Marker) -> &[u8] {
        self.0[MARKER].copy_from_slice(&marker);
        &self.0
    }
}

impl<Bytes: AsRef<[u8]>> Record<Bytes> {
    /// Accepts exactly one whole record.
    pub fn check(bytes: Bytes) -> Option<Self> {
        let all = bytes.as_ref();
        let sound = stated_length(all) == Some(all.len())
            && Kind::from_number(word(all, KIND)).is_some()
            && blake3::hash(&all[CHECKSUM.end..]).as_bytes().starts_with(&all[CHECKSUM]);
        sound.then_some(Self(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_ref()
    }

    pub fn name(&self) -> Name {
        let kind = Kind::from_number(word(self.bytes(), KIND)).expect("the kind has been checked");
        (kind, self.bytes()[KEY].try_into().expect("the range is a key long"))
    }

    pub fn checksum(&self) -> u128 {
        u128::from_le_bytes(self.bytes()[CHECKSUM].try_into().expect("the range is 16 bytes long"))
    }

    pub fn payload(&self) -> &[u8] {
        &self.bytes()[HEADER_BYTES..]
    }

    pub fn copied(&self) -> io::Result<Record> {
        Record::new(self.name(), &[self.payload()])
    }
}

fn word(header: &[u8], field: Range<usize>) -> u32 {
    u32::from_le_bytes(header[field].try_into().expect("the range is a word long"))
}

fn stated_length(bytes: &[u8]) -> Option<usize> {
    let length = word(bytes.get(..HEADER_BYTES)?, PAYLOAD_BYTES) as usize + HEADER_BYTES;
    (length <= bytes.len()).then_some(length)
}

pub fn segment_marker(segment: &[u8]) -> Option<Marker> {
    Format::ALL.iter().find_map(|format| segment.strip_prefix(&format.segment_magic()))?.first_chunk().copied()
}

/// A stretch of a file: a record, or bytes that are none.
pub type Piece<Bytes> = (Range<usize>, Option<Record<Bytes>>);

/// Splits a segment into pieces, in linear time. Damage reaches to the next marker.
pub fn scan(segment: &[u8]) -> impl Iterator<Item = Piece<&[u8]>> {
    /// Each damaged record may claim the rest of the segment, and hashing that for every one would be quadratic.
    const MAX_WASTED_PASSES: usize = 16;
    let marker = segment_marker(segment);
    let mut position = if marker.is_some() { SEGMENT_HEADER_BYTES } else { 0 };
    let mut wasted = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (position, segment.get(position..).filter(|rest| !rest.is_empty())?);
        let marker = marker.filter(|_| wasted / MAX_WASTED_PASSES <= segment.len());
        let length = marker.filter(|marker| rest.starts_with(marker)).and_then(|_| stated_length(rest));
        let record = length.and_then(|length| Record::check(&rest[..length]));
        position += match &record {
            Some(record) => record.bytes().len(),
            None => {
                wasted += length.unwrap_or(0);
                let next = marker.and_then(|marker| rest[1..].windows(marker.len()).position(|bytes| bytes == marker));
                next.map_or(rest.len(), |skipped| skipped + 1)
            }
        };
        Some((start..position, record))
    })
}
