//! The methods of `CALL communities` that cluster an embedding: a stored one, or one that is
//! trained together with its mixture.

use std::sync::Arc;

use ballroom_engines::{self as engines, Adjacency, Matrix, Partition, kmeans, mgtcom, mixture};
use ballroom_storage::{Catalog, NodeId, Snapshot, Value};

use super::analysis::{Fitted, Job};
use super::arguments::{is_paper, seed, set};
use super::embed::{self, Upkeep};
use super::projection::{Scope, Wanted};
use crate::context::Context;
use crate::error::Result;
use crate::maintain::{Clusters, Maintainer, Needs, Update};
use crate::options::Options;
use crate::results::Definition;

const MODEL_BLOB: &str = "clusterer";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Dpmm,
    Kmeans,
}

struct Clustering {
    vectors: Vectors<embed::Source>,
    clusterer: Clusterer,
}

enum Vectors<Computed> {
    /// A property or result, and the weights for the modularity that is reported.
    Stored {
        name: Arc<str>,
        weight: Option<Arc<str>>,
    },
    Computed(Computed),
}

#[derive(Clone)]
enum Clusterer {
    Mixture(mixture::Options),
    Kmeans(kmeans::Options),
}

/// What places a vector in a cluster.
enum Model {
    Mixture(mixture::Model),
    Kmeans(kmeans::Model),
}

pub(super) fn prepare(options: &mut Options, method: Method) -> Result<Box<dyn Job>> {
    let (k, seed, is_paper) = (options.count("k")?, seed(options)?, is_paper(options)?);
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
            set(&mut settings.prior, is_paper.then_some(mixture::Prior::Paper));
            set(&mut settings.resolution, options.number("resolution")?);
            Clusterer::Mixture(settings)
        }
    };
    let vectors = match options.string("embedding")? {
        Some(name) => {
            let weight = options.string("weight")?;
            options.finish("to a stored `embedding`")?;
            Vectors::Stored { name, weight }
        }
        None if method == Method::Dpmm => {
            Vectors::Computed(embed::Source::for_clustering(options)?)
        }
        None => {
            return Err(options
                .refuse("method", "this method clusters vectors, so it needs `embedding`")
                .with_hint("CALL embed({store: 'z'}) first, then add embedding: 'z'"));
        }
    };
    Ok(Box::new(Clustering { vectors, clusterer }))
}

impl Clustering {
    fn has_popularity(&self, catalog: &Catalog) -> Result<bool> {
        match &self.vectors {
            Vectors::Stored { name, .. } => embed::has_popularity(catalog, name),
            Vectors::Computed(source) => source.has_popularity(catalog),
        }
    }
}

impl Job for Clustering {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let to_cluster = |mut vectors| -> Result<Matrix> {
            if self.has_popularity(scope.snapshot.catalog())? {
                mgtcom::keep_directions(&mut vectors);
            }
            Ok(vectors)
        };
        let (projection, members, (partition, model), mut blobs) = match &self.vectors {
            Vectors::Stored { name, weight } => {
                let projection =
                    scope.project(Wanted { weight: weight.as_deref(), times: false })?;
                let (members, vectors) = scope.vectors(&projection, "embedding", name)?;
                warn_of_gaps(scope, name, projection.nodes.len() - members.len())?;
                let found = self.clusterer.fit(&to_cluster(vectors)?, scope.context);
                let found = found
                    .map_err(|it| scope.explain_among(&projection, &members, "embedding", it))?;
                (projection, members, found, Vec::new())
            }
            Vectors::Computed(source) => {
                let mixture = match &self.clusterer {
                    Clusterer::Mixture(options) => Some(options),
                    Clusterer::Kmeans(_) => None,
                };
                let (embedding, clusters) = source.compute(scope, mixture)?;
                let (projection, vectors, blobs) = embedding.into_stored();
                let members = (0..vectors.rows as u32).collect();
                let found = match clusters {
                    Some(fit) => (fit.partition, Model::Mixture(fit.model)),
                    None => self.clusterer.fit(&to_cluster(vectors)?, scope.context)?,
                };
                (projection, members, found, blobs)
            }
        };
        blobs.push((MODEL_BLOB, model.to_bytes()));

        // To modularity, a node in no community is alone in its own.
        let count = partition.count as u32;
        let mut labels: Vec<u32> = (count..).take(projection.nodes.len()).collect();
        members.iter().zip(partition.labels).for_each(|(&node, it)| labels[node as usize] = it);
        let adjacency = Adjacency::new(&projection.graph);
        Ok(Fitted::communities(projection, &adjacency, labels, count, blobs))
    }

    fn maintainer(&self, snapshot: &Snapshot) -> Result<Option<Box<dyn Maintainer>>> {
        let vectors = match &self.vectors {
            Vectors::Stored { name, .. } => {
                Some(Vectors::Stored { name: name.clone(), weight: None })
            }
            Vectors::Computed(source) => {
                source.upkeep(snapshot.catalog())?.map(|it| Vectors::Computed(it.into()))
            }
        };
        let clusterer = self.clusterer.clone();
        let has_popularity = self.has_popularity(snapshot.catalog())?;
        let follower = |vectors| Follower { vectors, has_popularity, clusterer, loaded: None };
        Ok(vectors.map(|vectors| Box::new(follower(vectors)) as _))
    }
}

