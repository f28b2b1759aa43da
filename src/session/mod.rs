//! Runs statements one after another, and makes each of them atomic.

mod definitions;
mod direct;
mod plans;
mod statement;
mod stream;

use std::borrow::Borrow;
use std::path::PathBuf;
use std::sync::Arc;

use ballroom_engines::Monitor;
use ballroom_grammar::ast::StatementKind;
use ballroom_storage::{Map, Snapshot, Store, Transaction};

use self::plans::{Parsed, PlanCache};
pub use self::stream::Stream;
use crate::access::Access;
use crate::call::Procedure;
use crate::context::{CancelHandle, Context, Observer, Settings};
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::limits::Limits;
use crate::maintain::Keeper;
use crate::procedures::{CustomProcedure, Directory};
use crate::rows::Rows;

/// What the sessions of one database have in common.
pub(crate) struct Shared {
    /// The one way by which writes become durable.
    keeper: Arc<Keeper>,
    procedures: Vec<Arc<dyn Procedure>>,
    directory: Arc<Directory>,
    plans: PlanCache,
    /// Dropped last, so that the keeper closes while the folder is still locked.
    store: Store,
}

impl Shared {
    pub fn new(store: Store, mut procedures: Vec<Arc<dyn Procedure>>, keeper: Arc<Keeper>) -> Self {
        procedures.extend(crate::files::procedures());
        let directory = Arc::<Directory>::default();
        procedures.push(directory.clone());
        Self { store, keeper, procedures, directory, plans: PlanCache::default() }
    }

    pub fn register(shared: &mut Arc<Self>, procedure: CustomProcedure) -> Result<()> {
        let in_use = || misplaced("register procedures before the database is cloned or in use");
        let Self { procedures, directory, .. } = Arc::get_mut(shared).ok_or_else(in_use)?;
        if procedures.iter().any(|known| known.name().eq_ignore_ascii_case(procedure.name())) {
            let message = format!("the procedure `{}` exists already", procedure.name());
            return Err(Error::new(ErrorKind::Name, message));
        }
        directory.add(&procedure);
        procedures.push(Arc::new(procedure));
        Ok(())
    }

    pub fn prepare(self: &Arc<Self>, text: &str) -> Result<Statement> {
        Ok(Statement { parsed: self.plans.parse(text)?, shared: self.clone() })
    }
}

/// A statement that is parsed once and keeps its plan, from
/// [`Database::prepare`](crate::Database::prepare). It holds its database open.
#[derive(Clone)]
pub struct Statement {
    parsed: Arc<Parsed>,
    shared: Arc<Shared>,
}

/// A sequence of statements, as a script or a prompt gives them. Dropping it rolls back an open
/// transaction.
pub struct Session {
    shared: Arc<Shared>,
    settings: Arc<Settings>,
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
    pub(crate) fn new(shared: Arc<Shared>, settings: Arc<Settings>, managed: bool) -> Self {
        Self { shared, settings, open: None, managed }
    }

    /// Runs one statement. If it fails it changes nothing, and an open transaction stays open.
    pub fn query(&mut self, text: &str, parameters: &Map) -> Result<Rows> {
        self.run(&*self.shared.plans.parse(text)?, parameters)
    }

    /// [`Session::query`] for a prepared statement.
    pub fn execute(&mut self, statement: &Statement, parameters: impl Borrow<Map>) -> Result<Rows> {
        if !Arc::ptr_eq(&self.shared, &statement.shared) {
            return self.query(&statement.parsed.text, parameters.borrow());
        }
        self.run(&statement.parsed, parameters.borrow())
    }

    /// [`Database::stream`](crate::Database::stream), with this session's writes so far.
    pub fn stream(&self, text: &str, parameters: impl Borrow<Map>) -> Result<Stream> {
        Stream::start(self, &*self.shared.plans.parse(text)?, parameters.borrow().clone())
    }

    /// Whether a `BEGIN` awaits its `COMMIT` or `ROLLBACK`.
    pub fn in_transaction(&self) -> bool {
        self.open.is_some()
    }

    /// Sends notices and progress to `observer` as they arise.
    pub fn set_observer(&mut self, observer: Arc<dyn Observer>) {
        Arc::make_mut(&mut self.settings).observer = Some(observer);
    }

    /// Makes relative paths in statements start at `folder`, not the working directory.
    pub fn set_folder(&mut self, folder: impl Into<PathBuf>) {
        Arc::make_mut(&mut self.settings).folder = folder.into();
    }

