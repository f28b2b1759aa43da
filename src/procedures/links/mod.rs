//! `CALL predict_links`: the pairs of nodes likeliest to gain an edge of one type.

mod evaluate;
mod learner;
mod predictor;
mod revising;
mod stored;

use std::sync::Arc;

use ballroom_engines::Graph;
use ballroom_engines::links::{self, Ranking, Rules, Task};
use ballroom_storage::{NodeId, Snapshot, Value};

pub(super) use self::evaluate::EVALUATE_LINKS;
use self::learner::Learner;
pub(super) use self::learner::regression;
use self::predictor::Predictor;
pub(crate) use self::stored::link_score;
use super::analysis::{Analysis, Fitted, Job, OptionNames};
use super::arguments::{source_nodes, to_columns};
use super::projection::Scope;
use crate::call::Yield;
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::maintain::Maintainer;
use crate::options::Options;

/// The options that say which links to predict, and with what.
const PREDICTION_OPTIONS: OptionNames =
    &["type", "method", "top", "percent", "source", "directed", "repeats", "embedding", "model"];

/// The options of every procedure that trains CSADW.
pub(super) const TRAINING_OPTIONS: OptionNames = &[
    "features",
    "weight",
    "seed",
    "preset",
    "dim",
    "epochs",
    "learning_rate",
    "window",
    "walk_length",
    "walks_per_node",
    "negatives",
    "attribute_weight",
    "depth",
];

pub(super) static PREDICT_LINKS: Analysis = Analysis {
    name: "predict_links",
    purpose: "ranks the pairs of nodes likeliest to gain an edge",
    options: &[PREDICTION_OPTIONS, &["store", "maintain"], TRAINING_OPTIONS],
    columns: &[("source", Yield::Node), ("target", Yield::Node), ("score", Yield::Float)],
    summary: &[("auc", Yield::Float)],
    prepare: |options| Ok(Box::new(Prediction::read(options)?)),
};

const DEFAULT_TOP: usize = 100;

struct Prediction {
    origin: Origin,
    wanted: Wanted,
    selection: Selection,
}

/// Where the model comes from.
enum Origin {
    Learned(Box<Learner>),
    Stored(Arc<str>),
}

/// Which links are meant, as far as a call says.
#[derive(Clone, Debug, Default)]
struct Wanted {
    edge_type: Option<Arc<str>>,
    directed: Option<bool>,
    repeats: Option<bool>,
}

/// How many of the best links are asked for.
struct Selection {
    top: Option<usize>,
    percent: Option<f64>,
    sources: Option<Vec<NodeId>>,
}

impl Prediction {
    fn read(options: &mut Options) -> Result<Self> {
        let (wanted, selection) = (Wanted::read(options)?, Selection::read(options)?);
        let origin = match options.string("model")? {
            Some(model) if options.has("store") => {
                return Err(
                    options.refuse("store", format!("the model `{model}` is stored already"))
                );
            }
            Some(model) => options.finish("to a stored `model`").map(|()| Origin::Stored(model))?,
            None => Origin::Learned(Box::new(Learner::read(options)?)),
        };
        Ok(Self { origin, wanted, selection })
    }
}

impl Job for Prediction {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let predictor = match &self.origin {
            Origin::Learned(learner) => Arc::new(learner.learn(scope, &self.wanted)?),
            Origin::Stored(name) => {
                stored::load(scope, name, &self.wanted, self.selection.sources.is_some())?
            }
        };
        let node = |index| Value::Node(predictor.nodes.id(index));
        let row = |link: links::Link| vec![node(link.source), node(link.target), link.score.into()];
        Ok(to_columns(3, self.selection.rank(scope, &predictor)?.links.into_iter().map(row)))
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        match &self.origin {
            Origin::Learned(learner) => learner.fit(scope, &self.wanted),
            Origin::Stored(_) => {
                Err(Error::new(ErrorKind::Internal, "the model is stored already"))
            }
        }
    }

    fn maintainer(&self, _: &Snapshot) -> Result<Option<Box<dyn Maintainer>>> {
        Ok(match &self.origin {
            Origin::Learned(learner) => Some(learner.maintainer()),
            Origin::Stored(_) => None,
        })
    }
}

impl Wanted {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self {
            edge_type: options.string("type")?,
            directed: options.boolean("directed")?,
            repeats: options.boolean("repeats")?,
        })
    }

    /// This, with whatever it leaves open taken from `other`.
    fn or(&self, other: Self) -> Self {
        Self {
            edge_type: self.edge_type.clone().or(other.edge_type),
            directed: self.directed.or(other.directed),
            repeats: self.repeats.or(other.repeats),
        }
    }

    fn task(&self, scope: &Scope, graph: &Graph) -> Result<Task> {
        let [directed, repeats] = [self.directed, self.repeats].map(|flag| flag.unwrap_or(false));
        let relations = relations(scope, graph, self.edge_type.as_deref())?;
        Ok(Task { relations, rules: Rules { directed, repeats } })
    }
}

/// The entries of `graph.edges` that make up an edge type, or the only type.
pub(super) fn relations(
    scope: &Scope,
    graph: &Graph,
    edge_type: Option<&str>,
) -> Result<Vec<usize>> {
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
            return Err(Error::new(ErrorKind::Argument, "this graph has no edges to learn from"));
        }
        (None, [first, ..]) => {
            let message = format!("this graph has several edge types: {}", distinct.join(", "));
            return Err(Error::new(ErrorKind::Argument, message)
                .with_hint(format!("say which to predict, as in {{type: '{first}'}}")));
        }
    };
    Ok((0..types.len()).filter(|&relation| types[relation] == edge_type).collect())
}

impl Selection {
    fn read(options: &mut Options) -> Result<Self> {
        let is_percent =
            |value: &Value| f64::from_value(value).filter(|p| (0.0..=100.0).contains(p));
        let selection = Self {
            top: options.count("top")?,
            percent: options.read("percent", "a number from 0 to 100", is_percent)?,
            sources: source_nodes(options)?,
        };
        if selection.percent.is_some() && (selection.top.is_some() || selection.sources.is_some()) {
            return Err(
                options.refuse("percent", "`percent` cannot be given with `top` or `source`")
            );
        }
        Ok(selection)
    }

    fn rank(&self, scope: &Scope, predictor: &Predictor) -> Result<Ranking> {
        let (candidates, scorer) = (predictor.model.candidates(), predictor.model.scorer());
        let top = match self.percent {
            Some(percent) => candidates.share(percent)?,
            None => self.top.unwrap_or(DEFAULT_TOP),
        };
        let ranking = match &self.sources {
            None => links::best(candidates, scorer, top, scope.context)?,
            Some(sources) => {
                let index = |&node: &NodeId| {
                    let problem = match predictor.index(node) {
                        Some(index) if candidates.is_source(index) => return Ok(index),
                        Some(_) => "is of a type at which these edges do not start",
                        None => "is not in the subgraph",
                    };
                    Err(scope
                        .options
                        .refuse("source", format!("{} {problem}", scope.describe(node))))
                };
                let sources: Vec<u32> = sources.iter().map(index).collect::<Result<_>>()?;
                links::best_for(candidates, scorer, &sources, top, scope.context)?
            }
        };
        if ranking.is_sampled {
            scope
                .context
                .notice("of nodes with very many candidates, only the closest were scored");
        }
        Ok(ranking)
    }
}
