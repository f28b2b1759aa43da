//! `CALL evaluate_links`: how well a method finds links that it has not seen.

use ballroom_engines::links::{HeldOut, Split};
use ballroom_storage::Value;

use super::learner::Learner;
use super::predictor::Predictor;
use super::stored::Stored;
use super::{Origin, PREDICTION_OPTIONS, Prediction, TRAINING_OPTIONS, Wanted};
use crate::call::Yield;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::procedures::analysis::{Analysis, Job};
use crate::procedures::arguments::to_columns;
use crate::procedures::projection::{Projection, Scope};

pub(in crate::procedures) static EVALUATE_LINKS: Analysis = Analysis {
    name: "evaluate_links",
    purpose: "scores a way to predict links on links that it has not seen",
    options: &[&["split"], PREDICTION_OPTIONS, TRAINING_OPTIONS],
    columns: &[("auc", Yield::Float), ("average_precision", Yield::Float), ("hits", Yield::Int)],
    summary: &[],
    prepare,
};

struct Evaluation {
    split: Split,
    prediction: Prediction,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let split = options.choice("split", &[("random", Split::Random), ("time", Split::Time)])?;
    let prediction = Prediction::read(options)?;
    Ok(Box::new(Evaluation { split: split.unwrap_or(Split::Random), prediction }))
}

impl Job for Evaluation {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let Prediction { origin, wanted, .. } = &self.prediction;
        let row = match origin {
            Origin::Learned(learner) => self.judge(scope, learner, wanted)?,
            // The stored model has seen every link, so it is its recipe that is judged.
            Origin::Stored(name) => {
                let Stored { learner, scope, wanted, .. } = Stored::read(scope, name, wanted)?;
                self.judge(&scope, &learner, &wanted)?
            }
        };
        Ok(to_columns(row.len(), [row]))
    }
}

impl Evaluation {
    fn judge(&self, scope: &Scope, learner: &Learner, wanted: &Wanted) -> Result<Vec<Value>> {
        let projection = learner.project(scope, self.split == Split::Time)?;
        let (graph, task) = (&projection.graph, wanted.task(scope, &projection.graph)?);
        let Some(HeldOut { rest, links }) = HeldOut::new(graph, &task, self.split, learner.seed)
        else {
            let edges = &graph.edges[task.relations[0]];
            return Err(scope
                .options
                .blame("split", self.no_split(&edges.relation.name, edges.times.is_some())));
        };
        let rest = Projection { graph: rest, ..projection };
        let (embedding, model) = learner.train(scope, rest, &task, Some(self.split))?;
        let separation = model.separation(&links, learner.seed);
        let predictor = Predictor::new(embedding.projection.nodes, model);
        let best = self.prediction.selection.rank(scope, &predictor)?.links;
        let keys = best.iter().map(|link| task.rules.key(link.source, link.target));
        let hits = keys.filter(|key| links.binary_search(key).is_ok()).count() as i64;
        Ok(match separation {
            Some(found) => vec![found.auc.into(), found.average_precision.into(), hits.into()],
            None => vec![Value::Null, Value::Null, hits.into()],
        })
    }

    fn no_split(&self, edge_type: &str, is_timed: bool) -> Error {
        let error = |problem| Error::new(ErrorKind::Argument, format!("`{edge_type}` {problem}"));
        match self.split {
            Split::Random => error("has too few links to hold any out"),
            Split::Time if is_timed => {
                error("has no new link among its latest edges, or no earlier edges")
            }
            Split::Time => error("has no times to split by").with_hint(format!(
                "ALTER TABLE {} SET VALID AT a column",
                ballroom_grammar::quote_name(edge_type)
            )),
        }
    }
}
