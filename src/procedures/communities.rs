//! `CALL communities`: by modularity on the links, or by clustering an embedding.

use std::sync::Arc;

use ballroom_engines::{Adjacency, Partition, kmeans, metrics, mixture, modularity};
use ballroom_storage::{Array, ColumnType, Data, Value};

use super::analysis::{Analysis, Fitted, Job};
use super::arguments::{feature_names, seed, set};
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
    ],
    columns: &[("node", Yield::Node), ("community", Yield::Int)],
    summary: &[("communities", Yield::Int), ("modularity", Yield::Float)],
    prepare,
};

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Leiden,
    Louvain,
    Dpmm,
    Kmeans,
}

const METHODS: [(&str, Name); 4] = [
    ("leiden", Name::Leiden),
    ("louvain", Name::Louvain),
    ("dpmm", Name::Dpmm),
    ("kmeans", Name::Kmeans),
];

struct Communities {
    method: Method,
    weight: Option<Arc<str>>,
}

enum Method {
    Modularity { features: Vec<Arc<str>>, options: modularity::Options<'static> },
    Clustering { embedding: Arc<str>, clusterer: Clusterer },
}

enum Clusterer {
    Mixture(mixture::Options),
    Kmeans(kmeans::Options),
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let default = if options.has("embedding") { Name::Dpmm } else { Name::Leiden };
    let name = options.choice("method", &METHODS)?.unwrap_or(default);
    let seed = seed(options)?;
    let method = match name {
        Name::Leiden | Name::Louvain => {
            let features = feature_names(options)?;
            let refine = name == Name::Leiden;
            let mut settings = modularity::Options { refine, seed, ..Default::default() };
            set(&mut settings.resolution, options.number("resolution")?);
            if features.is_empty() && options.has("attribute_weight") {
                return Err(options.refuse("attribute_weight", "there are no `features` to weigh"));
            }
            set(&mut settings.attribute_weight, options.number("attribute_weight")?);
            Method::Modularity { features, options: settings }
        }
        Name::Dpmm | Name::Kmeans => {
            let Some(embedding) = options.string("embedding")? else {
                return Err(options
                    .refuse("method", "this method clusters vectors, so it needs `embedding`")
                    .with_hint("CALL embed({store: 'z'}) first, then add embedding: 'z'"));
            };
            let k = options.count("k")?;
            let clusterer = match (name, k) {
                (Name::Kmeans, None) => return Err(options.refuse("method", "'kmeans' needs `k`")),
                (Name::Kmeans, Some(k)) => {
                    Clusterer::Kmeans(kmeans::Options { k, seed, ..Default::default() })
                }
                (_, Some(_)) if options.has("resolution") => {
                    return Err(options.refuse("resolution", "give `k` or `resolution`, not both"));
                }
                _ => {
                    let mut settings = mixture::Options { k, seed, ..Default::default() };
                    set(&mut settings.resolution, options.number("resolution")?);
                    Clusterer::Mixture(settings)
                }
            };
            Method::Clustering { embedding, clusterer }
        }
    };
    let weight = options.string("weight")?;
    options.finish_method(&METHODS, name)?;
    Ok(Box::new(Communities { method, weight }))
}

impl Job for Communities {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let projection = scope.project(Wanted { weight: self.weight.as_deref(), times: false })?;
        let adjacency = Adjacency::new(&projection.graph);
        let mut blobs = Vec::new();
        let (partition, members) = match &self.method {
            Method::Modularity { features, options } => {
                let features = scope.features(&projection, features)?.map(|(_, values)| values);
                let found =
                    modularity::detect(&adjacency, features.as_ref(), options, scope.context)?;
                (found.partition, None)
            }
            Method::Clustering { embedding, clusterer } => {
                let (members, partition, model) =
                    cluster(scope, &projection, embedding, clusterer)?;
                blobs.push(("model", model));
                (partition, Some(members))
            }
        };

        let count = partition.count as u32;
        let labels = match members {
            None => partition.labels,
            Some(members) => {
                // To modularity, a node in no community is alone in its own.
                let mut labels: Vec<u32> = (count..).take(projection.nodes.len()).collect();
                members.iter().zip(partition.labels).for_each(|(&n, c)| labels[n as usize] = c);
                labels
            }
        };
        let values = Array {
            data: Data::Int(labels.iter().map(|&label| label.into()).collect()),
            valid: Some(labels.iter().map(|&label| label < count).collect()),
        };
        let summary = vec![count.into(), metrics::modularity(&adjacency, &labels, 1.0).into()];
        Ok(Fitted { projection, value_type: ColumnType::Int, values, blobs, summary })
    }
}

/// The nodes that have a vector, their clusters, and the model.
fn cluster(
    scope: &Scope,
    projection: &Projection,
    embedding: &str,
    clusterer: &Clusterer,
) -> Result<(Vec<u32>, Partition, Vec<u8>)> {
    let (members, vectors) = scope.vectors(projection, "embedding", embedding)?;
    let missing = projection.nodes.len() - members.len();
    if missing > 0 {
        scope.context.notice(format!("nodes without `{embedding}` get no community: {missing}"));
    }
    let (partition, model) = match clusterer {
        Clusterer::Mixture(options) => {
            let fit = mixture::fit(&vectors, options, scope.context)?;
            (fit.partition, fit.model.to_bytes())
        }
        Clusterer::Kmeans(options) => {
            let fit = kmeans::fit(&vectors, options, scope.context)?;
            (fit.partition, fit.model.to_bytes())
        }
    };
    Ok((members, partition, model))
}
