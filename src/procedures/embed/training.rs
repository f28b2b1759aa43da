//! Computes an embedding from its options.

use ballroom_engines::features::Encoder;
use ballroom_engines::{csadw, mgtcom, mixture, propagate, skipgram};

use super::Embedding;
use super::inputs::Inputs;
use super::settings::{METHODS, Method, Name, read_csadw};
use super::stored::{ENCODER_BLOB, MGTCOM_BLOB, PROPAGATE_BLOB, SKIP_GRAM_BLOB};
use super::text::Sentences;
use super::upkeep::Upkeep;
use super::walked::Walked;
use crate::error::Result;
use crate::options::Options;
use crate::procedures::arguments::set;
use crate::procedures::projection::{Projection, Scope, Wanted};

/// A way to compute an embedding.
pub(in crate::procedures) struct Embedder {
    pub(super) method: Box<Method>,
    pub(super) inputs: Inputs,
}

/// What a refresh takes over from the result that it replaces.
struct Former {
    model: mgtcom::Model,
    encoder: Encoder,
    seen: Vec<Option<u32>>,
}

impl Embedder {
    /// Reads all the options of a call to `embed` that trains.
    pub fn read(options: &mut Options) -> Result<Self> {
        let name = options.choice("method", &METHODS)?.unwrap_or(Name::Mgtcom);
        let embedder = Self::new(name, options)?;
        options.finish_method(&METHODS, name)?;
        Ok(embedder)
    }

    pub fn csadw(options: &mut Options) -> Result<Self> {
        Self::new(Name::Csadw, options)
    }

    /// The settings alone of what [`Self::csadw`] reads.
    pub fn csadw_settings(options: &mut Options) -> Result<csadw::Options> {
        read_csadw(options)
    }

    /// What gives vectors to the nodes of later commits.
    pub fn upkeep(&self) -> Upkeep {
        let (walked, seed) = match &*self.method {
            Method::Mgtcom(settings, _) => (None, settings.seed),
            Method::Propagate(settings) => (None, settings.seed),
            Method::Csadw(it) => (Some(Walked::Csadw(it.clone())), it.training.seed),
            &Method::Node2vec { p, q, ref training } => {
                (Some(Walked::Node2vec { p, q, training: training.clone() }), training.seed)
            }
        };
        Upkeep::new(None, self.inputs.clone(), walked, seed)
    }

    pub(super) fn new(name: Name, options: &mut Options) -> Result<Self> {
        let method = Method::read(name, options)?;
        Ok(Self { inputs: Inputs::read(&method, options)?, method: method.into() })
    }

    pub(super) fn for_clustering(options: &mut Options) -> Result<Self> {
        let mut embedder = Self::new(Name::Mgtcom, options)?;
        if let Method::Mgtcom(settings, _) = &mut *embedder.method {
            set(&mut settings.cluster_weight, options.float("cluster_weight")?);
        }
        Ok(embedder)
    }

    pub fn project(&self, scope: &Scope) -> Result<Projection> {
        let times = matches!(&*self.method, Method::Mgtcom(settings, _) if settings.tasks.time);
        scope.project_by(Wanted { times, ..self.inputs.wanted() }, self.inputs.relation.as_deref())
    }

    pub fn embed(&self, scope: &Scope, projection: Projection) -> Result<Embedding> {
        Ok(self.train(scope, projection, None)?.0)
    }

