//! `CALL predict_links`: the pairs of nodes likeliest to gain an edge of one type.

use std::sync::Arc;

use ballroom_engines::Matrix;
use ballroom_engines::links::{self, Candidates, Model, Rules};
use ballroom_storage::{NodeId, Value};

use super::analysis::{Analysis, Fitted, Job};
use super::arguments::{seed, to_columns};
use super::embed::{Embedder, Embedding};
use super::projection::{Projection, Scope, Wanted};
use crate::call::Yield;
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::results::Definition;

pub(super) static PREDICT_LINKS: Analysis = Analysis {
    name: "predict_links",
    purpose: "ranks the pairs of nodes likeliest to gain an edge",
    options: &[
        "type",
        "method",
        "top",
        "percent",
        "source",
        "directed",
        "repeats",
        "features",
        "embedding",
        "model",
        "weight",
        "seed",
        "store",
        "dim",
        "epochs",
        "learning_rate",
        "window",
        "walk_length",
        "walks_per_node",
        "negatives",
        "attribute_weight",
        "depth",
    ],
    columns: &[("source", Yield::Node), ("target", Yield::Node), ("score", Yield::Float)],
    summary: &[],
    prepare,
};

const DEFAULT_TOP: usize = 100;
const SCORER_BLOB: &str = "scorer";

struct Prediction {
    edge_type: Option<Arc<str>>,
    rules: Rules,
    top: Option<usize>,
    percent: Option<f64>,
    sources: Option<Vec<NodeId>>,
    scorer: Scorer,
}

enum Scorer {
    Fit(Vectors, links::Options),
    Stored(Arc<str>),
}

/// Where the nodes' vectors come from.
enum Vectors {
    Trained(Embedder),
    Stored(Arc<str>),
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    options.choice("method", &[("csadw", ())])?;
    let (scorer, when) = if let Some(model) = options.string("model")? {
        if options.has("store") {
            return Err(options.refuse("store", format!("the model `{model}` is stored already")));
        }
        (Scorer::Stored(model), "to a stored `model`")
    } else {
        let settings = links::Options { seed: seed(options)?, ..Default::default() };
        let vectors = match options.string("embedding")? {
            Some(embedding) => Vectors::Stored(embedding),
            None => Vectors::Trained(Embedder::csadw(options)?),
        };
        (Scorer::Fit(vectors, settings), "with `embedding`")
    };
    let rules = Rules {
        directed: options.boolean("directed")?.unwrap_or(false),
        repeats: options.boolean("repeats")?.unwrap_or(false),
    };
    let nodes = |value: &Value| match value {
        Value::Node(node) => Some(vec![*node]),
        list => Vec::from_value(list),
    };
    let prediction = Prediction {
        edge_type: options.string("type")?,
        rules,
        top: options.count("top")?,
        percent: options.number("percent")?,
        sources: options.read("source", "a node or a list of nodes", nodes)?,
        scorer,
    };
    if prediction.percent.is_some() && (prediction.top.is_some() || prediction.sources.is_some()) {
        return Err(options.refuse("percent", "`percent` cannot be given with `top` or `source`"));
    }
    options.finish(when)?;
    Ok(Box::new(prediction))
}

impl Job for Prediction {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let (projection, candidates, model) = match &self.scorer {
            Scorer::Fit(..) => {
                let (embedding, candidates, model) = self.train(scope)?;
                (embedding.projection, candidates, model)
            }
            Scorer::Stored(name) => self.load(scope, name)?,
        };
        let top = match self.percent {
            Some(percent) => candidates.share(percent)?,
            None => self.top.unwrap_or(DEFAULT_TOP),
        };
        let ranking = match &self.sources {
            None => links::best(&candidates, &model, top, scope.context)?,
            Some(sources) => {
                let sources = indices(scope, &projection, sources)?;
                links::best_for(&candidates, &model, &sources, top, scope.context)
                    .map_err(|error| scope.explain(&projection, "source", error))?
            }
        };
        if ranking.is_sampled {
            scope.context.notice("only a sample of the pairs that meet at large hubs was scored");
        }
        let node = |index| Value::Node(projection.nodes.id(index));
        let row = |link: links::Link| vec![node(link.source), node(link.target), link.score.into()];
        Ok(to_columns(3, ranking.links.into_iter().map(row)))
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let (mut embedding, _, model) = self.train(scope)?;
        embedding.blobs.push((SCORER_BLOB, model.to_bytes()));
        Ok(embedding.into())
    }
}

