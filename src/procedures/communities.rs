//! `CALL communities`: by modularity on the links, or by clustering an embedding.

use std::sync::Arc;

use ballroom_engines::{Adjacency, metrics, modularity};
use ballroom_storage::{Array, ColumnType, Data, Value};

use super::analysis::{Analysis, Fitted, Job};
use super::arguments::{feature_names, is_paper, seed, set};
use super::clustering;
use super::projection::{Projection, Scope, Wanted};
use crate::call::Yield;
use crate::error::Result;
use crate::options::Options;

pub(super) static COMMUNITIES: Analysis = Analysis {
    name: "communities",
    purpose: "puts each node in a community",
    options: &[
        "method",
        "embedding",
        "k",
        "resolution",
        "features",
        "attribute_weight",
        "weight",
        "seed",
        "store",
        "maintain",
        "keep_history",
        "preset",
        "text_model",
        "relation",
        "dim",
        "tasks",
        "epochs",
        "model",
        "cluster_weight",
        "layers",
        "heads",
        "learning_rate",
        "margin",
        "topology_weight",
        "time_weight",
        "rounds",
        "window",
        "walk_length",
        "walks_per_node",
        "ballroom_length",
        "batch",
        "negatives",
        "p",
        "q",
    ],
    columns: &[("node", Yield::Node), ("community", Yield::Int)],
    summary: &[("communities", Yield::Int), ("modularity", Yield::Float)],
    prepare,
};

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Leiden,
    Louvain,
    Clustering(clustering::Method),
}

const METHODS: [(&str, Name); 4] = [
    ("leiden", Name::Leiden),
    ("louvain", Name::Louvain),
    ("dpmm", Name::Clustering(clustering::Method::Dpmm)),
    ("kmeans", Name::Clustering(clustering::Method::Kmeans)),
];

/// Communities by modularity.
struct Communities {
    features: Vec<Arc<str>>,
    weight: Option<Arc<str>>,
    settings: modularity::Options<'static>,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let dpmm = Name::Clustering(clustering::Method::Dpmm);
    let default = if options.has("embedding") { dpmm } else { Name::Leiden };
    let name = options.choice("method", &METHODS)?.unwrap_or(default);
    let job = match name {
        Name::Clustering(method) => clustering::prepare(options, method)?,
        _ => Box::new(Communities::new(name, options)?),
    };
    options.finish_method(&METHODS, name)?;
    Ok(job)
}

impl Communities {
    fn new(name: Name, options: &mut Options) -> Result<Self> {
        let (features, refine) = (feature_names(options)?, name == Name::Leiden);
        if is_paper(options)? && refine {
            return Err(options
                .refuse("preset", "'leiden' has no preset, as it is not the published method")
                .with_hint("add method: 'louvain'"));
        }
        let mut settings =
            modularity::Options { refine, seed: seed(options)?, ..Default::default() };
        set(&mut settings.resolution, options.number("resolution")?);
        if features.is_empty() && options.has("attribute_weight") {
            return Err(options.refuse("attribute_weight", "there are no `features` to weigh"));
        }
        settings.attribute_weight = options.number("attribute_weight")?;
        Ok(Self { features, weight: options.string("weight")?, settings })
    }
}

impl Job for Communities {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let projection = scope.project(Wanted { weight: self.weight.as_deref(), times: false })?;
        let adjacency = Adjacency::new(&projection.graph);
        let features = scope.features(&projection, &self.features)?.map(|(_, values)| values);
        let found =
            modularity::detect(&adjacency, features.as_ref(), &self.settings, scope.context)?;
        let (labels, count) = (found.partition.labels, found.partition.count as u32);
        Ok(fitted(projection, &adjacency, labels, count, Vec::new()))
    }
}

/// A result with `count` communities. A node whose label is not below that is in none.
pub(super) fn fitted(
    projection: Projection,
    adjacency: &Adjacency,
    labels: Vec<u32>,
    count: u32,
    blobs: Vec<(&'static str, Vec<u8>)>,
) -> Fitted {
    let values = Array {
        data: Data::Int(labels.iter().map(|&label| label.into()).collect()),
        valid: Some(labels.iter().map(|&label| label < count).collect()),
    };
    let summary = vec![count.into(), metrics::modularity(adjacency, &labels, 1.0).into()];
    Fitted { projection, value_type: ColumnType::Int, values, blobs, summary }
}
