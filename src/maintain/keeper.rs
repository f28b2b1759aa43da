//! Adds to each commit what its maintained results make of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ballroom_storage::{
    Change, ColumnType, NodeId, ResultInfo, Snapshot, Store, Transaction, Value,
};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::history::{Entry, Retention};
use super::watch::{Bound, Watch};
use super::{Changes, Comparison, Difference, Maintainer, Needs, Update, guard};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::query::subgraph::Filter;
use crate::results::{Definition, Summary};

/// Holds a folder of working state for each maintained result that wants one.
const STATE_FOLDER: &str = "state";

/// Makes a maintainer for the result of a call.
pub(crate) type Revive = fn(&Definition, &Snapshot) -> Result<Box<dyn Maintainer>>;

/// The maintainers of one open database.
pub(crate) struct Keeper {
    revive: Revive,
    folder: Option<PathBuf>,
    /// Locked from the start of a commit until its maintainers have heard how it ended.
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// By [`Summary::fit`].
    results: HashMap<u64, Kept>,
    /// The version of the catalog when what belongs to no result was last cleared away.
    swept: Option<u64>,
    windows: Watch,
}

struct Kept {
    maintainer: Box<dyn Maintainer>,
    needs: Needs,
    subgraph: Option<Arc<str>>,
    retention: Retention,
    folder: Option<PathBuf>,
    filter: Bound,
    /// Set until the commit that stores the result.
    origin: Option<Origin>,
}

/// The state that a result was computed from, earlier in the transaction that stores it or before.
pub(crate) struct Origin {
    pub snapshot: Snapshot,
    /// How many of the transaction's changes it holds, unless other commits came in between.
    pub changes: Option<usize>,
    /// The values that it gave to nodes which those commits deleted.
    pub departed: HashMap<NodeId, Value>,
}

impl Keeper {
    pub fn new(store: &Store, revive: Revive) -> Self {
        let folder = store.folder().map(|folder| folder.join(STATE_FOLDER));
        Self { revive, folder, known: Mutex::default() }
    }

    /// Takes on a result that the open transaction has stored.
    pub fn adopt(
        &self,
        fit: u64,
        definition: &Definition,
        maintainer: Box<dyn Maintainer>,
        origin: Origin,
    ) {
        let kept = Kept { origin: Some(origin), ..self.keep(fit, definition, maintainer) };
        let mut known = self.known.lock();
        known.results.insert(fit, kept);
        known.swept = None;
    }

    fn keep(&self, fit: u64, definition: &Definition, maintainer: Box<dyn Maintainer>) -> Kept {
        Kept {
            needs: maintainer.needs(),
            maintainer,
            subgraph: definition.subgraph.clone(),
            retention: Retention::of(definition),
            folder: self.folder.as_ref().map(|folder| folder.join(folder_name(fit))),
            filter: Bound::default(),
            origin: None,
        }
    }

    /// Takes a result out of `known`, so that a panic leaves nothing half updated behind.
    fn take(
        &self,
        known: &mut Known,
        result: &ResultInfo,
        fit: u64,
        snapshot: &Snapshot,
    ) -> Result<Kept> {
        if let Some(kept) = known.results.remove(&fit) {
            return Ok(kept);
        }
        let definition = Definition::of(result)?;
        Ok(self.keep(fit, &definition, (self.revive)(&definition, snapshot)?))
    }

    /// Fails if what was done between two snapshots took away something that a result needs.
    pub fn check(&self, before: &Snapshot, now: &Snapshot, context: &Context) -> Result<()> {
        if before.catalog_version() == now.catalog_version() {
            return Ok(());
        }
        for result in now.catalog().results() {
            let was_there = before.catalog().results().iter().any(|it| it.column == result.column);
            if was_there && Summary::of(now, &result.name)?.is_maintained {
                let definition = Definition::of(result)?;
                let needs = (self.revive)(&definition, before)?.needs();
                let filter = Filter::new(before, definition.subgraph.as_deref(), context)?;
                guard::check(&result.name, &filter, &needs, [before, now], context)?;
            }
        }
        Ok(())
    }

    /// Brings every maintained result up to date and commits, or does neither.
    pub fn commit(&self, mut transaction: Transaction, context: &Context) -> Result<()> {
        self.check(transaction.base(), transaction.current(), context)?;
        let mut known = self.known.lock();
        let (version, mut taken) = (transaction.current().catalog_version(), Vec::new());
        let notices = known.windows.notices(&transaction, context);
        let outcome = self.update_all(&mut known, &mut taken, &mut transaction, context);
        let outcome = outcome.and_then(|()| Ok(transaction.commit()?));
        notices.into_iter().filter(|_| outcome.is_ok()).for_each(|text| context.notice(text));
        let mut fits = Vec::new();
        for (fit, mut kept, is_updated) in taken {
            let is_new = kept.origin.take().is_some();
            match outcome {
                Ok(()) if is_new || is_updated => kept.maintainer.committed(kept.folder.as_deref()),
                Err(_) if is_new || is_updated && !kept.maintainer.roll_back() => continue,
                _ => {}
            }
            known.results.insert(fit, kept);
            fits.push(fit);
        }
        if outcome.is_ok() && known.swept.replace(version) != Some(version) {
            known.results.retain(|fit, _| fits.contains(fit));
            self.folder.iter().for_each(|folder| sweep(folder, &fits));
        }
        outcome
    }