    /// With a `mixture`, MGTCOM fits it as it trains.
    pub(super) fn train(
        &self,
        scope: &Scope,
        projection: Projection,
        mixture: Option<&mixture::Options>,
    ) -> Result<(Embedding, Option<mixture::Fit>)> {
        let (graph, monitor) = (&projection.graph, scope.context);
        let explain = |error| scope.explain(&projection, "features", error);
        let refreshed = scope.refreshed()?;
        let mut columns = scope.feature_columns(&projection, &self.inputs.features)?;
        let mut blobs = Vec::new();
        let mut is_comparable = true;
        if let Some(name) = &self.inputs.text_model {
            let read = Sentences::fit(scope, name, refreshed.as_deref(), &mut columns);
            let sentences = read.map_err(|error| scope.options.blame("text_model", error))?;
            is_comparable = sentences.agrees_with(scope.snapshot, refreshed.as_deref())?;
            blobs.extend(sentences.into_blobs());
        }
        let mut encoder = Encoder::fit(graph, &columns).map_err(explain)?;
        let former = match refreshed.filter(|_| is_comparable) {
            Some(name) => Former::load(scope, &name, &projection, &encoder)?,
            None => None,
        };
        if let Some(former) = &former {
            encoder.clone_from(&former.encoder);
        }
        let has_features = !self.inputs.features.is_empty();
        let features = has_features.then(|| encoder.encode(graph, &columns)).transpose();
        let features = features.map_err(explain)?;
        drop(columns);
        blobs.extend(has_features.then(|| (ENCODER_BLOB, encoder.to_bytes())));

        let (features, mut clusters) = (features.as_ref(), None);
        let (vectors, model) = match &*self.method {
            Method::Mgtcom(settings, window) => {
                let window = window.map(|it| it.length_in(scope, &projection)).transpose()?;
                let settings = &mgtcom::Options { window, ..settings.clone() };
                let start =
                    former.as_ref().map(|it| mgtcom::Start { model: &it.model, seen: &it.seen });
                let trained = match (mixture, start) {
                    (None, None) => mgtcom::train(graph, features, settings, monitor)?,
                    (None, Some(start)) => {
                        mgtcom::retrain(graph, features, start, settings, monitor)?
                    }
                    (Some(mixture), start) => {
                        let (trained, fit) = mgtcom::train_clustered(
                            graph, features, start, settings, mixture, monitor,
                        )?;
                        clusters = Some(fit);
                        trained
                    }
                };
                (trained.embedding, (MGTCOM_BLOB, trained.model.to_bytes()))
            }
            Method::Csadw(settings) => {
                let model = csadw::embed(graph, features, settings, monitor)?;
                (model.embedding(), (SKIP_GRAM_BLOB, model.to_bytes()))
            }
            Method::Node2vec { p, q, training } => {
                let model = skipgram::node2vec(graph, *p, *q, training, monitor)?;
                (model.embedding(), (SKIP_GRAM_BLOB, model.to_bytes()))
            }
            Method::Propagate(settings) => {
                let propagated = propagate::embed(graph, features, settings, monitor)?;
                (propagated.embedding, (PROPAGATE_BLOB, propagated.model.to_bytes()))
            }
        };
        blobs.push(model);
        Ok((Embedding { projection, vectors, blobs }, clusters))
    }
}

impl Former {
    /// The weights of the result `name`, unless the graph has outgrown them: most of its nodes are
    /// new, or its features, to which `fresh` was fitted, are no longer those that the weights know.
    fn load(
        scope: &Scope,
        name: &str,
        projection: &Projection,
        fresh: &Encoder,
    ) -> Result<Option<Self>> {
        let snapshot = scope.snapshot;
        let Some(model) = snapshot.result_blob(name, MGTCOM_BLOB)? else { return Ok(None) };
        let encoder = snapshot.result_blob(name, ENCODER_BLOB)?;
        let encoder = encoder.map(|it| Encoder::from_bytes(&it)).transpose()?.unwrap_or_default();
        let seen = projection.nodes.in_result(snapshot, name)?;
        if 2 * seen.iter().flatten().count() < seen.len() || !encoder.covers(fresh) {
            scope.context.notice(format!("the graph has outgrown `{name}`, which trains afresh"));
            return Ok(None);
        }
        Ok(Some(Self { model: mgtcom::Model::from_bytes(&model)?, encoder, seen }))
    }
}
