//! A read-only file of records behind a sorted table.

use super::record::{Marker, Name, Piece, Record};
use crate::codec::Codec;
use memmap2::Mmap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

pub const PACK_MAGIC: &[u8; 8] = b"WJPACK\0\x01";

const HEADER_BYTES: usize = PACK_MAGIC.len() + size_of::<u64>();
/// A kind, a key, a size and an offset.
const ROW_BYTES: usize = 48;
const NAME_BYTES: usize = 36;
const MARKER: Marker = [0; 8];

pub struct Pack<Bytes = Mmap> {
    bytes: Bytes,
    table: Range<usize>,
}

impl Pack {
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: whoever names a pack promises that it does not change; `write_pack`'s callers replace the file.
        let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
        Self::new(bytes).ok_or_else(|| io::Error::other("not a wavejit pack, or one that is cut off"))
    }
}

impl<Bytes: AsRef<[u8]>> Pack<Bytes> {
    pub fn new(bytes: Bytes) -> Option<Self> {
        let mut rest = bytes.as_ref().strip_prefix(PACK_MAGIC)?;
        let rows = usize::try_from(u64::take(&mut rest)?).ok().filter(|&rows| rows <= rest.len() / ROW_BYTES)?;
        Some(Self { bytes, table: HEADER_BYTES..HEADER_BYTES + rows * ROW_BYTES })
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    pub fn find(&self, name: &Name) -> Option<Record<&[u8]>> {
        let wanted = row_name(name);
        let row = self.rows().binary_search_by(|row| row[..NAME_BYTES].cmp(&wanted)).ok()?;
        self.record(&self.rows()[row])
    }

    /// Every record in order, and in between them what is damaged.
    pub fn scan(&self) -> impl Iterator<Item = Piece<'_>> {
        let (mut position, end) = (self.table.end, self.bytes().len());
        let mut rows = self.rows().iter();
        let mut next = None;
        std::iter::from_fn(move || {
            // Records do not overlap. Checking only those that lie ahead keeps a hostile table linear.
            while next.is_none() {
                let Some(row) = rows.next() else { break };
                let lies_ahead = |at: &Range<usize>| position <= at.start && at.start < at.end && at.end <= end;
                next = extent(row).filter(lies_ahead).map(|at| (at, row));
            }
            let piece = match next.take_if(|(extent, _)| extent.start == position) {
                Some((extent, row)) => (extent, self.record(row)),
                None if position == end => return None,
                None => (position..next.as_ref().map_or(end, |(extent, _)| extent.start), None),
            };
            position = piece.0.end;
            Some(piece)
        })
    }

    fn rows(&self) -> &[[u8; ROW_BYTES]] {
        self.bytes()[self.table.clone()].as_chunks().0
    }

    fn record(&self, row: &[u8; ROW_BYTES]) -> Option<Record<&[u8]>> {
        let bytes = self.bytes().get(extent(row)?).filter(|bytes| bytes.starts_with(&MARKER))?;
        Record::check(bytes).filter(|record| row.starts_with(&row_name(&record.name())))
    }
}

/// `table` has each record's name and size, sorted by name; `records` has them in the same order.
pub fn write_pack(
    out: &mut impl Write,
    table: &[(Name, u32)],
    records: impl Iterator<Item = io::Result<Record>>,
) -> io::Result<()> {
    let mut head = PACK_MAGIC.to_vec();
    (table.len() as u64).put(&mut head);
    let mut offset = (HEADER_BYTES + table.len() * ROW_BYTES) as u64;
    for (name, bytes) in table {
        head.extend(row_name(name));
        bytes.put(&mut head);
        offset.put(&mut head);
        offset += u64::from(*bytes);
    }
    out.write_all(&head)?;
    records.into_iter().try_for_each(|record| out.write_all(record?.marked(MARKER)))
}

fn row_name(&(kind, key): &Name) -> [u8; NAME_BYTES] {
    let mut name = [0; NAME_BYTES];
    name[0] = kind as u8;
    name[NAME_BYTES - key.len()..].copy_from_slice(&key);
    name
}

fn extent(row: &[u8; ROW_BYTES]) -> Option<Range<usize>> {
    let mut fields = &row[NAME_BYTES..];
    let (bytes, offset) = (u32::take(&mut fields)?, usize::try_from(u64::take(&mut fields)?).ok()?);
    Some(offset..offset.checked_add(bytes as usize)?)
}
