//! A stored model with its encoders, which embeds nodes that it never saw.

use std::sync::Arc;

use ballroom_engines::features::Encoder;
use ballroom_engines::skipgram::SkipGram;
use ballroom_engines::{Matrix, mgtcom, propagate};
use ballroom_storage::{Catalog, NodeId, Snapshot};

use super::Embedding;
use super::inputs::Inputs;
use super::text::Sentences;
use super::walked::Walked;
use crate::error::{Error, ErrorKind, Result};
use crate::procedures::projection::{FittedNodes, Projection, Scope};
use crate::query::subgraph::Members;
use crate::results::Definition;

pub(super) const MGTCOM_BLOB: &str = "mgtcom";
pub(super) const PROPAGATE_BLOB: &str = "propagate";
pub(super) const SKIP_GRAM_BLOB: &str = "model";
pub(super) const ENCODER_BLOB: &str = "encoder";

/// The result that holds a model, and what the model reads.
pub(super) struct Origin {
    pub name: Arc<str>,
    pub inputs: Inputs,
    /// Given for a skip-gram model, which serves only to maintain its own result.
    pub walked: Option<Walked>,
}

impl Origin {
    /// The result `name` or, if that only applied another's model, the other.
    pub fn of(catalog: &Catalog, name: &Arc<str>) -> Result<Self> {
        let definition = Definition::named(catalog, name)?;
        match definition.string("model") {
            // A result that is depended on cannot be redefined, so the chain has an end.
            Some(model) => Self::of(catalog, &model),
            None => Ok(Self { name: name.clone(), inputs: Inputs::of(&definition), walked: None }),
        }
    }
}

/// Whether `name` is a result whose vectors, or whose model's, end in their node's popularity.
pub(in crate::procedures) fn has_popularity(catalog: &Catalog, name: &Arc<str>) -> Result<bool> {
    if catalog.result(name).is_none() {
        return Ok(false);
    }
    let definition = Definition::named(catalog, &Origin::of(catalog, name)?.name)?;
    let is_mgtcom =
        matches!(definition.string("method").as_deref(), None | Some("mgtcom" | "dpmm"));
    Ok(is_mgtcom && definition.string("preset").is_none())
}

pub(super) struct StoredModel {
    model: Model,
    inputs: Inputs,
    encoder: Option<Encoder>,
    pub sentences: Option<Sentences>,
    seen: FittedNodes,
}

enum Model {
    Mgtcom(mgtcom::Model),
    Propagate(propagate::Model),
    SkipGram(SkipGram, Walked),
}

impl StoredModel {
    pub fn load(snapshot: &Snapshot, origin: &Origin) -> Result<Self> {
        let (name, inputs) = (&origin.name, origin.inputs.clone());
        let blob = |blob| snapshot.result_blob(name, blob);
        let model = if let Some(bytes) = blob(MGTCOM_BLOB)? {
            Model::Mgtcom(mgtcom::Model::from_bytes(&bytes)?)
        } else if let Some(bytes) = blob(PROPAGATE_BLOB)? {
            Model::Propagate(propagate::Model::from_bytes(&bytes)?)
        } else if let Some((bytes, walked)) = blob(SKIP_GRAM_BLOB)?.zip(origin.walked.clone()) {
            Model::SkipGram(SkipGram::from_bytes(&bytes)?, walked)
        } else {
            let message = format!("`{name}` has no model that embeds other nodes");
            return Err(Error::new(ErrorKind::Argument, message)
                .with_hint("the methods 'mgtcom' and 'propagate' leave one"));
        };
        Ok(Self {
            model,
            inputs,
            encoder: blob(ENCODER_BLOB)?.map(|bytes| Encoder::from_bytes(&bytes)).transpose()?,
            sentences: Sentences::load(snapshot, name)?,
            seen: FittedNodes::load(snapshot, name)?,
        })
    }

    /// Whether it was trained on an empty graph, so that its vectors mean nothing.
    pub fn is_blank(&self) -> bool {
        self.seen.is_empty()
    }

    /// Embeds the scope's whole subgraph.
    pub fn apply(mut self, scope: &Scope) -> Result<Embedding> {
        let projection = scope.project_by(self.inputs.wanted(), self.inputs.relation.as_deref())?;
        let vectors = self.embed(scope, &projection, &[])?;
        let blobs = self.sentences.into_iter().flat_map(Sentences::into_blobs).collect();
        Ok(Embedding { projection, vectors, blobs })
    }

    /// Embeds some nodes and edges as if there were no others. Skip-gram embeds only the `targets`.
    pub fn apply_to(
        &mut self,
        scope: &Scope,
        part: &Members,
        targets: &[NodeId],
    ) -> Result<(Projection, Matrix)> {
        let projection =
            scope.project_part(part, self.inputs.wanted(), self.inputs.relation.as_deref())?;
        let vectors = self.embed(scope, &projection, targets)?;
        Ok((projection, vectors))
    }

    fn embed(
        &mut self,
        scope: &Scope,
        projection: &Projection,
        targets: &[NodeId],
    ) -> Result<Matrix> {
        let (graph, monitor) = (&projection.graph, scope.context);
        let mut columns = scope.feature_columns_if_any(projection, &self.inputs.features)?;
        if let Some(sentences) = &mut self.sentences {
            sentences.replace(&mut columns, scope.context)?;
        }
        let explain = |error| scope.explain(projection, "model", error);
        let features = self.encoder.as_ref().map(|encoder| encoder.encode(graph, &columns));
        let features = features.transpose().map_err(explain)?;
        let seen: Vec<_> = projection.nodes.ids().map(|node| self.seen.index(node)).collect();
        match &self.model {
            Model::Mgtcom(model) => model.embed(graph, features.as_ref(), &seen, monitor),
            Model::Propagate(model) => model.embed(graph, features.as_ref(), &seen, monitor),
            Model::SkipGram(model, walked) => {
                let nodes: Vec<_> =
                    targets.iter().filter_map(|&it| projection.nodes.index(it)).collect();
                walked.refit(model, (graph, features.as_ref()), &seen, &nodes, monitor)
            }
        }
        .map_err(explain)
    }
}
