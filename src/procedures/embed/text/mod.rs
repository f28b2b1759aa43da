//! Text features as the vectors of a sentence model.
//!
//! A stored result keeps the vector of each text, and any later call with the same model takes it
//! from there. A model is known by its vector for a fixed sentence, wherever its files lie.

#[cfg(feature = "sentence-model")]
mod hub;
#[cfg_attr(not(feature = "sentence-model"), path = "left_out.rs")]
mod pretrained;

use std::sync::Arc;

use ballroom_engines::features::{self, Column, Values};
use ballroom_storage::Snapshot;
use foldhash::{HashMap, HashSet};
use rkyv::rancor;

use self::pretrained::SentenceModel;
use super::Blobs;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::procedures::projection::Scope;

const HEADER_BLOB: &str = "sentence_model";
/// For each text: its length in 4 bytes, the text, and its vector.
pub(super) const VECTORS_BLOB: &str = "sentences";
const PROBE: &str = "Graphs of 12 kinds were sorted into communities.";

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Header {
    /// An absolute path, or a name on the hub.
    source: String,
    /// The properties whose strings the model reads. Those of others are categories.
    properties: Vec<String>,
    /// The model's vector for [`PROBE`].
    probe: Vec<f32>,
}

impl Header {
    fn of(snapshot: &Snapshot, result: &str) -> Result<Option<Self>> {
        let Some(bytes) = snapshot.result_blob(result, HEADER_BLOB)? else { return Ok(None) };
        let mut aligned = rkyv::util::AlignedVec::<16>::new();
        aligned.extend_from_slice(&bytes);
        rkyv::from_bytes(&aligned).map(Some).map_err(|_: rancor::Error| damaged(result))
    }

    /// Another processor rounds differently.
    fn is_model(&self, probe: &[f32]) -> bool {
        probe.len() == self.probe.len()
            && probe.iter().zip(&self.probe).all(|(a, b)| (a - b).abs() < 1e-4)
    }
}

fn damaged(result: &str) -> Error {
    Error::new(ErrorKind::Storage, format!("the sentence vectors of `{result}` are damaged"))
}

pub(super) struct Sentences {
    header: Header,
    /// Loaded when a text has no vector yet.
    model: Option<SentenceModel>,
    vectors: HashMap<Arc<str>, Vec<f32>>,
    /// The distinct texts of the last columns, and those of them that had no vector.
    used: Vec<Arc<str>>,
    unsaved: Vec<Arc<str>>,
}

impl Sentences {
    /// Turns the text in `columns` into vectors with the model that the user calls `name`.
    pub fn fit(
        scope: &Scope,
        name: &str,
        refreshed: Option<&str>,
        columns: &mut [Column],
    ) -> Result<Self> {
        let former =
            refreshed.map(|result| Header::of(scope.snapshot, result)).transpose()?.flatten();
        let folder = scope.context.resolve_path(name).canonicalize().ok().filter(|it| it.is_dir());
        // A refresh may run in another folder than the call that it repeats.
        let source = former.map(|header| header.source);
        let source = source.or(folder.map(|it| it.display().to_string())).unwrap_or(name.into());
        let properties = features::text_properties(columns);
        if properties.is_empty() && !columns.is_empty() {
            return Err(Error::new(ErrorKind::Argument, "none of the `features` holds text"));
        }
        let model = pretrained::load(&source, scope.context)?;
        let probe = model.encode(&[PROBE], scope.context)?.values;
        let mut sentences = Self::new(scope.snapshot, Header { source, properties, probe })?;
        sentences.model = Some(model);
        sentences.replace(columns, scope.context)?;
        Ok(sentences)
    }

    /// Those of a stored result, if it has any.
    pub fn load(snapshot: &Snapshot, result: &str) -> Result<Option<Self>> {
        Header::of(snapshot, result)?.map(|header| Self::new(snapshot, header)).transpose()
    }

