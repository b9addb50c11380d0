//! The container: a header, then blobs that each have a tag, a hash and a checksum.

use super::{damaged, unreadable};
use crate::Result;
use crate::guest::memory;
use flate2::Crc;
use flate2::read::ZlibDecoder;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use wavejit_compiler::spirv::limits::MODULE_BYTES;

pub const MAGIC: &[u8; 12] = b"\x81FOSSILIZEDB";

const FILE_HEADER_BYTES: u64 = 16;
/// 24 hex digits of tag, 16 of hash, and four words.
const BLOB_HEADER_BYTES: usize = 56;
/// The largest module, at five bytes a word, and its JSON.
const MAX_BLOB_BYTES: u32 = MODULE_BYTES / 4 * 5 + 4096;
const RAW: u32 = 1;
const DEFLATED: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Blob {
    /// `None` where another program uses the container, as Mesa does for its cache.
    pub tag: Option<u8>,
    pub hash: u64,
    offset: u64,
    stored_bytes: u32,
    format: u32,
    /// 0 if the writer left it out.
    crc: u32,
    bytes: u32,
}

impl Blob {
    fn parse(header: &[u8; BLOB_HEADER_BYTES], position: u64) -> Option<Self> {
        let digits = Some(&header[..40]).filter(|digits| digits.iter().all(u8::is_ascii_hexdigit))?;
        let (tag, hash) = str::from_utf8(digits).ok()?.split_at(24);
        let word = |index: usize| u32::from_le_bytes(header[40..].as_chunks().0[index]);
        Some(Self {
            tag: u8::from_str_radix(tag, 16).ok(),
            hash: u64::from_str_radix(hash, 16).ok()?,
            offset: position + BLOB_HEADER_BYTES as u64,
            stored_bytes: word(0),
            format: word(1),
            crc: word(2),
            bytes: word(3),
        })
    }

    /// Whitelists, blacklists and replay caches name entries of other databases. They hold nothing, or a time of use.
    pub fn is_only_a_name(&self) -> bool {
        const DEFLATE_OVERHEAD: u32 = 16;
        self.bytes <= u64::BITS / 8 && self.stored_bytes <= self.bytes + DEFLATE_OVERHEAD
    }

    fn end(&self) -> u64 {
        self.offset + u64::from(self.stored_bytes)
    }

    pub fn read(&self, file: &mut (impl Read + Seek + ?Sized)) -> Result<Vec<u8>> {
        if self.bytes.max(self.stored_bytes) > MAX_BLOB_BYTES {
            return Err(damaged("it is too large"));
        }
        // What it is decoded into is a few times its size.
        memory::ensure(self.stored_bytes as usize + 8 * self.bytes as usize)?;
        let mut stored = Vec::new();
        file.seek(SeekFrom::Start(self.offset)).map_err(unreadable)?;
        file.take(self.stored_bytes.into()).read_to_end(&mut stored).map_err(unreadable)?;
        let mut crc = Crc::new();
        crc.update(&stored);
        if self.crc != 0 && self.crc != crc.sum() {
            return Err(damaged("its checksum is wrong"));
        }
        let content = match self.format {
            RAW => stored,
            DEFLATED => {
                let mut inflated = Vec::new();
                let mut decoder = ZlibDecoder::new(&stored[..]).take(u64::from(self.bytes) + 1);
                decoder.read_to_end(&mut inflated).map_err(damaged)?;
                inflated
            }
            other => return Err(damaged(format!("its compression, {other}, is unknown"))),
        };
        if content.len() == self.bytes as usize { Ok(content) } else { Err(damaged("it is not the size that it says")) }
    }
}

pub enum Piece {
    Blob(Blob),
    /// The bytes from this offset to the next blob.
    Damage(u64),
    /// The file ends in the middle of a blob, as it does when the recorded program was killed.
    Cut(u64),
}

/// Walks the headers without reading what is between them.
pub fn walk(mut file: impl Read + Seek, mut visit: impl FnMut(Piece)) -> Result<()> {
    let mut header = Vec::new();
    file.by_ref().take(FILE_HEADER_BYTES).read_to_end(&mut header).map_err(unreadable)?;
    if !header.starts_with(MAGIC) && !MAGIC.starts_with(&header) {
        return Err(damaged("not a Fossilize database"));
    }
    match header.get(FILE_HEADER_BYTES as usize - 1) {
        Some(5 | 6) => walk_blobs(file, visit).map_err(unreadable),
        Some(version) => {
            Err(damaged(format!("this Fossilize database has version {version}; only 5 and 6 can be read")))
        }
        None => {
            visit(Piece::Cut(0));
            Ok(())
        }
    }
}

fn walk_blobs(file: impl Read + Seek, mut visit: impl FnMut(Piece)) -> io::Result<()> {
    let mut walker = Walker { file: BufReader::new(file), position: 0 };
    let length = walker.file.seek(SeekFrom::End(0))?;
    walker.position = length;

    let (mut position, mut previous) = (FILE_HEADER_BYTES, None::<Blob>);
    loop {
        let mut next = if position < length { walker.blob_at(position)? } else { None };
        if next.is_none() && position != length {
            // Either this header is damaged, or the size in the one before.
            next = walker.search(previous.map_or(position, |blob| blob.offset), length)?;
            let resumes = next.map_or(length, |blob| blob.offset - BLOB_HEADER_BYTES as u64);
            let overrun = previous.take_if(|blob| blob.end() > resumes);
            let at = overrun.map_or(position, |blob| blob.offset - BLOB_HEADER_BYTES as u64);
            visit(if next.is_some() { Piece::Damage(at) } else { Piece::Cut(at) });
        }
        previous.into_iter().for_each(|blob| visit(Piece::Blob(blob)));
        let Some(blob) = next else { return Ok(()) };
        (position, previous) = (blob.end(), next);
    }
}

struct Walker<File> {
    file: BufReader<File>,
    position: u64,
}

impl<File: Read + Seek> Walker<File> {
    fn blob_at(&mut self, position: u64) -> io::Result<Option<Blob>> {
        let mut header = [0; BLOB_HEADER_BYTES];
        self.file.seek_relative(position as i64 - self.position as i64)?;
        match self.file.read_exact(&mut header) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.position = self.file.stream_position()?;
                Ok(None)
            }
            result => {
                self.position = position + BLOB_HEADER_BYTES as u64;
                result.map(|()| Blob::parse(&header, position))
            }
        }
    }

    fn search(&mut self, from: u64, length: u64) -> io::Result<Option<Blob>> {
        // Any forty digits would pass for another program's entry.
        let is_ours = |blob: &Blob| blob.tag.is_some();
        (from..length).find_map(|at| self.blob_at(at).map(|blob| blob.filter(is_ours)).transpose()).transpose()
    }
}
