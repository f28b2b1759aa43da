//! `CALL embed`: a vector for each node.

use std::sync::Arc;

use ballroom_engines::{Matrix, csadw, mgtcom, propagate, skipgram};
use ballroom_storage::{Array, ColumnType, Data, Value};

use super::analysis::{Analysis, Fitted, Job};
use super::arguments::{feature_names, seed, set};
use super::projection::{Projection, Scope, Wanted, Window};
use crate::call::Yield;
use crate::error::Result;
use crate::options::Options;

pub(super) static EMBED: Analysis = Analysis {
    name: "embed",
    purpose: "learns a vector for each node",
    options: &[
        "method",
        "features",
        "dim",
        "tasks",
        "epochs",
        "weight",
        "seed",
        "store",
        "layers",
        "heads",
        "learning_rate",
        "margin",
        "topology_weight",
        "time_weight",
        "rounds",
        "window",
        "walk_length",
        "walks_per_node",
        "negatives",
        "p",
        "q",
        "attribute_weight",
        "depth",
    ],
    columns: &[("node", Yield::Node), ("embedding", Yield::List)],
    summary: &[],
    prepare,
};

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Mgtcom,
    Csadw,
    Node2vec,
    Propagate,
}

const METHODS: [(&str, Name); 4] = [
    ("mgtcom", Name::Mgtcom),
    ("csadw", Name::Csadw),
    ("node2vec", Name::Node2vec),
    ("propagate", Name::Propagate),
];

/// A way to compute an embedding.
pub(super) struct Embedder {
    method: Method,
    features: Vec<Arc<str>>,
    weight: Option<Arc<str>>,
}

enum Method {
    Mgtcom(mgtcom::Options, Option<Window>),
    Csadw(csadw::Options),
    Node2vec { p: f32, q: f32, training: skipgram::Options },
    Propagate(propagate::Options),
}

/// An embedding with what is needed to extend it to other nodes.
pub(super) struct Embedding {
    pub projection: Projection,
    pub vectors: Matrix,
    pub blobs: Vec<(&'static str, Vec<u8>)>,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    Ok(Box::new(Embedder::read(options)?))
}

impl Embedder {
    pub fn read(options: &mut Options) -> Result<Self> {
        let name = options.choice("method", &METHODS)?.unwrap_or(Name::Mgtcom);
        let embedder = Self::new(name, options)?;
        options.finish_method(&METHODS, name)?;
        Ok(embedder)
    }

    pub fn csadw(options: &mut Options) -> Result<Self> {
        Self::new(Name::Csadw, options)
    }

    fn new(name: Name, options: &mut Options) -> Result<Self> {
        let method = match name {
            Name::Mgtcom => mgtcom_method(options)?,
            Name::Csadw => {
                let mut settings = csadw::Options::default();
                read_training(&mut settings.training, options)?;
                set(&mut settings.attribute_weight, options.float("attribute_weight")?);
                set(&mut settings.depth, options.count("depth")?);
                Method::Csadw(settings)
            }
            Name::Node2vec => {
                let mut training = skipgram::Options::default();
                read_training(&mut training, options)?;
                let (p, q) = (options.float("p")?, options.float("q")?);
                Method::Node2vec { p: p.unwrap_or(1.0), q: q.unwrap_or(1.0), training }
            }
            Name::Propagate => {
                let mut settings =
                    propagate::Options { seed: seed(options)?, ..Default::default() };
                set(&mut settings.dim, options.count("dim")?);
                settings.rounds = options.count("rounds")?;
                Method::Propagate(settings)
            }
        };
        let features = if name == Name::Node2vec { Vec::new() } else { feature_names(options)? };
        Ok(Self { method, features, weight: options.string("weight")? })
    }

    pub fn project(&self, scope: &Scope) -> Result<Projection> {
        let times = matches!(&self.method, Method::Mgtcom(settings, _) if settings.tasks.time);
        scope.project(Wanted { weight: self.weight.as_deref(), times })
    }

