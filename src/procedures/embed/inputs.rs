//! What an embedding reads from the graph.

use std::sync::Arc;

use super::settings::Method;
use crate::convert::FromValue;
use crate::error::Result;
use crate::options::Options;
use crate::procedures::arguments::feature_names;
use crate::procedures::projection::Wanted;
use crate::results::Definition;

#[derive(Clone, Default)]
pub(super) struct Inputs {
    pub features: Vec<Arc<str>>,
    pub text_model: Option<Arc<str>>,
    pub weight: Option<Arc<str>>,
    pub relation: Option<Arc<str>>,
}

impl Inputs {
    /// Reads the options that mean something to `method`.
    pub fn read(method: &Method, options: &mut Options) -> Result<Self> {
        let mut inputs = Self { weight: options.string("weight")?, ..Self::default() };
        if !matches!(method, Method::Node2vec { .. }) {
            inputs.features = feature_names(options)?;
        }
        if let Method::Mgtcom(..) | Method::Propagate(_) = method {
            inputs.text_model = options.string("text_model")?;
        }
        if let Method::Mgtcom(..) = method {
            inputs.relation = options.string("relation")?;
        }
        if inputs.text_model.is_some() && inputs.features.is_empty() {
            return Err(options
                .refuse("text_model", "there are no `features` for the model to read")
                .with_hint("name the text, as in features: ['title']"));
        }
        Ok(inputs)
    }

    /// Those of a stored result.
    pub fn of(definition: &Definition) -> Self {
        let strings =
            |value| Vec::from_value(value).or_else(|| Some(vec![Arc::from_value(value)?]));
        Self {
            features: definition.options.get("features").and_then(strings).unwrap_or_default(),
            text_model: definition.string("text_model"),
            weight: definition.string("weight"),
            relation: definition.string("relation"),
        }
    }

    /// Times matter only in training.
    pub fn wanted(&self) -> Wanted<'_> {
        Wanted { weight: self.weight.as_deref(), times: false }
    }
}
