//! A read-only file of records behind a sorted table.
//!
//! Nothing is mapped or remembered, and each record is checked. So a pack may be overwritten while it is in use.

use super::Format;
use super::record::{MAX_RECORD_BYTES, Marker, Name, Piece, Record};
use crate::codec::Codec;
use std::cmp::Ordering;
use std::io::{self, Write};
use std::ops::Range;

const HEADER_BYTES: usize = Format::CURRENT.pack_magic().len() + size_of::<u64>();
/// A kind, a key, a size and an offset.
const ROW_BYTES: usize = 48;
const NAME_BYTES: usize = 36;
/// A search reads this much of the table at once.
const ROWS_AT_ONCE: usize = 64;
const MARKER: Marker = [0; 8];

type Row = [u8; ROW_BYTES];

/// A file, or its bytes.
pub trait Storage {
    fn length(&self) -> io::Result<usize>;

    /// Returns fewer bytes where the file ends early.
    fn read(&self, extent: Range<usize>) -> io::Result<Vec<u8>>;
}

impl Storage for &[u8] {
    fn length(&self) -> io::Result<usize> {
        Ok(self.len())
    }

    fn read(&self, extent: Range<usize>) -> io::Result<Vec<u8>> {
        Ok(self.get(extent.start..extent.end.min(self.len())).unwrap_or_default().to_vec())
    }
}

pub struct Pack<File>(pub File);

pub fn has_pack_magic(start: &[u8]) -> bool {
    Format::ALL.iter().any(|format| start.starts_with(&format.pack_magic()))
}

impl<File: Storage> Pack<File> {
    /// Fails for what is no pack.
    pub fn count_rows(&self) -> io::Result<usize> {
        let (header, room) = (self.0.read(0..HEADER_BYTES)?, self.0.length()?.saturating_sub(HEADER_BYTES));
        let stated = header.last_chunk().filter(|_| header.len() == HEADER_BYTES && has_pack_magic(&header));
        let rows = stated.map(|&count| u64::from_le_bytes(count) as usize).filter(|&rows| rows <= room / ROW_BYTES);
        rows.ok_or_else(|| io::Error::other("not a wavejit pack, or one that is cut off"))
    }

    pub fn find(&self, name: &Name) -> io::Result<Option<Record>> {
        let wanted = row_name(name);
        let mut rows = 0..self.count_rows()?;
        while rows.len() > ROWS_AT_ONCE {
            let middle = rows.start.midpoint(rows.end);
            match self.read_rows(middle..middle + 1)?.get(..NAME_BYTES).map(|name| name.cmp(&wanted)) {
                Some(Ordering::Less | Ordering::Equal) => rows.start = middle,
                Some(Ordering::Greater) | None => rows.end = middle,
            }
        }
        let rows = self.read_rows(rows)?;
        rows.as_chunks().0.iter().find(|row| row.starts_with(&wanted)).map_or(Ok(None), |row| self.record(row))
    }

    /// Visits every record in order, and whatever is damaged: a row, or bytes that no sound row leads to.
    pub fn scan(&self, mut visit: impl FnMut(Piece<Vec<u8>>)) -> io::Result<()> {
        let table = self.read_rows(0..self.count_rows()?)?;
        let (mut position, end) = (row_offset(0) + table.len(), self.0.length()?);
        let mut previous: &[u8] = &[];
        for (number, row) in table.as_chunks().0.iter().enumerate() {
            // Records do not overlap. Reading only those that lie ahead keeps a hostile table linear.
            let extent = extent(row).filter(|at| position <= at.start && at.start < at.end && at.end <= end);
            let Some(extent) = extent else {
                visit((row_offset(number)..row_offset(number + 1), None));
                continue;
            };
            if position < extent.start {
                visit((position..extent.start, None));
            }
            position = extent.end;
            // A search would not find a row that is out of order.
            let record = self.record(row)?.filter(|_| previous < &row[..NAME_BYTES]);
            if record.is_some() {
                previous = &row[..NAME_BYTES];
            }
            visit((extent, record));
        }
        if position < end {
            visit((position..end, None));
        }
        Ok(())
    }

    fn read_rows(&self, rows: Range<usize>) -> io::Result<Vec<u8>> {
        self.0.read(row_offset(rows.start)..row_offset(rows.end))
    }

    fn record(&self, row: &Row) -> io::Result<Option<Record>> {
        let Some(extent) = extent(row).filter(|extent| extent.len() <= MAX_RECORD_BYTES) else { return Ok(None) };
        let is_listed =
            |record: &Record| record.bytes().starts_with(&MARKER) && row.starts_with(&row_name(&record.name()));
        Ok(Record::check(self.0.read(extent)?).filter(is_listed))
    }
}

/// `table` has each record's name and size, sorted by name; `records` has them in the same order.
pub fn write_pack(
    out: &mut impl Write,
    table: &[(Name, u32)],
    records: impl Iterator<Item = io::Result<Record>>,
) -> io::Result<()> {
    let mut head = Format::CURRENT.pack_magic().to_vec();
    (table.len() as u64).put(&mut head);
    let mut offset = row_offset(table.len()) as u64;
    for (name, bytes) in table {
        head.extend(row_name(name));
        bytes.put(&mut head);
        offset.put(&mut head);
        offset += u64::from(*bytes);
    }
    out.write_all(&head)?;
    records.into_iter().try_for_each(|record| out.write_all(record?.marked(MARKER)))
}

fn row_offset(row: usize) -> usize {
    HEADER_BYTES + row * ROW_BYTES
}

fn row_name(&(kind, key): &Name) -> [u8; NAME_BYTES] {
    let mut name = [0; NAME_BYTES];
    name[0] = kind as u8;
    name[NAME_BYTES - key.len()..].copy_from_slice(&key);
    name
}

fn extent(row: &Row) -> Option<Range<usize>> {
    let mut fields = &row[NAME_BYTES..];
    let (bytes, offset) = (u32::take(&mut fields)?, usize::try_from(u64::take(&mut fields)?).ok()?);
    Some(offset..offset.checked_add(bytes as usize)?)
}
