//! SPIR-V, and its digest.

use crate::guest::{Section, contain_panic, memory};
use crate::reflection::Reflection;
use crate::{Error, ErrorKind, Result, SpecValue};
use std::sync::{Arc, OnceLock};
use wavejit_compiler::spirv::{limits, reflect};

/// A SPIR-V binary. Clones share its bytes and its digest.
#[derive(Clone, Debug)]
pub struct Module(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    bytes: Option<Vec<u8>>,
    digest: OnceLock<[u8; 32]>,
}

impl Module {
    pub fn new(spirv: Vec<u8>) -> Self {
        Self(Arc::new(Shared { bytes: Some(spirv), digest: OnceLock::new() }))
    }

    /// Stands for a module that is not at hand. Its binaries can be found in a cache, but not compiled.
    pub fn from_digest(digest: [u8; 32]) -> Self {
        Self(Arc::new(Shared { bytes: None, digest: digest.into() }))
    }

    /// The BLAKE3 hash of the bytes, in this release and all later ones. It is computed on first use.
    pub fn digest(&self) -> [u8; 32] {
        self.0.digest.get().copied().unwrap_or_else(|| {
            let digest = blake3::hash(self.bytes().unwrap_or_default()).into();
            let _section = Section::enter();
            *self.0.digest.get_or_init(|| digest)
        })
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.0.bytes.as_deref()
    }

    /// Reads a module of any stage without compiling it. Array lengths and workgroup sizes are those under the
    /// specialization.
    pub fn reflect(&self, specialization: &[SpecValue]) -> Result<Reflection> {
        /// The most that the tables take, for each byte of the input.
        const GROWTH: usize = 16;
        let bytes = self.bytes().ok_or_else(|| Error::new(ErrorKind::NotFound, "the module is only a digest"))?;
        memory::ensure(GROWTH * (bytes.len().min(limits::MODULE_BYTES as usize) + size_of_val(specialization)))?;
        contain_panic(|| Ok(reflect(bytes, specialization)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_the_plain_blake3_hash() {
        assert!(blake3::Hash::from(Module::new(Vec::new()).digest()).to_hex().starts_with("af1349b9f5f9a1a6"));
    }
}