    /// Lists in `taken` each maintained result that it reached, and whether its maintainer ran.
    fn update_all(
        &self,
        known: &mut Known,
        taken: &mut Vec<(u64, Kept, bool)>,
        transaction: &mut Transaction,
        context: &Context,
    ) -> Result<()> {
        let mut rewritten = Vec::new();
        // Storing a result moves it and then its dependents to the end, so this order suits them.
        for position in 0..transaction.current().catalog().results().len() {
            let result = &transaction.current().catalog().results()[position];
            let summary = Summary::of(transaction.current(), &result.name)?;
            if !summary.is_maintained {
                continue;
            }
            let (result, fit, mut is_updated) = (result.clone(), summary.fit, false);
            transaction.validate()?;
            let mut kept = self.take(known, &result, fit, transaction.current())?;
            let step = Step { result: &result, summary, rewritten: &rewritten, context };
            let outcome = step.run(&mut kept, transaction, &mut is_updated);
            taken.push((fit, kept, is_updated));
            rewritten.extend(outcome.map_err(|error| refusal(&result.name, &error))?);
        }
        context.cache().note(transaction, &rewritten);
        Ok(())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let results = self.known.get_mut().results.values_mut();
        results.filter(|kept| kept.origin.is_none()).for_each(|kept| kept.maintainer.close());
    }
}

/// One result's part in one commit.
struct Step<'a> {
    result: &'a ResultInfo,
    summary: Summary,
    /// The values that the results before it have changed.
    rewritten: &'a [Change],
    context: &'a Context<'a>,
}

impl Step<'_> {
    /// Gives the values that it has changed.
    fn run(
        self,
        kept: &mut Kept,
        transaction: &mut Transaction,
        is_updated: &mut bool,
    ) -> Result<Vec<Change>> {
        let Self { result, summary: old, rewritten, context } = self;
        let (before, writes) = match &kept.origin {
            Some(Origin { snapshot, changes, .. }) => (snapshot.clone(), *changes),
            None => (transaction.base().clone(), Some(0)),
        };
        let snapshots = [&before, transaction.current()];
        let mut bind = |snapshot| kept.filter.to(snapshot, kept.subgraph.as_deref(), context);
        let filters = [bind(snapshots[0])?, bind(snapshots[1])?];
        let comparison = Comparison {
            snapshots,
            filters: [&filters[0], &filters[1]],
            needs: &kept.needs,
            latest: old.latest,
            known: Some(result.column),
            context,
        };
        let writes = writes.map(|seen| transaction.changes()[seen..].iter().chain(rewritten));
        let Difference { views, changes, latest } = comparison.run(writes)?;
        let mut summary = Summary { latest, ..resized(old, &changes) };
        if changes.is_empty() {
            drop(views);
            return if summary == old { Ok(()) } else { summary.write(transaction, &result.name) }
                .map(|()| Vec::new());
        }

        let mut update = Update {
            name: &result.name,
            changes: &changes,
            before: &views[0],
            now: &views[1],
            context,
            options: &Options::default(),
            folder: kept.folder.as_deref(),
            edge_count: summary.edges,
            stale: summary.stale,
            next_id: summary.next_id,
            events: Vec::new(),
            departed: kept.origin.as_ref().map(|origin| &origin.departed),
            writes: Default::default(),
        };
        *is_updated = true;
        kept.maintainer.update(&mut update)?;
        let Update { stale, next_id, events, writes, .. } = update;
        drop(views);

        (summary.stale, summary.next_id) = (stale, next_id);
        summary.commit = transaction.commit_number();
        summary.write(transaction, &result.name)?;
        let changed = writes.apply(transaction, result, &changes.left)?;
        if result.value_type == ColumnType::Int {
            let (events, memberships) = (&events[..], &changed[..]);
            let entry = Entry { time: latest, events, memberships, previous_commit: old.commit };
            entry.write(transaction, &result.name, &kept.retention)?;
        }
        Ok(changed.into_iter().map(|(node, _)| Change::NodeUpdated(node, result.column)).collect())
    }
}

fn resized(mut summary: Summary, changes: &Changes) -> Summary {
    let edges = |side: fn(&super::EdgeChange) -> Option<f32>| {
        changes.edges.iter().filter_map(side).count() as u64
    };
    summary.edges = (summary.edges + edges(|it| it.now)).saturating_sub(edges(|it| it.before));
    summary.nodes += changes.entered.len() as u64;
    summary.nodes = summary.nodes.saturating_sub(changes.left.len() as u64);
    summary
}

/// The error of a write that a result cannot follow. Any place that it had is not in this statement.
fn refusal(name: &str, error: &Error) -> Error {
    let kind = match error.kind() {
        ErrorKind::Cancelled => return error.clone(),
        kind @ (ErrorKind::Storage | ErrorKind::Limit | ErrorKind::Internal) => kind,
        _ => ErrorKind::Constraint,
    };
    Error::new(kind, format!("the maintained result `{name}` cannot accept this write: {error}"))
}

fn folder_name(fit: u64) -> String {
    format!("{fit:016x}")
}

/// Removes the working state of results that are gone. What cannot be removed only takes up room.
fn sweep(folder: &Path, fits: &[u64]) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let fit = entry.file_name().to_str().and_then(|name| u64::from_str_radix(name, 16).ok());
        if fit.is_some_and(|fit| !fits.contains(&fit)) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
