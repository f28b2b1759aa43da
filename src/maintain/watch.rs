//! Tells the user when a commit moves a sliding window by more than its length, as one mistyped
//! time does. That empties the window, whether or not a result is maintained on it.

use std::sync::Arc;

use ballroom_storage::{Snapshot, Transaction};
use foldhash::HashMap;

use super::suspects::Suspects;
use super::{Needs, View, window};
use crate::context::Context;
use crate::error::Result;
use crate::query::subgraph::Filter;

/// What is known of each subgraph's window.
#[derive(Default)]
pub(super) struct Watch(HashMap<Arc<str>, Watched>);

#[derive(Default)]
struct Watched {
    filter: Bound,
    /// The number and time of a commit, and the latest start after it.
    latest: Option<((u64, i64), Option<i64>)>,
}

/// A subgraph's definition as it was last bound, with the version of that catalog.
#[derive(Default)]
pub(super) struct Bound(Option<(u64, Arc<Filter>)>);

impl Bound {
    pub fn to(
        &mut self,
        snapshot: &Snapshot,
        name: Option<&str>,
        context: &Context,
    ) -> Result<Arc<Filter>> {
        let version = snapshot.catalog_version();
        if let Some((_, filter)) = self.0.as_ref().filter(|(bound, _)| *bound == version) {
            return Ok(filter.clone());
        }
        let filter = Arc::new(Filter::new(snapshot, name, context)?);
        Ok(self.0.insert((version, filter)).1.clone())
    }
}

impl Watch {
    /// The notices that a transaction deserves if it commits.
    pub fn notices(&mut self, transaction: &Transaction, context: &Context) -> Vec<String> {
        let subgraphs = transaction.current().catalog().subgraphs().iter();
        let notices = subgraphs.filter_map(|subgraph| {
            let (name, watched) =
                (&subgraph.name, self.0.entry(subgraph.name.clone()).or_default());
            // A subgraph that cannot be evaluated says so to those who use it.
            let way = watched.jump(name, transaction, context).ok()??;
            Some(format!("the window of the subgraph `{name}` moved {way} by more than its length"))
        });
        notices.collect()
    }
}

impl Watched {
    fn jump(
        &mut self,
        name: &str,
        transaction: &Transaction,
        context: &Context,
    ) -> Result<Option<&'static str>> {
        let (base, current) = (transaction.base(), transaction.current());
        let text = |it: &Snapshot| it.catalog().subgraph(name).map(|it| it.definition.clone());
        if text(base) != text(current) {
            return Ok(None);
        }
        let old_filter = self.filter.to(base, Some(name), context)?;
        if !old_filter.slides() {
            return Ok(None);
        }
        let filter = self.filter.to(current, Some(name), context)?;
        let before = View::new(base, &old_filter, None, None, context)?;
        let now = View::new(current, &filter, None, None, context)?;
        let old = match self.latest {
            Some((commit, latest)) if commit == (base.commit_number(), base.commit_time()) => {
                latest
            }
            _ => window::search(&before, None)?,
        };
        let views = [&before, &now];
        let suspects =
            Suspects::of_writes(transaction.changes().iter(), views, &filter, &Needs::default())?;
        let latest = window::follow(views, suspects.as_ref().map(|it| &it.members), old)?;
        self.latest = Some(((transaction.commit_number(), transaction.commit_time()), latest));
        Ok(filter.window(old)?.zip(filter.window(latest)?).and_then(|(from, to)| {
            (to.0 > from.1).then_some("forward").or((to.1 < from.0).then_some("back"))
        }))
    }
}
