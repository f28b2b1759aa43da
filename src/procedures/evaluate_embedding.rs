//! `CALL evaluate_embedding`: how well vectors predict known labels.

use std::sync::Arc;

use ballroom_engines::{self as engines, Matrix, classify};
use ballroom_storage::Value;

use super::analysis::{Analysis, Job};
use super::arguments::{seed, to_columns};
use super::projection::{Scope, Wanted};
use crate::call::Yield;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::results::Definition;

pub(super) static EVALUATE_EMBEDDING: Analysis = Analysis {
    name: "evaluate_embedding",
    purpose: "scores how well vectors predict known labels, by cross-validation",
    options: &[&["embedding", "truth", "label", "folds", "seed"]],
    columns: &[("accuracy", Yield::Float), ("macro_f1", Yield::Float)],
    summary: &[],
    prepare,
};

const DEFAULT_FOLDS: usize = 3;

struct Evaluation {
    embedding: Arc<str>,
    truth: Arc<str>,
    label: Option<Arc<str>>,
    folds: usize,
    seed: u64,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let (Some(embedding), Some(truth)) = (options.string("embedding")?, options.string("truth")?)
    else {
        let message = "`evaluate_embedding` needs the options `embedding` and `truth`";
        return Err(Error::new(ErrorKind::Argument, message).with_hint(
            "name the vectors and the known classes: {embedding: 'z', truth: 'topic'}",
        ));
    };
    let (label, folds) = (options.string("label")?, options.count("folds")?);
    let folds = folds.unwrap_or(DEFAULT_FOLDS);
    Ok(Box::new(Evaluation { embedding, truth, label, folds, seed: seed(options)? }))
}

impl Job for Evaluation {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let scope = match scope.snapshot.catalog().result(&self.embedding) {
            Some(result) => scope.or_subgraph_of(&Definition::of(result)?),
            None => scope.clone(),
        };
        let projection = scope.project(Wanted::default())?;
        let wanted = scope.labelled(&projection, self.label.as_deref())?;
        let (nodes, vectors) = scope.vectors(&projection, "embedding", &self.embedding)?;
        let (known, _) = scope.classes(&projection, "truth", &self.truth)?;

        let mut rows = Matrix::zeros(0, vectors.columns);
        let (mut scored, mut classes) = (Vec::new(), Vec::new());
        for (row, &node) in nodes.iter().enumerate().filter(|(_, node)| wanted.contains(node)) {
            if let Some(class) = known[node as usize] {
                rows.values.extend(vectors.row(row));
                rows.rows += 1;
                scored.push(node);
                classes.push(class);
            }
        }
        if classes.is_empty() {
            let message = format!("no node has both `{}` and `{}`", self.embedding, self.truth);
            return Err(scope.options.refuse("truth", message));
        }
        let classes = engines::Partition::from_labels(&classes).labels;
        let scores =
            classify::cross_validate(&rows, &classes, self.folds, self.seed, scope.context)
                .map_err(|error| scope.explain_among(&projection, &scored, "embedding", error))?;
        Ok(to_columns(2, [vec![scores.accuracy.into(), scores.macro_f1.into()]]))
    }
}
