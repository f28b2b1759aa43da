//! `CALL evaluate_communities`: how well a partition fits the links, and known labels.

use std::sync::Arc;

use ballroom_engines::{Adjacency, metrics};
use ballroom_storage::Value;

use super::analysis::{Analysis, Job};
use super::arguments::to_columns;
use super::projection::{Projection, Scope, Wanted};
use crate::call::Yield;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::results::Definition;

pub(super) static COMMUNITIES: Analysis = Analysis {
    name: "evaluate_communities",
    purpose: "scores a partition against the links and against known labels",
    options: &[&["community", "truth", "label", "weight"]],
    columns: &[
        ("communities", Yield::Int),
        ("modularity", Yield::Float),
        ("performance", Yield::Float),
        ("density", Yield::Float),
        ("conductance", Yield::Float),
        ("nmi", Yield::Float),
        ("ari", Yield::Float),
    ],
    summary: &[],
    prepare,
};

struct Evaluation {
    community: Arc<str>,
    truth: Option<Arc<str>>,
    label: Option<Arc<str>>,
    weight: Option<Arc<str>>,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let Some(community) = options.string("community")? else {
        let message = "`evaluate_communities` needs the option `community`";
        return Err(Error::new(ErrorKind::Argument, message)
            .with_hint("name a stored result or a property: {community: 'name'}"));
    };
    let (truth, label) = (options.string("truth")?, options.string("label")?);
    if label.is_some() && truth.is_none() {
        return Err(options.refuse("label", "`label` picks the nodes to compare with a `truth`"));
    }
    Ok(Box::new(Evaluation { community, truth, label, weight: options.string("weight")? }))
}

impl Job for Evaluation {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let (mut scope, mut weight) = (scope.clone(), self.weight.clone());
        if let Some(result) = scope.snapshot.catalog().result(&self.community) {
            let definition = Definition::of(result)?;
            scope = scope.or_subgraph_of(&definition);
            weight = weight.or_else(|| definition.string("weight"));
        }
        let projection = scope.project(Wanted { weight: weight.as_deref(), times: false })?;
        let (found, count) = scope.classes(&projection, "community", &self.community)?;

        // A node in no community is alone in its own.
        let labels: Vec<u32> = found.iter().zip(count..).map(|(c, own)| c.unwrap_or(own)).collect();
        let structure = metrics::structure(&Adjacency::new(&projection.graph), &labels);
        let [nmi, ari] = match &self.truth {
            Some(truth) => self.agreement(&scope, &projection, &found, truth)?.map(Value::Float),
            None => [Value::Null, Value::Null],
        };
        let metrics::Structure { modularity, performance, density, conductance, .. } = structure;
        let scores = [modularity, performance, density, conductance].map(Value::Float);
        let row: Vec<_> = [count.into()].into_iter().chain(scores).chain([nmi, ari]).collect();
        Ok(to_columns(row.len(), [row]))
    }
}

impl Evaluation {
    /// NMI and ARI over the nodes that have both a community and a true class.
    fn agreement(
        &self,
        scope: &Scope,
        projection: &Projection,
        found: &[Option<u32>],
        truth: &str,
    ) -> Result<[f64; 2]> {
        let nodes = scope.labelled(projection, self.label.as_deref())?.map(|node| node as usize);
        let (known, _) = scope.classes(projection, "truth", truth)?;
        let (found, known): (Vec<u32>, Vec<u32>) =
            nodes.filter_map(|node| found[node].zip(known[node])).unzip();
        if found.is_empty() {
            let message = format!("no node has both `{}` and `{truth}`", self.community);
            return Err(scope.options.refuse("truth", message));
        }
        Ok([metrics::nmi(&found, &known), metrics::ari(&found, &known)])
    }
}
