//! How a new fit carries on the ids and the past of a result's communities.

use ballroom_storage::{Array, ColumnType, Data, Snapshot, Transaction};

use super::analysis::Fitted;
use crate::error::Result;
use crate::maintain::history::{self, Entry, Retention};
use crate::maintain::{Identified, identify};
use crate::results::{Definition, Summary};

/// What a new fit takes over from the result of the same call, if there is one.
#[derive(Default)]
pub(super) struct Succession {
    pub next_id: u64,
    /// The result that it follows.
    former: Option<Summary>,
    /// Only communities have a past.
    identified: Option<Identified>,
    /// The fit's own numbers for them.
    labels: Vec<Option<u32>>,
}

/// The summary of the result `name`, if this call made it.
fn former(snapshot: &Snapshot, name: &str, call: &Definition) -> Result<Option<Summary>> {
    match snapshot.catalog().result(name) {
        Some(old) if Definition::of(old)? == *call => Summary::of(snapshot, name).map(Some),
        _ => Ok(None),
    }
}

impl Succession {
    /// Replaces the values of a fit that has communities with their stable ids.
    pub fn of(
        fitted: &mut Fitted,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<Self> {
        let Some(labels) = fitted.values.as_i64().filter(|_| fitted.value_type == ColumnType::Int)
        else {
            return Ok(Self::default());
        };
        let label = |at: usize| (!fitted.values.is_null(at)).then(|| labels[at] as u32);
        let labels = (0..labels.len()).map(label).collect();
        Self::with(fitted, labels, snapshot, name, call)
    }

    /// Does it again if the result that it follows has changed since, and says whether it had.
    pub fn catch_up(
        &mut self,
        fitted: &mut Fitted,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<bool> {
        if self.identified.is_none() || former(snapshot, name, call)? == self.former {
            return Ok(false);
        }
        *self = Self::with(fitted, std::mem::take(&mut self.labels), snapshot, name, call)?;
        Ok(true)
    }

    fn with(
        fitted: &mut Fitted,
        labels: Vec<Option<u32>>,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<Self> {
        let former = former(snapshot, name, call)?;
        let mut next_id = former.map_or(0, |former| former.next_id);
        let followed = former.map(|_| (snapshot, name));
        let labelled = fitted.projection.nodes.ids().zip(labels.iter().copied());
        let identified = identify(labelled, followed, &mut next_id)?;
        let ids = identified.ids.iter();
        fitted.values = Array {
            data: Data::Int(ids.clone().map(|id| id.unwrap_or(0) as i64).collect()),
            valid: Some(ids.map(Option::is_some).collect()),
        };
        Ok(Self { next_id, former, identified: Some(identified), labels })
    }

    /// Gives the result that has just been stored its past, which `before` holds, and adds to that.
    pub fn write(
        &self,
        transaction: &mut Transaction,
        before: &Snapshot,
        name: &str,
        call: &Definition,
        time: Option<i64>,
    ) -> Result<()> {
        let Some(Identified { clusters, events, changed, .. }) = &self.identified else {
            return Ok(());
        };
        for blob in history::BLOBS.into_iter().filter(|_| self.former.is_some()) {
            let bytes = before.result_blob(name, blob)?.unwrap_or_default();
            transaction.set_result_blob(name, blob, &bytes)?;
        }
        let (blob, bytes) = clusters.to_blob();
        transaction.set_result_blob(name, blob, &bytes)?;
        let entry = Entry { time, events, memberships: changed, previous_commit: 0 };
        entry.write(transaction, name, &Retention::of(call))
    }
}
