//! `CALL embed`: a vector for each node.

mod inputs;
mod neighbourhood;
mod settings;
mod stored;
mod text;
mod training;
mod upkeep;
mod walked;

use std::sync::Arc;

use ballroom_engines::{Matrix, mgtcom, mixture};
use ballroom_storage::{Array, Catalog, ColumnType, Data, Snapshot, Value};

use self::settings::Method;
pub(super) use self::stored::has_popularity;
use self::stored::{Origin, StoredModel};
pub(super) use self::training::Embedder;
pub(super) use self::upkeep::Upkeep;
use super::analysis::{Analysis, Fitted, Job, OptionNames};
use super::arguments::seed;
use super::projection::{Projection, Scope};
use crate::call::Yield;
use crate::error::Result;
use crate::maintain::Maintainer;
use crate::options::Options;

/// The options of every procedure that trains MGTCOM.
pub(super) const MODEL_OPTIONS: OptionNames = &[
    "text_model",
    "relation",
    "dim",
    "tasks",
    "epochs",
    "model",
    "layers",
    "heads",
    "learning_rate",
    "margin",
    "topology_weight",
    "time_weight",
    "rounds",
    "popularity",
    "window",
    "walk_length",
    "walks_per_node",
    "ballroom_length",
    "batch",
    "negatives",
    "p",
    "q",
];

pub(super) static EMBED: Analysis = Analysis {
    name: "embed",
    purpose: "learns a vector for each node",
    options: &[
        &["method", "features", "weight", "seed", "store", "maintain", "preset"],
        MODEL_OPTIONS,
        &["attribute_weight", "depth"],
    ],
    columns: &[("node", Yield::Node), ("embedding", Yield::List)],
    summary: &[],
    prepare,
};

type Blobs = Vec<(&'static str, Vec<u8>)>;

/// An embedding with what is needed to extend it to other nodes.
pub(super) struct Embedding {
    pub projection: Projection,
    pub vectors: Matrix,
    pub blobs: Blobs,
}

/// Where a call's vectors come from.
pub(super) enum Source {
    Trained(Embedder),
    /// The model of a stored result, as it is.
    Applied {
        model: Arc<str>,
        seed: u64,
    },
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    if let Some(applied) = Source::applied(options)? {
        options.finish("to a stored `model`")?;
        return Ok(Box::new(applied));
    }
    Ok(Box::new(Source::Trained(Embedder::read(options)?)))
}

impl Source {
    /// The stored `model` if one is named, and else MGTCOM with its cluster loss.
    pub fn for_clustering(options: &mut Options) -> Result<Self> {
        match Self::applied(options)? {
            Some(applied) => Ok(applied),
            None => Ok(Self::Trained(Embedder::for_clustering(options)?)),
        }
    }

    fn applied(options: &mut Options) -> Result<Option<Self>> {
        let Some(model) = options.string("model")? else { return Ok(None) };
        Ok(Some(Self::Applied { model, seed: seed(options)? }))
    }

    /// The embedding and, if it was trained together with the `mixture`, its clusters.
    pub fn compute(
        &self,
        scope: &Scope,
        mixture: Option<&mixture::Options>,
    ) -> Result<(Embedding, Option<mixture::Fit>)> {
        match self {
            Self::Trained(embedder) => embedder.train(scope, embedder.project(scope)?, mixture),
            Self::Applied { model, .. } => {
                let apply = || {
                    let origin = Origin::of(scope.snapshot.catalog(), model)?;
                    StoredModel::load(scope.snapshot, &origin)
                };
                let model = apply().map_err(|error| scope.options.blame("model", error))?;
                Ok((model.apply(scope)?, None))
            }
        }
    }

    /// Whether its vectors end in their node's popularity.
    pub fn has_popularity(&self, catalog: &Catalog) -> Result<bool> {
        match self {
            Self::Applied { model, .. } => has_popularity(catalog, model),
            Self::Trained(embedder) => Ok(matches!(
                &*embedder.method,
                Method::Mgtcom(settings, _) if settings.preset == mgtcom::Preset::Tuned
            )),
        }
    }

    /// What gives vectors to the nodes of later commits, if the method has a model that can.
    pub fn upkeep(&self, catalog: &Catalog) -> Result<Option<Upkeep>> {
        Ok(match self {
            Self::Applied { model, seed } => {
                let Origin { name, inputs, .. } = Origin::of(catalog, model)?;
                Some(Upkeep::new(Some(name), inputs, None, *seed))
            }
            Self::Trained(embedder) => Some(embedder.upkeep()),
        })
    }
}

impl Embedding {
    /// What a result keeps besides its values.
    pub fn into_stored(mut self) -> (Projection, Matrix, Blobs) {
        self.blobs.push(self.projection.nodes.to_blob());
        (self.projection, self.vectors, self.blobs)
    }
}

impl From<Embedding> for Fitted {
    fn from(embedding: Embedding) -> Self {
        let (projection, vectors, blobs) = embedding.into_stored();
        Self {
            projection,
            value_type: ColumnType::Vector(vectors.columns as u32),
            values: Array::from(Data::Vector { dim: vectors.columns, values: vectors.values }),
            blobs,
            summary: Vec::new(),
        }
    }
}

impl Job for Source {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        Ok(self.compute(scope, None)?.0.into())
    }

    fn maintainer(&self, snapshot: &Snapshot) -> Result<Option<Box<dyn Maintainer>>> {
        Ok(self.upkeep(snapshot.catalog())?.map(|upkeep| Box::new(upkeep) as _))
    }
}
