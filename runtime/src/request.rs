//! A request that owns its parts, and the key that names its result.

use crate::codec::Codec;
use crate::guest::Section;
use crate::{Error, ErrorKind, IDENTITY, Layout, Options, PassSet, Result, SpecValue, Target};
use std::sync::{Arc, OnceLock};
use wavejit_compiler::SubgroupRules;

/// Names a binary: a hash of the compiler's identity and of all in the request that can change the code.
pub type Key = [u8; 32];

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
}

/// One compute shader, and how to compile it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub module: Module,
    /// `None` takes the module's only compute entry point.
    pub entry: Option<String>,
    /// In any order. If an id comes twice, the last counts.
    pub specialization: Vec<SpecValue>,
    /// `None` packs the bindings that the module declares.
    pub layout: Option<Layout>,
    pub options: Options,
}

impl Request {
    pub fn new(module: Module, target: Target) -> Self {
        Self { module, entry: None, specialization: Vec::new(), layout: None, options: Options::new(target) }
    }

    /// In the order of their stages.
    pub(crate) fn modules(&self) -> impl Iterator<Item = &Module> {
        [&self.module].into_iter()
    }

    pub(crate) fn modules_mut(&mut self) -> impl Iterator<Item = &mut Module> {
        [&mut self.module].into_iter()
    }

    /// Brings requests that mean the same into one form, with a runtime's own passes turned off as well.
    pub(crate) fn resolved(mut self, disabled: PassSet) -> Self {
        self.options.disabled = disabled.iter().fold(self.options.disabled, PassSet::with);
        if !self.specialization.is_sorted_by(|a, b| a.id < b.id) {
            self.specialization.reverse();
            self.specialization.sort_by_key(|value| value.id);
            self.specialization.dedup_by_key(|value| value.id);
        }
        if let Some(layout) = &mut self.layout {
            layout.bindings.sort_by_key(|binding| (binding.set, binding.binding));
        }
        self
    }

    pub(crate) fn key(&self) -> Key {
        // Requiring the size that the target has anyway changes nothing.
        let required_size = self.options.subgroup.required_size;
        let required_size = required_size.filter(|&size| size != self.options.target.default_wave_size());
        let mut bytes = Vec::with_capacity(512);
        IDENTITY.put(&mut bytes);
        self.put_with(SubgroupRules { required_size }, &mut bytes);
        blake3::hash(&bytes).into()
    }

    fn put_with(&self, subgroup: SubgroupRules, out: &mut Vec<u8>) {
        let Options { target, subgroup: _, robustness, disabled, registers, verify: _ } = self.options;
        self.module.digest().put(out);
        self.entry.put(out);
        self.specialization.put(out);
        self.layout.put(out);
        target.put(out);
        subgroup.put(out);
        robustness.put(out);
        disabled.put(out);
        registers.put(out);
    }

    pub(crate) fn borrowed(&self) -> Result<wavejit_compiler::Request<'_>> {
        let missing = || Error::new(ErrorKind::NotFound, "no cache has the binary, and the module is only a digest");
        Ok(wavejit_compiler::Request {
            module: self.module.bytes().ok_or_else(missing)?,
            entry: self.entry.as_deref(),
            specialization: &self.specialization,
            layout: self.layout.as_ref(),
            options: self.options,
        })
    }
}

/// A recipe: the request with its module reduced to the digest.
impl Codec for Request {
    fn put(&self, out: &mut Vec<u8>) {
        self.put_with(self.options.subgroup, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(Self {
            module: Module::from_digest(Codec::take(input)?),
            entry: Codec::take(input)?,
            specialization: Codec::take(input)?,
            layout: Codec::take(input)?,
            options: {
                let defaults = Options::new(Codec::take(input)?);
                Options {
                    subgroup: Codec::take(input)?,
                    robustness: Codec::take(input)?,
                    disabled: Codec::take(input)?,
                    registers: Codec::take(input)?,
                    ..defaults
                }
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::{SetBinding, derive_layout};

    fn key(change: impl FnOnce(&mut Request)) -> Key {
        let mut request = Request::new(Module::new(vec![1, 2, 3]), Target::Gfx1100);
        request.specialization = vec![SpecValue { id: 1, bits: 10 }, SpecValue { id: 2, bits: 20 }];
        let described = [0, 1].map(|binding| SetBinding { set: 0, binding, descriptor_type: 7, count: 1 });
        request.layout = Some(Layout { bindings: derive_layout(&described).unwrap().bindings, arguments: None });
        change(&mut request);
        request.resolved(PassSet::default()).key()
    }

    #[test]
    fn all_that_can_change_the_code_changes_the_key() {
        let keys = [
            key(|_| ()),
            key(|request| request.module = Module::new(vec![1, 2, 4])),
            key(|request| request.entry = Some("other".into())),
            key(|request| request.specialization[0].bits |= 1 << 63),
            key(|request| request.layout = None),
            key(|request| request.layout.as_mut().unwrap().bindings[1].offset += 16),
            key(|request| request.layout.as_mut().unwrap().arguments = Some(Default::default())),
            key(|request| request.options.target = Target::Avx2),
            key(|request| request.options.subgroup.required_size = Some(64)),
            key(|request| request.options.robustness.uniform_buffers = true),
            key(|request| request.options.disabled = "unswitch".parse().unwrap()),
            key(|request| request.options.registers.scalar = Some(20)),
        ];
        assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len());
    }

    #[test]
    fn nothing_else_does() {
        let keys = [
            key(|request| request.module = Module::from_digest(request.module.digest())),
            key(|request| request.specialization.reverse()),
            key(|request| request.specialization.insert(0, SpecValue { id: 2, bits: 99 })),
            key(|request| request.layout.as_mut().unwrap().bindings.reverse()),
            key(|request| request.options.subgroup.required_size = Some(32)),
            key(|request| request.options.verify ^= true),
        ];
        assert_eq!(keys, [key(|_| ()); 6]);
    }

    #[test]
    fn a_digest_is_the_plain_blake3_hash() {
        assert!(blake3::Hash::from(Module::new(Vec::new()).digest()).to_hex().starts_with("af1349b9f5f9a1a6"));
    }
}
