//! The payload of an entry: a recipe that every later version can read, then a binary that only its compiler can.

use super::record::{Kind, Record};
use crate::codec::{Codec, put_bytes, take_bytes};
use crate::{Binary, Key, Request};

pub struct Entry<'a> {
    /// Empty where the user keeps no recipes.
    recipe: &'a [u8],
    binary: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn record(key: &Key, request: Option<&Request>, binary: &Binary) -> Record {
        let mut recipe = Vec::new();
        request.inspect(|request| request.put(&mut recipe));
        Record::new((Kind::Entry, *key), |payload| {
            put_bytes(&recipe, payload);
            binary.put(payload);
        })
    }

    pub fn parse(mut payload: &'a [u8]) -> Option<Self> {
        Some(Self { recipe: take_bytes(&mut payload)?, binary: payload })
    }

    /// The request, with only the digest of its module.
    pub fn recipe(&self) -> Option<Request> {
        Request::take(&mut { self.recipe })
    }

    pub fn module_digest(&self) -> Option<Key> {
        self.recipe.first_chunk().copied()
    }

    /// `None` if another compiler made it.
    pub fn binary(&self) -> Option<Binary> {
        Binary::take(&mut { self.binary })
    }

    pub fn record_without_recipe(&self, key: &Key) -> Record {
        Record::new((Kind::Entry, *key), |payload| {
            put_bytes(&[], payload);
            payload.extend_from_slice(self.binary);
        })
    }
}
