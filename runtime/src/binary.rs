//! A compiled shader, and its serialized form.

use crate::codec::Codec;
use crate::guest::memory;
use crate::host::Executable;
use crate::{Error, ErrorKind, IDENTITY, Metadata, Result, Stage, Statistics};
use std::sync::{Arc, OnceLock};
use std::{fmt, iter};

const MAGIC: &[u8; 8] = b"WJBINARY";

/// Position-independent code, followed by its constant tables. Clones share it.
///
/// A graphics pipeline's binary is its first stage, and leads to the other through [`Binary::stage`].
#[derive(Clone)]
pub struct Binary(Arc<Shared>);

struct Shared {
    /// Without bytes, if there are `pieces`.
    compiled: wavejit_compiler::Binary,
    pieces: Option<Pieces>,
    next_stage: Option<Binary>,
    /// Mapped by the first dispatch.
    executable: OnceLock<Executable>,
}

/// A linked stage shares its code with the libraries, until someone wants it in one run to upload or to map.
pub(crate) struct Pieces {
    shader: Binary,
    part: Option<Arc<wavejit_compiler::Binary>>,
    joined: OnceLock<Vec<u8>>,
}

impl Pieces {
    pub fn new(shader: &Binary, part: Option<Arc<wavejit_compiler::Binary>>) -> Self {
        Self { shader: shader.clone(), part, joined: OnceLock::new() }
    }

    /// All of the linked stage but its bytes.
    pub fn describe(&self) -> wavejit_compiler::Binary {
        let shader = &self.shader.0.compiled;
        self.part.as_ref().map_or_else(|| shader.without_bytes(), |part| wavejit_compiler::join(shader, part))
    }

    fn bytes(&self) -> &[u8] {
        let Some(part) = &self.part else { return self.shader.bytes() };
        self.joined.get_or_init(|| wavejit_compiler::joined_bytes(&self.shader.0.compiled, part))
    }
}

impl Binary {
    pub(crate) fn of_stages(stages: Vec<wavejit_compiler::Binary>) -> Option<Self> {
        stages.into_iter().rfold(None, |next_stage, compiled| Some(Self::new(compiled, None, next_stage)))
    }

    pub(crate) fn new(compiled: wavejit_compiler::Binary, pieces: Option<Pieces>, next_stage: Option<Self>) -> Self {
        if cfg!(debug_assertions) {
            // That checks that the codec has every field.
            compiled.metadata.put(&mut Vec::new());
        }
        Self(Arc::new(Shared { compiled, pieces, next_stage, executable: OnceLock::new() }))
    }

    /// Whether it lacks a prolog or an epilog, which [`Runtime::link`](crate::Runtime::link) adds.
    pub fn needs_link(&self) -> bool {
        self.stages().any(|stage| stage.metadata().missing_part.is_some())
    }

    /// This one, and then the fragment stage if it has one. Where the sample count was left open and the fragment
    /// code depends on it, there is such a stage for each count.
    pub fn stages(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |stage| stage.0.next_stage.as_ref())
    }

    pub fn stage(&self, stage: Stage) -> Option<&Self> {
        self.stages().find(|binary| binary.metadata().stage == stage)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.pieces.as_ref().map_or(&self.0.compiled.bytes, Pieces::bytes)
    }

    /// Like `bytes`, but a lack of memory is an error.
    pub fn try_bytes(&self) -> Result<&[u8]> {
        let apart = self.0.pieces.as_ref().filter(|pieces| pieces.part.is_some() && pieces.joined.get().is_none());
        apart.map_or(Ok(()), |pieces| memory::ensure(pieces.shader.bytes().len()))?;
        Ok(self.bytes())
    }

    pub fn metadata(&self) -> &Metadata {
        &self.0.compiled.metadata
    }

    pub fn statistics(&self) -> &Statistics {
        &self.0.compiled.statistics
    }

    pub fn serialize(&self) -> Vec<u8> {
        self.serialize_into(Vec::with_capacity(self.serialized_bound()))
    }

    /// Like `serialize`, but a lack of memory is an error.
    pub fn try_serialize(&self) -> Result<Vec<u8>> {
        self.stages().try_for_each(|stage| stage.try_bytes().map(drop))?;
        memory::with_capacity(self.serialized_bound()).map(|room| self.serialize_into(room))
    }

    fn serialized_bound(&self) -> usize {
        const METADATA_BYTES: usize = 4096;
        self.stages().map(|stage| stage.bytes().len() + stage.metadata().entry.len() + METADATA_BYTES).sum()
    }

    fn serialize_into(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.extend_from_slice(MAGIC);
        self.put(&mut bytes);
        blake3::hash(&bytes).as_bytes().put(&mut bytes);
        bytes
    }

    /// Refuses data that is damaged or from another compiler. The checksum is no signature: the data holds code,
    /// so it must come from where code may.
    pub fn deserialize(bytes: &[u8]) -> Result<Self> {
        let bad = |message: &str| Error::new(ErrorKind::BadData, message);
        let body = bytes.split_last_chunk().filter(|(body, checksum)| blake3::hash(body) == **checksum);
        let mut body = body
            .and_then(|(body, _)| body.strip_prefix(MAGIC))
            .ok_or_else(|| bad("the data is damaged, or is not a wavejit binary"))?;
        memory::ensure(body.len())?;
        Self::take(&mut body).ok_or_else(|| bad("the binary comes from another version of wavejit"))
    }

    pub(crate) fn executable(&self) -> &OnceLock<Executable> {
        &self.0.executable
    }
}

impl Codec for Binary {
    fn put(&self, out: &mut Vec<u8>) {
        IDENTITY.put(out);
        (self.stages().count() as u8).put(out);
        for stage in self.stages() {
            match stage.0.pieces {
                Some(_) => wavejit_compiler::Binary { bytes: stage.bytes().into(), ..stage.0.compiled.without_bytes() }
                    .put(out),
                None => stage.0.compiled.put(out),
            }
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        *input = input.strip_prefix(&IDENTITY)?;
        Self::of_stages(Codec::take_all(u8::take(input)?.into(), input)?)
    }
}

impl PartialEq for Binary {
    fn eq(&self, other: &Self) -> bool {
        (self.bytes(), self.metadata(), self.statistics(), &self.0.next_stage)
            == (other.bytes(), other.metadata(), other.statistics(), &other.0.next_stage)
    }
}

impl Eq for Binary {}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary").field("metadata", self.metadata()).finish_non_exhaustive()
    }
}
