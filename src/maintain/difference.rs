//! A subgraph in two snapshots, and how it differs between them.

use ballroom_storage::{Change, ColumnId, Snapshot};

use super::suspects::Suspects;
use super::{Changes, Needs, View, window};
use crate::context::Context;
use crate::error::Result;
use crate::query::subgraph::Filter;

/// What there is to compare. Each pair has the snapshot before and the one now.
pub(crate) struct Comparison<'a> {
    pub snapshots: [&'a Snapshot; 2],
    pub filters: [&'a Filter; 2],
    pub needs: &'a Needs,
    /// The subgraph's latest start before.
    pub latest: Option<i64>,
    /// A column in which only its nodes had values.
    pub known: Option<ColumnId>,
    pub context: &'a Context<'a>,
}

pub(crate) struct Difference<'a> {
    pub views: [View<'a>; 2],
    pub changes: Changes,
    /// The subgraph's latest start now.
    pub latest: Option<i64>,
}

impl<'a> Comparison<'a> {
    /// Without the `writes` between the snapshots it compares everything.
    pub fn run<'w>(
        &self,
        writes: Option<impl Iterator<Item = &'w Change>>,
    ) -> Result<Difference<'a>> {
        let (filter, needs, old) = (self.filters[1], self.needs, self.latest);
        let mut views = [self.view(0, None)?, self.view(1, None)?];
        let written = writes.map(|it| Suspects::of_writes(it, views.each_ref(), filter, needs));
        let mut suspects = written.transpose()?.flatten();
        let touched = suspects.as_ref().map(|it| &it.members);
        let latest = window::follow(views.each_ref(), touched, old)?;
        if filter.slides() {
            match (&mut suspects, filter.window(old)?.zip(filter.window(latest)?)) {
                _ if latest == old => {}
                (Some(suspects), Some(windows)) => {
                    suspects.add_crossing(&views[1], windows.into())?
                }
                _ => suspects = None,
            }
            views = [self.view(0, old)?, self.view(1, latest)?];
        }
        let suspects = suspects.map_or_else(|| Suspects::everything(self.snapshots, needs), Ok)?;
        let changes = suspects.test(views.each_ref(), needs, self.known)?;
        Ok(Difference { views, changes, latest })
    }

    fn view(&self, side: usize, latest: Option<i64>) -> Result<View<'a>> {
        let weight = self.needs.weight.as_deref();
        View::new(self.snapshots[side], self.filters[side], latest, weight, self.context)
    }
}