/// Tells of the nodes that get no community, now or in later commits.
fn warn_of_gaps(scope: &Scope, embedding: &str, missing: usize) -> Result<()> {
    if missing > 0 {
        scope.context.notice(format!("nodes without `{embedding}` get no community: {missing}"));
    }
    let is_on = |value: Option<&Value>| value == Some(&Value::Bool(true));
    let maintain = scope.options.given().iter().find(|option| &*option.name == "maintain");
    if let Some(result) = scope.snapshot.catalog().result(embedding)
        && is_on(maintain.map(|option| &option.value))
        && !is_on(Definition::of(result)?.options.get("maintain"))
    {
        let notice = format!(
            "`{embedding}` is not maintained, so new nodes get no community until it is refreshed"
        );
        scope.context.notice(notice);
    }
    Ok(())
}

/// Among this many vectors, a single community is seldom the answer that was hoped for.
const MANY_VECTORS: usize = 1000;

impl Clusterer {
    fn fit(&self, vectors: &Matrix, context: &Context) -> engines::Result<(Partition, Model)> {
        match self {
            Self::Mixture(options) => {
                let fit = mixture::fit(vectors, options, context)?;
                if fit.partition.count == 1 && options.k.is_none() && vectors.rows >= MANY_VECTORS {
                    context.notice(
                        "the vectors form no distinct groups, so there is one community; \
                         raise `resolution`, give `k`, or use method 'leiden'",
                    );
                }
                Ok((fit.partition, Model::Mixture(fit.model)))
            }
            Self::Kmeans(options) => kmeans::fit(vectors, options, context)
                .map(|fit| (fit.partition, Model::Kmeans(fit.model))),
        }
    }

    fn read_model(&self, bytes: &[u8]) -> engines::Result<Model> {
        match self {
            Self::Mixture(_) => mixture::Model::from_bytes(bytes).map(Model::Mixture),
            Self::Kmeans(_) => kmeans::Model::from_bytes(bytes).map(Model::Kmeans),
        }
    }
}

impl Model {
    fn has_clusters(&self) -> bool {
        match self {
            Self::Mixture(model) => model.means().rows > 0,
            Self::Kmeans(model) => model.centres.rows > 0,
        }
    }

    fn assign(&self, vectors: &Matrix) -> engines::Result<Vec<u32>> {
        match self {
            Self::Mixture(model) => model.assign(vectors),
            Self::Kmeans(model) => model.assign(vectors),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Mixture(model) => model.to_bytes(),
            Self::Kmeans(model) => model.to_bytes(),
        }
    }
}

/// Places each node whose vector a commit changes in the best of the fitted clusters.
struct Follower {
    vectors: Vectors<Box<Upkeep>>,
    has_popularity: bool,
    clusterer: Clusterer,
    loaded: Option<(Model, Clusters)>,
}

impl Maintainer for Follower {
    fn needs(&self) -> Needs {
        match &self.vectors {
            Vectors::Stored { name, .. } => {
                Needs { properties: vec![name.clone()], ..Needs::default() }
            }
            Vectors::Computed(upkeep) => upkeep.needs(),
        }
    }

    fn update(&mut self, update: &mut Update) -> Result<()> {
        let (model, clusters) = match &mut self.loaded {
            Some(loaded) => loaded,
            None => {
                let model =
                    self.clusterer.read_model(&update.blob(MODEL_BLOB)?.unwrap_or_default())?;
                self.loaded.insert((model, Clusters::load(update)?))
            }
        };
        let mut labels = Vec::new();
        let (nodes, mut vectors) = match &mut self.vectors {
            Vectors::Stored { name, .. } => changed_vectors(update, name, &mut labels)?,
            Vectors::Computed(upkeep) => upkeep.recompute(update)?,
        };
        if self.has_popularity {
            mgtcom::keep_directions(&mut vectors);
        }
        if !nodes.is_empty() && !model.has_clusters() {
            *model = self.clusterer.fit(&vectors, update.context)?.1;
            update.set_blob(MODEL_BLOB, model.to_bytes());
        }
        labels.extend(nodes.into_iter().zip(model.assign(&vectors)?.into_iter().map(Some)));
        clusters.assign(update, &labels)
    }
}

/// The new and changed nodes that have a vector, and those vectors. The others go to `unplaced`.
fn changed_vectors(
    update: &Update,
    name: &str,
    unplaced: &mut Vec<(NodeId, Option<u32>)>,
) -> Result<(Vec<NodeId>, Matrix)> {
    let (scope, changes) = (Scope::during(update), update.changes);
    let projection =
        scope.project_nodes(changes.entered.iter().chain(&changes.altered).copied())?;
    let (members, vectors) = scope.vectors_if_any(&projection, "embedding", name)?;
    let others =
        projection.nodes.ids().zip(0..).filter(|(_, it)| members.binary_search(it).is_err());
    unplaced.extend(others.map(|(node, _)| (node, None)));
    Ok((members.into_iter().map(|member| projection.nodes.id(member)).collect(), vectors))
}
