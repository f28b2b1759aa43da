//! Runs statements one after another, and makes each of them atomic.

mod definitions;
mod plans;
mod statement;

use std::path::PathBuf;
use std::sync::Arc;

use ballroom_grammar::ast::StatementKind;
use ballroom_storage::{Map, Snapshot, Store, Transaction};

use self::plans::{Parsed, PlanCache};
use crate::access::Access;
use crate::cache::Cache;
use crate::call::Procedure;
use crate::context::{CancelHandle, Context, Observer, Settings};
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::limits::Limits;
use crate::maintain::Keeper;
use crate::rows::Rows;

/// What the sessions of one database have in common.
pub(crate) struct Shared {
    /// The one way by which writes become durable.
    keeper: Arc<Keeper>,
    procedures: Vec<Arc<dyn Procedure>>,
    plans: PlanCache,
    cache: Arc<Cache>,
    /// Dropped last, so that the keeper closes while the folder is still locked.
    store: Store,
}

impl Shared {
    pub fn new(store: Store, mut procedures: Vec<Arc<dyn Procedure>>, keeper: Arc<Keeper>) -> Self {
        procedures.extend(crate::files::procedures());
        Self { store, keeper, procedures, plans: PlanCache::default(), cache: Arc::default() }
    }

    pub fn register(shared: &mut Arc<Self>, procedure: Arc<dyn Procedure>) -> Result<()> {
        let in_use = || misplaced("register procedures before the database is cloned or in use");
        let procedures = &mut Arc::get_mut(shared).ok_or_else(in_use)?.procedures;
        if procedures.iter().any(|known| known.name().eq_ignore_ascii_case(procedure.name())) {
            let message = format!("the procedure `{}` exists already", procedure.name());
            return Err(Error::new(ErrorKind::Name, message));
        }
        procedures.push(procedure);
        Ok(())
    }
}

/// A sequence of statements, as a script or a prompt gives them. Dropping it rolls back an open
/// transaction.
pub struct Session {
    shared: Arc<Shared>,
    settings: Settings,
    open: Option<Open>,
    /// Whether the library's own calls begin and end its transactions, so that text may not.
    managed: bool,
}

/// A transaction that `BEGIN` opened.
enum Open {
    Reading(Snapshot),
    Writing(Box<Transaction>),
}

impl Session {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let settings = Settings::new(shared.cache.clone(), crate::procedures::link_score);
        Self { shared, settings, open: None, managed: false }
    }

    pub(crate) fn managed(shared: Arc<Shared>) -> Self {
        Self { managed: true, ..Self::new(shared) }
    }

    /// Runs one statement. If it fails it changes nothing, and an open transaction stays open.
    pub fn query(&mut self, text: &str, parameters: &Map) -> Result<Rows> {
        self.settings.cancel.reset();
        let parsed = self.shared.plans.parse(text)?;
        self.dispatch(text, &parsed, parameters).at(parsed.statement.span)
    }

    /// Whether a `BEGIN` awaits its `COMMIT` or `ROLLBACK`.
    pub fn in_transaction(&self) -> bool {
        self.open.is_some()
    }

    /// Sends notices and progress to `observer` as they arise.
    pub fn set_observer(&mut self, observer: Arc<dyn Observer>) {
        self.settings.observer = Some(observer);
    }

    /// Makes relative paths in statements start at `folder`, not the working directory.
    pub fn set_folder(&mut self, folder: impl Into<PathBuf>) {
        self.settings.folder = folder.into();
    }

    /// Sets the time and memory that each statement may take.
    pub fn set_limits(&mut self, limits: Limits) {
        self.settings.limits = limits;
    }

    /// With `false`, patterns are matched as written: in order, with no index and no shortcut. The
    /// rows are the same and come far more slowly, which serves to check the optimiser.
    pub fn set_optimizer(&mut self, is_on: bool) {
        self.settings.is_literal = !is_on;
    }

    /// A handle that cancels this session's running statement.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.settings.cancel.clone()
    }

    pub(crate) fn begin(&mut self, read_only: bool) -> Result<()> {
        if self.open.is_some() {
            return Err(misplaced("a transaction is open already; COMMIT or ROLLBACK first"));
        }
        let store = &self.shared.store;
        self.open = Some(if read_only || store.is_read_only() {
            Open::Reading(latest(store)?)
        } else {
            Open::Writing(Box::new(store.begin_unless(&|| self.settings.cancel.is_cancelled())?))
        });
        Ok(())
    }

    pub(crate) fn commit(&mut self) -> Result<Rows> {
        let Open::Writing(transaction) = self.end()? else { return Ok(Rows::default()) };
        self.settings.cancel.reset();
        let parameters = Map::new();
        let context = Context::new(&self.settings, &parameters);
        self.shared.keeper.commit(*transaction, &context).map_err(|e| context.name_limit(e))?;
        Ok(Rows::default().with_notices(context.into_notices()))
    }

    fn end(&mut self) -> Result<Open> {
        self.open.take().ok_or_else(|| misplaced("no transaction is open; start one with BEGIN"))
    }

    fn dispatch(&mut self, text: &str, parsed: &Parsed, parameters: &Map) -> Result<Rows> {
        use StatementKind::{Begin, Checkpoint, Commit, Rollback};
        match parsed.statement.kind {
            Begin { .. } | Commit | Rollback if self.managed => {
                return Err(misplaced("transaction statements need a session")
                    .with_hint("use `Database::begin` and `commit`, or `Database::session`"));
            }
            Begin { read_only } => self.begin(read_only)?,
            Commit => return self.commit(),
            Rollback => drop(self.end()?),
            Checkpoint if self.open.is_some() => {
                return Err(misplaced("CHECKPOINT cannot run inside a transaction"));
            }
            Checkpoint => {
                self.shared.store.checkpoint_unless(&|| self.settings.cancel.is_cancelled())?
            }
            _ => return self.run_atomically(text, parsed, parameters),
        }
        Ok(Rows::default())
    }

    fn run_atomically(&mut self, text: &str, parsed: &Parsed, parameters: &Map) -> Result<Rows> {
        let shared = &*self.shared;
        let context = Context::new(&self.settings, parameters);
        let run = |access: &mut Access| statement::run(text, parsed, shared, access, &context);
        let rows = match &mut self.open {
            Some(Open::Reading(snapshot)) => run(&mut Access::reading(snapshot.clone())),
            Some(Open::Writing(transaction)) => {
                transaction.take_over();
                let (savepoint, before) = (transaction.savepoint(), transaction.snapshot());
                let rows = run(&mut Access::within(transaction));
                let rows = rows.and_then(|rows| {
                    transaction.validate()?;
                    shared.keeper.check(&before, transaction.current(), &context).map(|()| rows)
                });
                rows.inspect_err(|_| transaction.rollback_to(savepoint))
            }
            None => {
                let mut access = Access::on_demand(&shared.store, latest(&shared.store)?, &context);
                run(&mut access).and_then(|rows| match access.into_transaction() {
                    Some(transaction) => shared.keeper.commit(transaction, &context).map(|()| rows),
                    None => Ok(rows),
                })
            }
        };
        let rows = rows.map_err(|error| context.name_limit(error))?;
        Ok(rows.with_notices(context.into_notices()))
    }
}

fn latest(store: &Store) -> Result<Snapshot> {
    store.refresh()?;
    Ok(store.snapshot())
}

fn misplaced(message: &str) -> Error {
    Error::new(ErrorKind::Transaction, message)
}
