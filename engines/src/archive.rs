//! Models as bytes.

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::{Error, Result};

/// Archives a value.
pub(crate) fn to_bytes<T>(value: &T) -> Vec<u8>
where
    T: for<'a> rkyv::Serialize<HighSerializer<Vec<u8>, ArenaHandle<'a>, rancor::Panic>>,
{
    rancor::ResultExt::always_ok(rkyv::api::high::to_bytes_in(value, Vec::new()))
}

/// Reads what [`to_bytes`] wrote, at any alignment.
pub(crate) fn from_bytes<T: rkyv::Archive>(stored: &[u8]) -> Result<T>
where
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Error>>,
{
    let mut aligned = AlignedVec::<16>::with_capacity(stored.len());
    aligned.extend_from_slice(stored);
    rkyv::from_bytes(&aligned).map_err(|_: rancor::Error| damaged())
}

/// The error for bytes that are not a model.
pub(crate) fn damaged() -> Error {
    Error::Input("the stored model is damaged".into())
}
