//! `CALL walks`: the random walks that the embeddings learn from.

use std::sync::Arc;

use ballroom_engines::random::{self, Generator};
use ballroom_engines::walks::{Ballroom, Node2Vec, Temporal};
use ballroom_engines::{Adjacency, Interval, csadw, mgtcom};
use ballroom_storage::{NodeId, Value};
use rayon::prelude::*;

use super::analysis::{Analysis, Job};
use super::arguments::{feature_names, is_paper, seed, set, source_nodes};
use super::projection::{Projection, Scope, Wanted, Window};
use crate::call::Yield;

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

pub(super) static WALKS: Analysis = Analysis {
    name: "walks",
    purpose: "samples random walks from each node",
    options: &[&[
        "method",
        "length",
        "per_node",
        "source",
        "window",
        "p",
        "q",
        "features",
        "attribute_weight",
        "depth",
        "preset",
        "weight",
        "seed",
    ]],
    columns: &[("walk", Yield::List)],
    summary: &[],
    prepare,
};

const DEFAULT_LENGTH: usize = 20;
/// The most entries in all the walks of a call, which are held in memory together.
const MOST_ENTRIES: usize = 100_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Node2vec,
    Temporal,
    Ballroom,
    Csadw,
}

const METHODS: [(&str, Name); 4] = [
    ("node2vec", Name::Node2vec),
    ("temporal", Name::Temporal),
    ("ballroom", Name::Ballroom),
    ("csadw", Name::Csadw),
];

struct Walks {
    method: Method,
    length: usize,
    per_node: usize,
    sources: Option<Vec<NodeId>>,
    weight: Option<Arc<str>>,
    seed: u64,
}

enum Method {
    Node2vec { p: f32, q: f32 },
    Timed { is_ballroom: bool, window: Option<Window> },
    Csadw { features: Vec<Arc<str>>, settings: csadw::Options },
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let name = options.choice("method", &METHODS)?.unwrap_or(Name::Node2vec);
    let (seed, is_paper) = (seed(options)?, is_paper(options)?);
    let (length, per_node, usual_q) = match (is_paper, name) {
        (false, _) => (DEFAULT_LENGTH, 1, 1.0),
        (true, Name::Csadw) => {
            let paper = csadw::Options::paper().training;
            (paper.walk_length, paper.walks_per_node, 1.0)
        }
        (true, _) => {
            let paper = mgtcom::Options::paper();
            (paper.walk_length, paper.walks_per_node, paper.q as f32)
        }
    };
    let method = match name {
        Name::Node2vec => {
            let (p, q) = (options.float("p")?, options.float("q")?);
            Method::Node2vec { p: p.unwrap_or(1.0), q: q.unwrap_or(usual_q) }
        }
        Name::Temporal | Name::Ballroom => {
            Method::Timed { is_ballroom: name == Name::Ballroom, window: Window::read(options)? }
        }
        Name::Csadw => {
            let mut settings = if is_paper { csadw::Options::paper() } else { Default::default() };
            settings.training.seed = seed;
            set(&mut settings.attribute_weight, options.float("attribute_weight")?);
            set(&mut settings.depth, options.count("depth")?);
            Method::Csadw { features: feature_names(options)?, settings }
        }
    };

    let is_timed = matches!(method, Method::Timed { .. });
    let walks = Walks {
        method,
        length: options.integer("length", 1..=100_000)?.unwrap_or(length),
        per_node: options.integer("per_node", 1..=1_000_000)?.unwrap_or(per_node),
        sources: source_nodes(options)?,
        weight: if is_timed { None } else { options.string("weight")? },
        seed,
    };
    options.finish_method(&METHODS, name)?;
    Ok(Box::new(walks))
}

