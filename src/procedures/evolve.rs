//! `CALL evolve`: rounds that add the likeliest links and let the communities follow.

use std::sync::Arc;

use ballroom_engines::dynamic::{Method, Settings};
use ballroom_engines::workflow::{self, Outcome, Round};
use ballroom_engines::{Adjacency, links};
use ballroom_storage::{
    Catalog, ColumnType, EdgeId, NodeId, TableDefinition, TableKind, Transaction, Value,
};
use parking_lot::Mutex;

use super::analysis::{Analysis, Call, Fitted, Job};
use super::arguments::{
    Arguments, feature_names, is_paper, seed, set, signature_columns, to_columns,
};
use super::embed::Embedder;
use super::links::{TRAINING_OPTIONS, regression, relations};
use super::projection::{Scope, Wanted};
use super::storing::{self, Installed};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

pub(super) static EVOLVE: Analysis = Analysis {
    name: "evolve",
    purpose: "adds the likeliest links in rounds, and follows the communities",
    options: &[
        &["type", "rounds", "percent", "write", "resolution", "incremental", "store"],
        TRAINING_OPTIONS,
    ],
    columns: &[
        ("round", Yield::Int),
        ("added", Yield::Int),
        ("communities", Yield::Int),
        ("modularity", Yield::Float),
        ("performance", Yield::Float),
        ("density", Yield::Float),
        ("conductance", Yield::Float),
        ("observed_modularity", Yield::Float),
    ],
    summary: &[],
    prepare: |options| Ok(Box::new(Evolution::read(options)?)),
};

const MOST_ROUNDS: usize = 10_000;

struct Evolution {
    edge_type: Option<Arc<str>>,
    percent: f64,
    write: Option<Arc<str>>,
    features: Vec<Arc<str>>,
    weight: Option<Arc<str>>,
    workflow: workflow::Options,
    /// Where a fit leaves all that is not stored.
    report: Arc<Mutex<Report>>,
}

#[derive(Default)]
struct Report {
    rows: Vec<Vec<Value>>,
    links: Vec<Predicted>,
}

struct Predicted {
    ends: [NodeId; 2],
    score: f64,
    round: i64,
}

impl Evolution {
    fn read(options: &mut Options) -> Result<Self> {
        let (is_paper, seed) = (is_paper(options)?, seed(options)?);
        let mut communities = Settings { seed, ..Settings::default() };
        if is_paper {
            (communities.method, communities.attribute_weight) = (Method::Paper, Some(1.0));
        }
        set(&mut communities.resolution, options.number("resolution")?);
        let workflow = workflow::Options {
            rounds: options.integer("rounds", 1..=MOST_ROUNDS)?.unwrap_or(20),
            links: 0,
            incremental: options.boolean("incremental")?.unwrap_or(true),
            embedding: Embedder::csadw_settings(options)?,
            // With degrees, each link would earn its ends the next, until hubs link only to hubs.
            regression: links::Options { degrees: false, ..regression(is_paper, seed) },
            communities,
        };
        let is_percent = |value: &Value| f64::from_value(value).filter(|&p| p > 0.0 && p <= 100.0);
        let name = |value: &Value| Arc::<str>::from_value(value).filter(|name| !name.is_empty());
        Ok(Self {
            edge_type: options.string("type")?,
            percent: options.read("percent", "above 0 and at most 100", is_percent)?.unwrap_or(5.0),
            write: options.read("write", "the name of an edge type", name)?,
            features: feature_names(options)?,
            weight: options.string("weight")?,
            workflow,
            report: Arc::default(),
        })
    }
}

impl Job for Evolution {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        self.fit(scope)?;
        Ok(to_columns(EVOLVE.columns.len(), self.report.lock().rows.clone()))
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let projection = scope.project(Wanted { weight: self.weight.as_deref(), times: false })?;
        let graph = &projection.graph;
        let relations = relations(scope, graph, self.edge_type.as_deref())?;
        let features = scope.features(&projection, &self.features)?.map(|(_, values)| values);
        let is_predicted = |&at: &usize| {
            let table = scope.snapshot.catalog().edge_table(&graph.edges[at].relation.name);
            table.is_some_and(|table| table.predicted)
        };
        let predicted: Vec<usize> = (0..graph.edges.len()).filter(is_predicted).collect();
        let edges = relations.iter().map(|&at| graph.edges[at].sources.len()).sum();
        let options = workflow::Options {
            links: links::share(edges, self.percent).max(1),
            ..self.workflow.clone()
        };
        let Outcome { rounds, partition } = workflow::run(
            graph,
            &relations,
            &predicted,
            features.as_ref(),
            &options,
            scope.context,
        )?;
        if rounds.iter().map(|round| round.links.len()).sum::<usize>()
            < options.rounds * options.links
        {
            let (done, asked) = (rounds.len(), options.rounds);
            scope.context.notice(format!("the candidates ran out after {done} of {asked} rounds"));
        }