    pub fn embed(&self, scope: &Scope, projection: Projection) -> Result<Embedding> {
        let (encoder, features) = scope.features(&projection, &self.features)?.unzip();
        let (graph, features, monitor) = (&projection.graph, features.as_ref(), scope.context);
        let (vectors, model) = match &self.method {
            Method::Mgtcom(settings, window) => {
                let window = window.map(|it| it.length_in(scope, &projection)).transpose()?;
                let settings = mgtcom::Options { window, ..settings.clone() };
                let trained = mgtcom::train(graph, features, &settings, monitor)?;
                (trained.embedding, Some(trained.model.to_bytes()))
            }
            Method::Csadw(settings) => {
                let model = csadw::embed(graph, features, settings, monitor)?;
                (model.embedding(), Some(model.to_bytes()))
            }
            Method::Node2vec { p, q, training } => {
                let model = skipgram::node2vec(graph, *p, *q, training, monitor)?;
                (model.embedding(), Some(model.to_bytes()))
            }
            Method::Propagate(settings) => {
                (propagate::embed(graph, features, settings, monitor)?.embedding, None)
            }
        };
        let blobs = [("model", model), ("encoder", encoder.map(|encoder| encoder.to_bytes()))];
        let blobs = blobs.into_iter().filter_map(|(name, bytes)| Some((name, bytes?))).collect();
        Ok(Embedding { projection, vectors, blobs })
    }
}

impl From<Embedding> for Fitted {
    fn from(Embedding { projection, vectors, mut blobs }: Embedding) -> Self {
        blobs.push(projection.nodes.to_blob());
        Self {
            projection,
            value_type: ColumnType::Vector(vectors.columns as u32),
            values: Array::from(Data::Vector { dim: vectors.columns, values: vectors.values }),
            blobs,
            summary: Vec::new(),
        }
    }
}

impl Job for Embedder {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        Ok(self.embed(scope, self.project(scope)?)?.into())
    }
}

fn mgtcom_method(options: &mut Options) -> Result<Method> {
    let mut settings = mgtcom::Options { seed: seed(options)?, ..Default::default() };
    if let Some(tasks) = options.strings("tasks")? {
        settings.tasks = mgtcom::Tasks { topology: false, time: false };
        for task in tasks {
            match options.choose("tasks", &task, &[("topology", false), ("time", true)])? {
                true => settings.tasks.time = true,
                false => settings.tasks.topology = true,
            }
        }
    }
    settings.epochs = options.count("epochs")?;
    settings.rounds = options.count("rounds")?;
    set(&mut settings.dim, options.count("dim")?);
    set(&mut settings.layers, options.count("layers")?);
    set(&mut settings.heads, options.count("heads")?);
    set(&mut settings.walk_length, options.count("walk_length")?);
    set(&mut settings.negatives, options.count("negatives")?);
    set(&mut settings.learning_rate, options.number("learning_rate")?);
    set(&mut settings.p, options.number("p")?);
    set(&mut settings.q, options.number("q")?);
    set(&mut settings.margin, options.float("margin")?);
    set(&mut settings.topology_weight, options.float("topology_weight")?);
    set(&mut settings.time_weight, options.float("time_weight")?);
    Ok(Method::Mgtcom(settings, Window::read(options)?))
}

fn read_training(settings: &mut skipgram::Options, options: &mut Options) -> Result<()> {
    settings.seed = seed(options)?;
    set(&mut settings.dim, options.count("dim")?);
    set(&mut settings.epochs, options.count("epochs")?);
    set(&mut settings.window, options.count("window")?);
    set(&mut settings.negatives, options.count("negatives")?);
    set(&mut settings.walks_per_node, options.count("walks_per_node")?);
    set(&mut settings.walk_length, options.count("walk_length")?);
    set(&mut settings.learning_rate, options.float("learning_rate")?);
    Ok(())
}