    fn new(snapshot: &Snapshot, header: Header) -> Result<Self> {
        let mut vectors = HashMap::default();
        for result in snapshot.catalog().results().iter().map(|result| &result.name) {
            if Header::of(snapshot, result)?.is_some_and(|other| other.is_model(&header.probe)) {
                let bytes = snapshot.result_blob(result, VECTORS_BLOB)?.unwrap_or_default();
                read_vectors(&bytes, header.probe.len(), &mut vectors)
                    .ok_or_else(|| damaged(result))?;
            }
        }
        Ok(Self { header, model: None, vectors, used: Vec::new(), unsaved: Vec::new() })
    }

    /// Whether a stored result was computed with this very model.
    pub fn agrees_with(&self, snapshot: &Snapshot, result: Option<&str>) -> Result<bool> {
        let header = result.map(|result| Header::of(snapshot, result)).transpose()?.flatten();
        Ok(header.is_some_and(|header| header.is_model(&self.header.probe)))
    }

    /// Turns the text in `columns` into vectors. A blank text gets none.
    pub fn replace(&mut self, columns: &mut [Column], context: &Context) -> Result<()> {
        let properties = self.header.properties.clone();
        let mut columns: Vec<_> =
            columns.iter_mut().filter(|it| properties.contains(&it.name)).collect();
        let mut distinct = HashSet::default();
        let texts = columns.iter().flat_map(|column| match &column.values {
            Values::Strings(texts) => &texts[..],
            _ => &[],
        });
        self.used = texts
            .flatten()
            .filter(|text| !text.trim().is_empty() && distinct.insert(*text))
            .cloned()
            .collect();
        self.unsaved =
            self.used.iter().filter(|text| !self.vectors.contains_key(*text)).cloned().collect();
        if !self.unsaved.is_empty() {
            let model = match &mut self.model {
                Some(model) => model,
                None => self.model.insert(reload(&self.header, context)?),
            };
            let texts: Vec<&str> = self.unsaved.iter().map(|text| &**text).collect();
            let vectors = model.encode(&texts, context)?;
            let rows = vectors.values.chunks_exact(vectors.columns).map(<[f32]>::to_vec);
            self.vectors.extend(self.unsaved.iter().cloned().zip(rows));
        }
        for column in &mut columns {
            if let Values::Strings(texts) = &column.values {
                let vector = |text: &Option<Arc<str>>| self.vectors.get(text.as_ref()?).cloned();
                column.values = Values::Vectors(texts.iter().map(vector).collect());
            }
        }
        Ok(())
    }

    /// What to append to [`VECTORS_BLOB`] for the texts that were last computed.
    pub fn take_unsaved(&mut self) -> Vec<u8> {
        let unsaved = std::mem::take(&mut self.unsaved);
        self.to_bytes(&unsaved)
    }

    pub fn into_blobs(self) -> Blobs {
        let header = rancor::ResultExt::always_ok(rkyv::to_bytes::<rancor::Panic>(&self.header));
        vec![(HEADER_BLOB, header.into_vec()), (VECTORS_BLOB, self.to_bytes(&self.used))]
    }

    fn to_bytes(&self, texts: &[Arc<str>]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for text in texts {
            bytes.extend((text.len() as u32).to_le_bytes());
            bytes.extend(text.as_bytes());
            bytes.extend(self.vectors[text].iter().flat_map(|number| number.to_le_bytes()));
        }
        bytes
    }
}

fn read_vectors(
    mut bytes: &[u8],
    width: usize,
    vectors: &mut HashMap<Arc<str>, Vec<f32>>,
) -> Option<()> {
    while !bytes.is_empty() {
        let length = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
        let text = str::from_utf8(bytes.split_off(..length as usize)?).ok()?;
        let numbers = bytes.split_off(..4 * width)?.as_chunks().0.iter().copied();
        vectors.entry(text.into()).or_insert_with(|| numbers.map(f32::from_le_bytes).collect());
    }
    Some(())
}

/// The model that a stored result was computed with.
fn reload(header: &Header, context: &Context) -> Result<SentenceModel> {
    let model = pretrained::load(&header.source, context)?;
    if !header.is_model(&model.encode(&[PROBE], context)?.values) {
        let message =
            format!("the sentence model '{}' has changed since it was used", header.source);
        return Err(Error::new(ErrorKind::File, message).with_hint("put it back, or CALL refresh"));
    }
    Ok(model)
}
