//! Fits a link model to a subgraph, or applies a stored one to it.

use std::sync::Arc;

use ballroom_engines::links::blend::{self, Blend, Input};
use ballroom_engines::links::{self, Candidates, HeldOut, Split, Task};
use ballroom_engines::{Graph, Matrix};
use ballroom_storage::{Array, ColumnType, Value};

use super::Wanted;
use super::predictor::{Model, Predictor};
use super::revising::{Inputs, Ready};
use crate::error::{ErrorKind, Result};
use crate::maintain::{Maintainer, Needs, Update};
use crate::options::Options;
use crate::procedures::analysis::Fitted;
use crate::procedures::arguments::{feature_names, is_paper, seed};
use crate::procedures::embed::{EMBED, Embedder, Embedding};
use crate::procedures::projection::{self, Projection, Scope};
use crate::results::Definition;

pub(super) const SCORER_BLOB: &str = "scorer";
pub(super) const TYPE_BLOB: &str = "type";

/// A way to fit a link model.
pub(super) struct Learner {
    method: Method,
    weight: Option<Arc<str>>,
    pub seed: u64,
}

enum Method {
    Blend { features: Vec<Arc<str>>, embedding: Option<Arc<str>> },
    Csadw { vectors: Vectors, is_paper: bool },
}

/// Where CSADW's vectors come from.
enum Vectors {
    Trained(Box<Embedder>),
    Stored(Arc<str>),
}

impl Learner {
    /// Reads the last of a call's options.
    pub fn read(options: &mut Options) -> Result<Self> {
        let is_paper = is_paper(options)?;
        let is_blend = options.choice("method", &[("blend", true), ("csadw", false)])?;
        let (method, when) = match (is_blend.unwrap_or(!is_paper), options.string("embedding")?) {
            (true, _) if is_paper => {
                let message = "'blend' is no published method, so it has no `preset`";
                return Err(options.refuse("preset", message).with_hint("use method: 'csadw'"));
            }
            (true, embedding) => {
                let features = feature_names(options)?;
                (Method::Blend { features, embedding }, "to the method 'blend'")
            }
            (false, Some(name)) => {
                (Method::Csadw { vectors: Vectors::Stored(name), is_paper }, "with `embedding`")
            }
            (false, None) => {
                let vectors = Vectors::Trained(Box::new(Embedder::csadw(options)?));
                (Method::Csadw { vectors, is_paper }, "to the method 'csadw'")
            }
        };
        let learner = Self { method, weight: options.string("weight")?, seed: seed(options)? };
        options.finish(when)?;
        Ok(learner)
    }

    /// The subgraph, with its times if `needs_times` or the method can use them.
    pub fn project(&self, scope: &Scope, needs_times: bool) -> Result<Projection> {
        let project =
            |times| scope.project(projection::Wanted { weight: self.weight.as_deref(), times });
        match project(needs_times || matches!(self.method, Method::Blend { .. })) {
            Err(error) if error.kind() == ErrorKind::Type && !needs_times => {
                let timeless = project(false)?;
                scope.context.notice(format!("times are left out, because {}", error.message()));
                Ok(timeless)
            }
            projection => projection,
        }
    }

    pub fn learn(&self, scope: &Scope, wanted: &Wanted) -> Result<Predictor> {
        let projection = self.project(scope, false)?;
        let task = wanted.task(scope, &projection.graph)?;
        let (embedding, model) = self.train(scope, projection, &task, None)?;
        Ok(Predictor::new(embedding.projection.nodes, model))
    }

