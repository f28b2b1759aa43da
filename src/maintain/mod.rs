//! Keeps stored results current.
//!
//! Every commit passes through the [`Keeper`]. For each maintained result it turns the commit's
//! writes into [`Changes`] to that result's subgraph, hands them to the result's [`Maintainer`], and
//! adds what that writes to the same commit.

mod backing;
mod changes;
mod clusters;
mod difference;
mod guard;
pub(crate) mod history;
pub(crate) mod journal;
mod keeper;
mod sample;
mod suspects;
mod update;
mod view;
mod watch;
mod window;
mod writes;

use std::path::Path;
use std::sync::Arc;

pub(crate) use self::backing::Backing;
pub(crate) use self::changes::{Changes, EdgeChange};
pub(crate) use self::clusters::{Clusters, Identified, identify};
pub(crate) use self::difference::{Comparison, Difference};
pub(crate) use self::keeper::{Keeper, Origin};
pub(crate) use self::sample::Sampler;
pub(crate) use self::update::Update;
pub(crate) use self::view::{Incident, View};
pub(crate) use self::window::latest_start;
pub(crate) use self::writes::writes_between;
use crate::error::Result;

/// What a result is computed from, besides the nodes and edges of its subgraph.
#[derive(Clone, Default)]
pub(crate) struct Needs {
    /// The edge property that holds the weights.
    pub weight: Option<Arc<str>>,
    /// Node properties and other results.
    pub properties: Vec<Arc<str>>,
    /// Edge properties besides the weight.
    pub edge_properties: Vec<Arc<str>>,
    /// Whether it reads validity times.
    pub times: bool,
}

/// Brings one result up to date. It lives from one commit to the next, so it may keep what it has
/// loaded, but a new one must be able to carry on from what the commits stored.
pub(crate) trait Maintainer: Send {
    fn needs(&self) -> Needs;

    /// Follows one commit's changes, of which there are some. An error fails the commit.
    fn update(&mut self, update: &mut Update) -> Result<()>;

    /// The commit that stored or updated the result is durable. `folder` is the result's own, for
    /// working state that can be rebuilt; a temporary database has none.
    fn committed(&mut self, _folder: Option<&Path>) {}

    /// The last update failed, or its commit did. Says whether it has undone it; if not, it is
    /// dropped.
    fn roll_back(&mut self) -> bool {
        false
    }

    /// The database is closing.
    fn close(&mut self) {}
}
