//! What a build without the feature `sentence-model` has in place of a model: a refusal.

use ballroom_engines::Matrix;

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

pub(super) enum SentenceModel {}

impl SentenceModel {
    pub fn encode(&self, _: &[&str], _: &Context) -> Result<Matrix> {
        match *self {}
    }
}

pub(super) fn load(_: &str, _: &Context) -> Result<SentenceModel> {
    Err(Error::new(ErrorKind::Argument, "this build of Ballroom cannot run sentence models")
        .with_hint("turn on the Cargo feature `sentence-model`"))
}
