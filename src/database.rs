//! An open database and its transactions: the library's front door.

use std::path::Path;
use std::sync::Arc;

use ballroom_storage::{Map, Store};

use crate::error::Result;
use crate::limits::Limits;
use crate::maintain::Keeper;
use crate::procedures;
use crate::rows::Rows;
use crate::session::{Session, Shared};

/// An open database. Clones share it, and any thread may use one.
///
/// ```
/// use ballroom::{Database, params};
///
/// let db = Database::temporary()?;
/// db.query("CREATE (:Paper {id: 'p1', title: 'On comets'})", params! {})?;
/// for row in db.query("MATCH (p:Paper {id: $id}) RETURN p.title", params! { "id" => "p1" })? {
///     assert_eq!(row.get::<String>("p.title")?, "On comets");
/// }
/// # Ok::<(), ballroom::Error>(())
/// ```
#[derive(Clone)]
pub struct Database(Arc<Shared>, Limits);

impl Database {
    /// Opens the database in a folder, and creates it if it is missing. One that may not be
    /// written is opened read-only.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::over(Store::open(folder)?))
    }

    /// Opens a database without writing or creating anything. Another process may be writing it.
    pub fn open_read_only(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::over(Store::open_read_only(folder)?))
    }

    /// A new database that ends with its last handle.
    pub fn temporary() -> Result<Self> {
        Ok(Self::over(Store::temporary()?))
    }

    fn over(store: Store) -> Self {
        store.set_vector_indexer(crate::nearest::index_layer);
        let keeper = Arc::new(Keeper::new(&store, procedures::revive));
        Self(Arc::new(Shared::new(store, procedures::built_in(&keeper), keeper)), Limits::default())
    }

    /// Lets `CALL` run a procedure of the application's own, until the database is closed. Do this
    /// before the handle is cloned or has a session.
    pub fn register(&mut self, procedure: procedures::CustomProcedure) -> Result<()> {
        Shared::register(&mut self.0, Arc::new(procedure))
    }

    /// Runs one statement. If it returns, all of its writes are durable; if it fails, none is made.
    pub fn query(&self, text: &str, parameters: Map) -> Result<Rows> {
        self.limited(Session::managed(self.0.clone())).query(text, &parameters)
    }

    /// Starts a transaction, once any other thread's has ended. Until this one ends, a write by
    /// this thread that does not go through it is an error.
    pub fn begin(&self) -> Result<Transaction> {
        let mut session = self.limited(Session::managed(self.0.clone()));
        session.begin(false)?;
        Ok(Transaction(session))
    }

    /// A place to run statements one after another, `BEGIN` and `COMMIT` among them.
    pub fn session(&self) -> Session {
        self.limited(Session::new(self.0.clone()))
    }

    /// Sets the time and memory that each statement may take, for this handle and for the clones,
    /// sessions and transactions that it makes from now on.
    pub fn set_limits(&mut self, limits: Limits) {
        self.1 = limits;
    }

    fn limited(&self, mut session: Session) -> Session {
        session.set_limits(self.1);
        session
    }
}

/// Statements that take effect together or not at all. It rolls back unless it is committed.
pub struct Transaction(Session);

impl Transaction {
    /// Runs one statement, which sees the earlier ones. If it fails, only its own writes are undone.
    pub fn query(&mut self, text: &str, parameters: Map) -> Result<Rows> {
        self.0.query(text, &parameters)
    }

    /// Makes the writes durable, then visible to others.
    pub fn commit(mut self) -> Result<()> {
        self.0.commit().map(drop)
    }

    /// Undoes the writes, as dropping it does.
    pub fn rollback(self) {}
}

/// The parameters of a statement: `params! { "id" => "p1", "top" => 10 }`.
#[macro_export]
macro_rules! params {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::Map::from([$((::std::sync::Arc::from($name), $crate::Value::from($value))),*])
    };
}