    /// What `store` keeps.
    pub fn fit(&self, scope: &Scope, wanted: &Wanted) -> Result<Fitted> {
        let projection = self.project(scope, false)?;
        let task = wanted.task(scope, &projection.graph)?;
        let (mut embedding, model) = self.train(scope, projection, &task, None)?;
        let graph = &embedding.projection.graph;
        let auc = match &model {
            Model::Blend(blend) => blend.model.auc,
            Model::Csadw(..) => match HeldOut::new(graph, &task, Split::Random, self.seed) {
                Some(HeldOut { rest, links }) => {
                    let rest = Projection { graph: rest, ..self.project(scope, false)? };
                    let (_, model) = self.train(scope, rest, &task, Some(Split::Random))?;
                    model.separation(&links, self.seed).map(|separation| separation.auc)
                }
                None => None,
            },
        };
        let edge_type = graph.edges[task.relations[0]].relation.name.clone().into_bytes();
        embedding.blobs.extend([(SCORER_BLOB, model.to_bytes()), (TYPE_BLOB, edge_type)]);
        let summary = vec![auc.map_or(Value::Null, Value::Float)];
        if embedding.vectors.columns > 0 {
            return Ok(Fitted { summary, ..embedding.into() });
        }
        let Embedding { projection, blobs, .. } = embedding;
        let values = Array::nulls(&ColumnType::Float, projection.nodes.len());
        Ok(Fitted { projection, value_type: ColumnType::Float, values, blobs, summary })
    }

    /// Fits a model, and gives any vectors that were trained for it. With `split`, the projection
    /// lacks the edges which that has held out.
    pub fn train(
        &self,
        scope: &Scope,
        projection: Projection,
        task: &Task,
        split: Option<Split>,
    ) -> Result<(Embedding, Model)> {
        let stored = |projection: &Projection, name: &str| {
            let embedder = if split.is_some() { embedder_of(scope, name)? } else { None };
            match embedder {
                Some(embedder) => embed_again(scope, &embedder, &projection.graph),
                None => vectors(scope, projection, name),
            }
        };
        let untrained =
            |projection| Embedding { projection, vectors: Matrix::default(), blobs: Vec::new() };
        match &self.method {
            Method::Blend { features, embedding } => {
                let features = scope.features(&projection, features)?.map(|(_, values)| values);
                let name = embedding.as_deref();
                let given = name.map(|name| stored(&projection, name)).transpose()?;
                let embedder = name.map(|name| embedder_of(scope, name)).transpose()?.flatten();
                let embed = embedder.map(|it| move |graph: &Graph| embed_again(scope, &it, graph));
                let input =
                    Input { graph: &projection.graph, task, features, embedding: given.as_ref() };
                let options = blend::Options { split, seed: self.seed };
                let blend =
                    Blend::fit(input, embed.as_ref().map(|it| it as _), &options, scope.context)?;
                Ok((untrained(projection), Model::Blend(Box::new(blend))))
            }
            Method::Csadw { vectors, is_paper } => {
                let candidates = Candidates::new(&projection.graph, &task.relations, task.rules);
                let (vectors, embedding) = match vectors {
                    Vectors::Trained(embedder) => {
                        let embedding = embedder.embed(scope, projection)?;
                        (embedding.vectors.clone(), embedding)
                    }
                    Vectors::Stored(name) => (stored(&projection, name)?, untrained(projection)),
                };
                let options = regression(*is_paper, self.seed);
                let model = links::Model::fit(vectors, &candidates, &options, scope.context)?;
                Ok((embedding, csadw(candidates, model, *is_paper)?))
            }
        }
    }

    pub fn maintainer(&self) -> Box<dyn Maintainer> {
        match &self.method {
            Method::Csadw { vectors: Vectors::Trained(embedder), .. } => {
                Box::new(embedder.upkeep())
            }
            _ => Box::new(Current(Needs { weight: self.weight.clone(), ..Needs::default() })),
        }
    }