    /// Sets the time and memory that each statement may take.
    pub fn set_limits(&mut self, limits: Limits) {
        Arc::make_mut(&mut self.settings).limits = limits;
    }

    /// With `false`, patterns are matched as written: in order, with no index and no shortcut. The
    /// rows are the same and come far more slowly, which serves to check the optimiser.
    pub fn set_optimizer(&mut self, is_on: bool) {
        Arc::make_mut(&mut self.settings).is_literal = !is_on;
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
            let begin = |context: &Context| Ok(store.begin_unless(&|| context.is_cancelled())?);
            Open::Writing(Box::new(self.watched(begin)?))
        });
        Ok(())
    }

    pub(crate) fn commit(&mut self) -> Result<Rows> {
        let Open::Writing(transaction) = self.end()? else { return Ok(Rows::default()) };
        let parameters = Map::new();
        let context = Context::new(&self.settings, &parameters);
        self.shared.keeper.commit(*transaction, &context).map_err(|e| context.name_limit(e))?;
        Ok(Rows::default().with_notices(context.into_notices()))
    }

    fn end(&mut self) -> Result<Open> {
        self.open.take().ok_or_else(|| misplaced("no transaction is open; start one with BEGIN"))
    }

    fn run(&mut self, parsed: &Parsed, parameters: &Map) -> Result<Rows> {
        self.dispatch(parsed, parameters).at(parsed.statement.span)
    }

    fn dispatch(&mut self, parsed: &Parsed, parameters: &Map) -> Result<Rows> {
        use StatementKind::{Begin, Checkpoint, Commit, Rollback};
        match parsed.statement.kind {
            Begin { .. } | Commit | Rollback if self.managed => {
                return Err(misplaced("transaction statements need a session")
                    .with_hint("use `Database::begin` in Rust, or `transaction()` in Python"));
            }
            Begin { read_only } => self.begin(read_only)?,
            Commit => return self.commit(),
            Rollback => drop(self.end()?),
            Checkpoint if self.open.is_some() => {
                return Err(misplaced("CHECKPOINT cannot run inside a transaction"));
            }
            Checkpoint => self.watched(|context| {
                Ok(self.shared.store.checkpoint_unless(&|| context.is_cancelled())?)
            })?,
            _ => {
                return self.atomically(parameters, &|shared, access, context| {
                    statement::run(parsed, shared, access, context)
                });
            }
        }
        Ok(Rows::default())
    }

    /// Runs work that may write, so that all of it takes effect or none.
    fn atomically(
        &mut self,
        parameters: &Map,
        work: &dyn Fn(&Shared, &mut Access, &Context) -> Result<Rows>,
    ) -> Result<Rows> {
        let shared = &*self.shared;
        let context = Context::new(&self.settings, parameters);
        let run = |access: &mut Access| work(shared, access, &context);
        let rows = match &mut self.open {
            Some(Open::Reading(snapshot)) => run(&mut Access::reading(snapshot.clone())),
            Some(Open::Writing(transaction)) => {
                transaction.take_over();
                let (savepoint, before) = (transaction.savepoint(), transaction.snapshot());
                let rows = run(&mut Access::within(transaction));
                let rows = rows.and_then(|rows| {
                    transaction.validate()?;
                    shared.keeper.check(&before, transaction.current(), &context)?;
                    transaction.settle()?;
                    Ok(rows)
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

    /// Runs work that can be cancelled, within the limits.
    fn watched<T>(&self, work: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let parameters = Map::new();
        let context = Context::new(&self.settings, &parameters);
        work(&context).map_err(|error| context.name_limit(error))
    }

    /// Runs a direct read on what a statement would see now.
    fn read<T>(&self, read: impl FnOnce(&Snapshot, &Context) -> Result<T>) -> Result<T> {
        self.watched(|context| read(&self.snapshot()?, context)).map_err(Error::unplaced)
    }

    fn snapshot(&self) -> Result<Snapshot> {
        match &self.open {
            Some(Open::Reading(snapshot)) => Ok(snapshot.clone()),
            Some(Open::Writing(transaction)) => Ok(transaction.current().clone()),
            None => latest(&self.shared.store),
        }
    }
}

fn latest(store: &Store) -> Result<Snapshot> {
    store.refresh()?;
    Ok(store.snapshot())
}

fn misplaced(message: &str) -> Error {
    Error::new(ErrorKind::Transaction, message)
}