        let mut report = self.report.lock();
        for (round, Round { links, structure: it, observed_modularity }) in (1..).zip(rounds) {
            let counts = [round, links.len() as i64, it.communities as i64].map(Value::Int);
            let scores =
                [it.modularity, it.performance, it.density, it.conductance, observed_modularity];
            report.rows.push(counts.into_iter().chain(scores.map(Value::Float)).collect());
            report.links.extend(links.iter().map(|link| {
                let ends = [link.source, link.target].map(|node| projection.nodes.id(node));
                Predicted { ends, score: link.score, round }
            }));
        }
        let (adjacency, count) = (Adjacency::new(graph), partition.count as u32);
        let fitted =
            Fitted::communities(projection, &adjacency, partition.labels, count, Vec::new());
        Ok(Fitted { summary: Vec::new(), ..fitted })
    }
}

/// Unlike the other analyses it yields its rows whatever it keeps, and may write edges.
pub(super) struct Evolve(pub Installed);

impl Procedure for Evolve {
    fn name(&self) -> &str {
        EVOLVE.name
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        let signature = self.0.bind(arguments)?;
        let given = Arguments::read(&EVOLVE.usage(), arguments.iter().flatten())?.options;
        let writes =
            signature.writes || given.iter().any(|it| &*it.name == "write" && !it.value.is_null());
        Ok(Signature { columns: signature_columns(EVOLVE.columns), writes, ..signature })
    }

    fn call(
        &self,
        arguments: &[Argument],
        signature: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        let mut call = Call::of_statement(&EVOLVE, arguments, signature)?;
        let evolution = Evolution::read(&mut call.options)?;
        let (write, report) = (evolution.write.clone(), evolution.report.clone());
        call.job = Box::new(evolution);
        let blame = |error| call.options.blame("write", error);
        write
            .iter()
            .try_for_each(|name| check_type(access.current().catalog(), name))
            .map_err(blame)?;
        match &call.store {
            Some(name) => drop(storing::store(&call, name, &self.0.1, access, context)?),
            None => drop(
                call.job
                    .fit(&call.scope(access.current(), context))
                    .map_err(|it| call.options.locate(it))?,
            ),
        }
        let Report { rows, links } = std::mem::take(&mut *report.lock());
        if let Some(name) = &write {
            replace_links(access.writer()?, name, &links, context).map_err(blame)?;
        }
        Ok(to_columns(EVOLVE.columns.len(), rows))
    }
}

/// Fails unless predicted links may go to this edge type.
fn check_type(catalog: &Catalog, name: &str) -> Result<()> {
    let problem = match catalog.edge_table(name) {
        Some(table) if !table.predicted => "holds observed edges",
        None if catalog.node_table(name).is_some() => "is a node table",
        _ => return Ok(()),
    };
    let message = format!("`{name}` {problem}, so predicted links cannot go there");
    Err(Error::new(ErrorKind::Argument, message)
        .with_hint("give them a type of their own, as in write: 'PREDICTED'"))
}

fn replace_links(
    transaction: &mut Transaction,
    name: &str,
    links: &[Predicted],
    context: &Context,
) -> Result<()> {
    let before = transaction.snapshot();
    check_type(before.catalog(), name)?;
    match before.catalog().edge_table(name) {
        Some(table) => {
            for set in &table.sets {
                for row in before.edges(set.id)?.live() {
                    context.check_cancelled()?;
                    transaction.delete_edge(EdgeId { set: set.id, row })?;
                }
            }
            context.notice(format!("the earlier `{name}` links are replaced"));
        }
        None => {
            let columns =
                vec![("score".into(), ColumnType::Float), ("round".into(), ColumnType::Int)];
            let (name, kind) = (name.into(), TableKind::Inferred);
            transaction.create_predicted_table(
                &TableDefinition { name, kind, columns, ..Default::default() },
                &[],
            )?;
        }
    }
    for &Predicted { ends: [source, target], score, round } in links {
        context.check_cancelled()?;
        transaction.create_edge(
            name,
            source,
            target,
            &[("score", score.into()), ("round", round.into())],
        )?;
    }
    Ok(())
}