impl Prediction {
    fn train(&self, scope: &Scope) -> Result<(Embedding, Candidates, Model)> {
        let Scorer::Fit(vectors, settings) = &self.scorer else {
            return Err(Error::new(ErrorKind::Internal, "a stored model needs no training"));
        };
        let projection = match vectors {
            Vectors::Trained(embedder) => embedder.project(scope)?,
            Vectors::Stored(_) => scope.project(Wanted::default())?,
        };
        let candidates = self.candidates(scope, &projection, self.edge_type.as_deref())?;
        let embedding = match vectors {
            Vectors::Trained(embedder) => embedder.embed(scope, projection)?,
            Vectors::Stored(name) => {
                // A node without a vector is unrelated to all others.
                let (nodes, known) = scope.vectors(&projection, "embedding", name)?;
                let mut vectors = Matrix::zeros(projection.nodes.len(), known.columns);
                for (row, &node) in nodes.iter().enumerate() {
                    vectors.row_mut(node as usize).copy_from_slice(known.row(row));
                }
                Embedding { projection, vectors, blobs: Vec::new() }
            }
        };
        let model = Model::fit(embedding.vectors.clone(), &candidates, settings, scope.context)?;
        Ok((embedding, candidates, model))
    }

    /// A stored model, on its own subgraph and edge type unless the call names others.
    fn load(&self, scope: &Scope, name: &str) -> Result<(Projection, Candidates, Model)> {
        let blame = |error| scope.options.blame("model", error);
        let definition = Definition::named(scope.snapshot.catalog(), name).map_err(blame)?;
        let Some(model) = scope.snapshot.result_blob(name, SCORER_BLOB)? else {
            let message =
                format!("`{name}` was made by `{}`: it predicts no links", definition.procedure);
            return Err(scope.options.refuse("model", message));
        };
        let scope = scope.or_subgraph_of(&definition);
        let projection = scope.project(Wanted::default())?;
        let edge_type = self.edge_type.clone().or_else(|| definition.string("type"));
        let candidates = self.candidates(&scope, &projection, edge_type.as_deref())?;
        let known = projection.nodes.in_result(scope.snapshot, name)?;
        Ok((projection, candidates, Model::from_bytes(&model)?.renumber(&known)))
    }

    fn candidates(
        &self,
        scope: &Scope,
        projection: &Projection,
        edge_type: Option<&str>,
    ) -> Result<Candidates> {
        let graph = &projection.graph;
        let types: Vec<&str> = graph.edges.iter().map(|edges| &*edges.relation.name).collect();
        let mut distinct = types.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let edge_type = match (edge_type, &distinct[..]) {
            (Some(edge_type), _) if distinct.contains(&edge_type) => edge_type,
            (Some(edge_type), _) => {
                let message = format!("this graph has no `{edge_type}` edges to learn from");
                return Err(scope.options.refuse("type", message).suggesting(edge_type, distinct));
            }
            (None, [only]) => only,
            (None, []) => {
                return Err(Error::new(
                    ErrorKind::Argument,
                    "this graph has no edges to learn from",
                ));
            }
            (None, [first, ..]) => {
                let message = format!("this graph has several edge types: {}", distinct.join(", "));
                return Err(Error::new(ErrorKind::Argument, message)
                    .with_hint(format!("say which to predict, as in {{type: '{first}'}}")));
            }
        };
        let relations: Vec<usize> = (0..types.len()).filter(|&it| types[it] == edge_type).collect();
        Ok(Candidates::new(graph, &relations, self.rules))
    }
}

fn indices(scope: &Scope, projection: &Projection, sources: &[NodeId]) -> Result<Vec<u32>> {
    let index = |&node: &NodeId| {
        projection.nodes.index(node).ok_or_else(|| {
            let message = format!("{} is not in the subgraph", scope.describe(node));
            scope.options.refuse("source", message)
        })
    };
    sources.iter().map(index).collect()
}