impl Job for Walks {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let times = matches!(self.method, Method::Timed { .. });
        let projection = scope.project(Wanted { weight: self.weight.as_deref(), times })?;
        let graph = &projection.graph;
        let walks = match &self.method {
            Method::Node2vec { p, q } => {
                self.along(scope, &projection, &Adjacency::new(graph), *p, *q)?
            }
            Method::Csadw { features, settings } => {
                let features = scope.features(&projection, features)?.map(|(_, values)| values);
                let adjacency = csadw::weigh(graph, features.as_ref(), settings, scope.context)?;
                self.along(scope, &projection, &adjacency, 1.0, 1.0)?
            }
            Method::Timed { is_ballroom, window } => {
                self.in_time(scope, &projection, *is_ballroom, *window)?
            }
        };
        Ok(vec![walks])
    }
}

impl Walks {
    fn along(
        &self,
        scope: &Scope,
        projection: &Projection,
        adjacency: &Adjacency,
        p: f32,
        q: f32,
    ) -> Result<Vec<Value>> {
        let walker = Node2Vec::new(adjacency, p, q)?;
        self.sample(scope, projection, |start, generator, walks| {
            walker.walks(&vec![start; self.per_node], generator, walks);
            true
        })
    }

    fn in_time(
        &self,
        scope: &Scope,
        projection: &Projection,
        is_ballroom: bool,
        window: Option<Window>,
    ) -> Result<Vec<Value>> {
        let temporal = Temporal::new(&projection.graph);
        if !temporal.has_time() && projection.nodes.len() > 0 {
            return Err(scope
                .options
                .refuse("method", "this method needs times, and no node or edge has one")
                .with_hint("declare them with ALTER TABLE ... SET VALID"));
        }
        let window = window.map(|window| window.length_in(scope, projection)).transpose()?;
        let ballroom = Ballroom::new(&temporal, window.unwrap_or(temporal.default_window()));
        self.sample(scope, projection, |start, generator, walks| {
            let walks = walks.chunks_exact_mut(self.length);
            if !is_ballroom {
                for walk in walks {
                    let window = ballroom.window_of(start, generator).unwrap_or(Interval::ALWAYS);
                    temporal.walk(start, window, generator, walk);
                }
                return true;
            }
            let context = self.length - 1;
            let mut pool = vec![start; self.per_node * context];
            let has_time = ballroom.contexts(start, self.length, generator, &mut pool);
            for (index, walk) in walks.enumerate() {
                walk[0] = start;
                walk[1..].copy_from_slice(&pool[index * context..][..context]);
            }
            has_time
        })
    }

    /// The walks from every start. `fill` writes those of one, unless it has none.
    fn sample(
        &self,
        scope: &Scope,
        projection: &Projection,
        fill: impl Fn(u32, &mut Generator, &mut [u32]) -> bool + Sync,
    ) -> Result<Vec<Value>> {
        let starts = match &self.sources {
            Some(sources) => scope.indices(projection, "source", sources)?,
            None => (0..projection.nodes.len() as u32).collect(),
        };
        let entries = self.per_node.saturating_mul(self.length);
        if starts.len().saturating_mul(entries) > MOST_ENTRIES {
            let message = format!("the walks of one call can have at most {MOST_ENTRIES} entries");
            return Err(Error::new(ErrorKind::Limit, message)
                .with_hint("lower `length` or `per_node`, or name the `source` nodes"));
        }
        let (nodes, context) = (&projection.nodes, scope.context);
        let as_list = |walk: &[u32]| {
            Value::from(walk.iter().map(|&node| Value::Node(nodes.id(node))).collect::<Vec<_>>())
        };
        let walks = starts.par_iter().map(|&start| {
            context.check_cancelled()?;
            let mut walks = vec![start; entries];
            if !fill(start, &mut random::stream(self.seed, &[start.into()]), &mut walks) {
                walks.clear();
            }
            Ok(walks.chunks_exact(self.length).map(as_list).collect())
        });
        let walks: Vec<Vec<Value>> = walks.collect::<Result<_>>()?;
        let timeless = walks.iter().filter(|walks| walks.is_empty()).count();
        if timeless > 0 {
            context.notice(format!("nodes with no time near them get no walk: {timeless}"));
        }
        Ok(walks.into_iter().flatten().collect())
    }
}
