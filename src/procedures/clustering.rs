//! The methods of `CALL communities` that cluster an embedding.

use std::sync::Arc;

use ballroom_engines::{Adjacency, kmeans, mixture};
use ballroom_storage::Value;

use super::analysis::{Fitted, Job};
use super::arguments::{seed, set};
use super::communities::fitted;
use super::projection::{Scope, Wanted};
use crate::error::Result;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Dpmm,
    Kmeans,
}

struct Clustering {
    embedding: Arc<str>,
    clusterer: Clusterer,
    weight: Option<Arc<str>>,
}

enum Clusterer {
    Mixture(mixture::Options),
    Kmeans(kmeans::Options),
}

pub(super) fn prepare(options: &mut Options, method: Method) -> Result<Box<dyn Job>> {
    let Some(embedding) = options.string("embedding")? else {
        return Err(options
            .refuse("method", "this method clusters vectors, so it needs `embedding`")
            .with_hint("CALL embed({store: 'z'}) first, then add embedding: 'z'"));
    };
    let (k, seed) = (options.count("k")?, seed(options)?);
    let clusterer = match (method, k) {
        (Method::Kmeans, None) => return Err(options.refuse("method", "'kmeans' needs `k`")),
        (Method::Kmeans, Some(k)) => {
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
    Ok(Box::new(Clustering { embedding, clusterer, weight: options.string("weight")? }))
}

impl Job for Clustering {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let Self { embedding, clusterer, weight } = self;
        let projection = scope.project(Wanted { weight: weight.as_deref(), times: false })?;
        let (members, vectors) = scope.vectors(&projection, "embedding", embedding)?;
        let missing = projection.nodes.len() - members.len();
        if missing > 0 {
            scope
                .context
                .notice(format!("nodes without `{embedding}` get no community: {missing}"));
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
        // To modularity, a node in no community is alone in its own.
        let count = partition.count as u32;
        let mut labels: Vec<u32> = (count..).take(projection.nodes.len()).collect();
        members
            .iter()
            .zip(partition.labels)
            .for_each(|(&node, label)| labels[node as usize] = label);
        let adjacency = Adjacency::new(&projection.graph);
        Ok(fitted(projection, &adjacency, labels, count, vec![("model", model)]))
    }
}
