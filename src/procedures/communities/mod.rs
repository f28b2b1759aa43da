//! `CALL communities`: by modularity on the links, or by clustering an embedding.

mod lists;
mod source;
mod upkeep;

use std::cell::Cell;
use std::sync::Arc;

use ballroom_engines::dynamic::{self, Method};
use ballroom_engines::{Adjacency, modularity};
use ballroom_storage::{Snapshot, Value};

use self::upkeep::{Upkeep, Whole};
use super::analysis::{Analysis, Fitted, Job};
use super::arguments::{feature_names, is_paper, seed, set};
use super::clustering;
use super::embed::MODEL_OPTIONS;
use super::projection::{Projection, Scope, Wanted};
use crate::call::Yield;
use crate::error::Result;
use crate::maintain::{Backing, Maintainer};
use crate::options::Options;

pub(super) static COMMUNITIES: Analysis = Analysis {
    name: "communities",
    purpose: "puts each node in a community",
    options: &[
        &[
            "method",
            "embedding",
            "k",
            "resolution",
            "features",
            "attribute_weight",
            "weight",
            "seed",
        ],
        &["store", "maintain", "keep_history", "preset", "cluster_weight"],
        MODEL_OPTIONS,
    ],
    columns: &[("node", Yield::Node), ("community", Yield::Int)],
    summary: &[("communities", Yield::Int), ("modularity", Yield::Float)],
    prepare,
};

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Leiden,
    Louvain,
    Clustering(clustering::Method),
}

const METHODS: [(&str, Name); 4] = [
    ("leiden", Name::Leiden),
    ("louvain", Name::Louvain),
    ("dpmm", Name::Clustering(clustering::Method::Dpmm)),
    ("kmeans", Name::Clustering(clustering::Method::Kmeans)),
];

const ENCODER_BLOB: &str = "encoder";

/// How to find communities by modularity.
#[derive(Clone)]
struct Settings {
    features: Vec<Arc<str>>,
    weight: Option<Arc<str>>,
    engine: dynamic::Settings,
}

struct Communities {
    settings: Settings,
    /// What the fit read, for a maintainer to start from. `None` if there will be none.
    read: Option<Cell<Option<Whole>>>,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let dpmm = Name::Clustering(clustering::Method::Dpmm);
    let default = if options.has("embedding") { dpmm } else { Name::Leiden };
    let name = options.choice("method", &METHODS)?.unwrap_or(default);
    let job = match name {
        Name::Clustering(method) => clustering::prepare(options, method)?,
        _ => {
            let read = options.boolean("maintain")?.unwrap_or(false).then(Cell::default);
            Box::new(Communities { settings: Settings::new(name, options)?, read })
        }
    };
    options.finish_method(&METHODS, name)?;
    Ok(job)
}

impl Settings {
    fn new(name: Name, options: &mut Options) -> Result<Self> {
        let method = match (name, is_paper(options)?) {
            (Name::Leiden, true) => {
                return Err(options
                    .refuse("preset", "'leiden' has no preset, as it is not the published method")
                    .with_hint("add method: 'louvain'"));
            }
            (Name::Leiden, false) => Method::Leiden,
            (_, true) => Method::Paper,
            (_, false) => Method::Louvain,
        };
        let features = feature_names(options)?;
        if features.is_empty() && options.has("attribute_weight") {
            return Err(options.refuse("attribute_weight", "there are no `features` to weigh"));
        }
        let published = (method == Method::Paper).then_some(1.0);
        let attribute_weight = options.number("attribute_weight")?.or(published);
        let mut engine = dynamic::Settings {
            method,
            attribute_weight,
            seed: seed(options)?,
            ..Default::default()
        };
        set(&mut engine.resolution, options.number("resolution")?);
        Ok(Self { features, weight: options.string("weight")?, engine })
    }

    fn project(&self, scope: &Scope) -> Result<Projection> {
        scope.project(Wanted { weight: self.weight.as_deref(), ..Wanted::default() })
    }

    fn read(&self, scope: &Scope, projection: &Projection) -> Result<Whole> {
        let (encoder, features) = scope.features(projection, &self.features)?.unzip();
        let adjacency = Adjacency::new(&projection.graph);
        Ok(Whole { adjacency, encoder: encoder.unwrap_or_default(), features })
    }

    fn detect(&self, scope: &Scope, whole: &Whole) -> Result<modularity::Communities> {
        let (options, features) = (self.engine.options(), whole.features.as_ref());
        Ok(modularity::detect(&whole.adjacency, features, &options, scope.context)?)
    }
}

impl Job for Communities {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        Ok(self.fit(scope)?.into_columns())
    }

    fn fit(&self, scope: &Scope) -> Result<Fitted> {
        let projection = self.settings.project(scope)?;
        let whole = self.settings.read(scope, &projection)?;
        let modularity::Communities { partition, modularity, .. } =
            self.settings.detect(scope, &whole)?;
        self.read.iter().zip([whole]).for_each(|(read, whole)| read.set(Some(whole)));
        Ok(Fitted::labelled(projection, partition.labels, partition.count as u32, modularity))
    }

    fn maintainer(&self, _: &Snapshot) -> Result<Option<Box<dyn Maintainer>>> {
        Ok(Some(Box::new(Upkeep::new(self.settings.clone()))))
    }

    fn start(
        &self,
        scope: &Scope,
        fitted: &mut Fitted,
        next_id: u64,
    ) -> Result<Option<Box<dyn Maintainer>>> {
        let mut upkeep = Upkeep::new(self.settings.clone());
        if let Some(whole) = self.read.as_ref().and_then(Cell::take) {
            let (projection, ids) =
                (&fitted.projection, fitted.values.as_i64().unwrap_or_default());
            let ids: Vec<_> = ids.iter().map(|&id| id as u64).collect();
            fitted.blobs.push((ENCODER_BLOB, whole.encoder.to_bytes()));
            fitted.blobs.push(Upkeep::allowance(ids.len()));
            upkeep.start(scope, (projection, whole), (&ids, next_id), Backing::default())?;
        }
        Ok(Some(Box::new(upkeep)))
    }
}