    /// The model that this learner stored as `name`, on the graph as it is now.
    pub fn restore(
        &self,
        scope: &Scope,
        name: &str,
        bytes: &[u8],
        wanted: &Wanted,
    ) -> Result<Ready> {
        let projection = self.project(scope, false)?;
        let (graph, task) = (&projection.graph, &wanted.task(scope, &projection.graph)?);
        let mut inputs = Inputs {
            edge_type: graph.edges[task.relations[0]].relation.name.clone(),
            weight: self.weight.clone(),
            has_times: projection.time_unit.is_some(),
            features: None,
            vectors: None,
        };
        let mut read = |name: &str| {
            let vectors = vectors(scope, &projection, name);
            vectors.inspect(|it| inputs.vectors = Some((name.into(), it.columns)))
        };
        let model = match &self.method {
            Method::Blend { features: names, embedding } => {
                let (encoder, features) = scope.features(&projection, names)?.unzip();
                inputs.features = encoder.map(|encoder| (names.clone(), encoder));
                let given = embedding.as_deref().map(read).transpose()?;
                let input = Input { graph, task, features, embedding: given.as_ref() };
                let model = blend::Model::from_bytes(bytes)?;
                Model::Blend(Box::new(Blend::new(model, input, scope.context)?))
            }
            Method::Csadw { vectors: origin, is_paper } => {
                let candidates = Candidates::new(graph, &task.relations, task.rules);
                let name = if let Vectors::Stored(embedding) = origin { embedding } else { name };
                let model = links::Model::from_bytes(bytes, &read(name)?, &candidates)?;
                csadw(candidates, model, *is_paper)?
            }
        };
        let edges = graph.edge_count();
        Ready::new(scope, Predictor::new(projection.nodes, model), inputs, edges)
    }
}

/// Maintains a model that stores nothing about any node, and so is always current.
struct Current(Needs);

impl Maintainer for Current {
    fn needs(&self) -> Needs {
        self.0.clone()
    }

    fn update(&mut self, _: &mut Update) -> Result<()> {
        Ok(())
    }
}

/// The settings of CSADW's regression.
pub(in crate::procedures) fn regression(is_paper: bool, seed: u64) -> links::Options {
    links::Options { seed, ..if is_paper { links::Options::paper() } else { Default::default() } }
}

fn csadw(mut candidates: Candidates, model: links::Model, is_paper: bool) -> Result<Model> {
    if !is_paper {
        model.suggest(&mut candidates)?;
    }
    Ok(Model::Csadw(Box::new(candidates), model))
}

/// A property or result as a row for every node. One that has no vector is unrelated to all others.
fn vectors(scope: &Scope, projection: &Projection, name: &str) -> Result<Matrix> {
    let (nodes, known) = scope.vectors(projection, "embedding", name)?;
    let mut vectors = Matrix::zeros(projection.nodes.len(), known.columns);
    for (row, &node) in nodes.iter().enumerate() {
        vectors.row_mut(node as usize).copy_from_slice(known.row(row));
    }
    Ok(vectors)
}

/// What made a stored embedding. It has seen every edge, so it would give the hidden ones away.
fn embedder_of(scope: &Scope, name: &str) -> Result<Option<Embedder>> {
    let Some(result) = scope.snapshot.catalog().result(name) else { return Ok(None) };
    let Definition { procedure, mut options, .. } = Definition::of(result)?;
    if *procedure != *EMBED.name {
        let message = format!("`{name}` was made by `{procedure}`, not by `embed`");
        return Err(scope.options.refuse("embedding", message));
    }
    if let Some(Value::String(model)) = options.get("model") {
        return embedder_of(scope, model);
    }
    options.retain(|option, _| !matches!(&**option, "store" | "maintain"));
    let mut options = EMBED.recall(&options, scope.options.span())?;
    Embedder::read(&mut options).map(Some)
}

/// Trains on the edges of the subgraph that are left in `rest`.
fn embed_again(scope: &Scope, embedder: &Embedder, rest: &Graph) -> Result<Matrix> {
    scope
        .context
        .notice("the `embedding` is trained again without the hidden edges; the stored one stays");
    let mut projection = embedder.project(scope)?;
    projection.graph = links::restrict(&projection.graph, rest);
    Ok(embedder.embed(scope, projection)?.vectors)
}
