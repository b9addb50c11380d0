//! The payload of an entry: a recipe that every later version can read, then a binary that only its compiler can.

use super::recipe_1;
use super::record::{Kind, Name, Record};
use crate::codec::{Codec, put_bytes, take_bytes};
use crate::{Binary, IDENTITY, Key, Module, Request};
use std::io;

pub struct Entry<'a> {
    kind: Kind,
    /// The digests of the modules that the recipe names.
    modules: &'a [Key],
    /// Empty where the user keeps no recipes.
    recipe: &'a [u8],
    binary: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn record(key: &Key, request: Option<&Request>, binary: &Binary) -> io::Result<Record> {
        let digests: Vec<Key> = request.into_iter().flat_map(Request::modules).map(Module::digest).collect();
        let (mut recipe, mut encoded) = (Vec::new(), Vec::new());
        request.inspect(|request| request.put(&mut recipe));
        encoded.try_reserve(2 * binary.bytes().len())?;
        binary.put(&mut encoded);
        Entry { kind: Kind::Entry, modules: &digests, recipe: &recipe, binary: &encoded }.to_record(key)
    }

    /// `None` for a module.
    pub fn of(record: &'a Record<impl AsRef<[u8]>>) -> Option<Self> {
        Self::parse(record.name().0, record.payload())
    }

    pub fn parse(kind: Kind, mut payload: &'a [u8]) -> Option<Self> {
        let first = take_bytes(&mut payload)?;
        let (digests, recipe) = match kind {
            Kind::Entry => (first, take_bytes(&mut payload)?),
            Kind::EntryOfFormat1 => (first.get(..size_of::<Key>()).unwrap_or_default(), first),
            Kind::Module => return None,
        };
        Some(Self { kind, modules: digests.as_chunks().0, recipe, binary: payload })
    }

    pub fn has_recipe(&self) -> bool {
        !self.recipe.is_empty()
    }

    /// The request, with only the digests of its modules.
    pub fn recipe(&self) -> Option<Request> {
        if self.kind == Kind::Entry { Request::take(&mut { self.recipe }) } else { recipe_1::read(self.recipe) }
    }

    pub fn modules(&self) -> impl Iterator<Item = Name> + use<'a> {
        self.modules.iter().map(|&digest| (Kind::Module, digest))
    }

    /// Whether another compiler made it.
    pub fn is_stale(&self) -> bool {
        !self.binary.starts_with(&IDENTITY)
    }

    /// `None` if another compiler made it.
    pub fn binary(&self) -> Option<Binary> {
        Binary::take(&mut { self.binary })
    }

    pub fn record_without_recipe(&self, key: &Key) -> io::Result<Record> {
        Self { modules: &[], recipe: &[], ..*self }.to_record(key)
    }

    fn to_record(&self, key: &Key) -> io::Result<Record> {
        let mut head = Vec::new();
        if self.kind == Kind::Entry {
            put_bytes(self.modules.as_flattened(), &mut head);
        }
        put_bytes(self.recipe, &mut head);
        Record::new((self.kind, *key), &[&head, self.binary])
    }
}
