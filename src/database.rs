//! An open database and its transactions: the library's front door.

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use ballroom_storage::{Map, Store, Value};

use crate::appender::Appender;
use crate::context::{CancelHandle, Observer, Settings};
use crate::convert::FromValue;
use crate::error::Result;
use crate::limits::Limits;
use crate::lookup::{Communities, Vectors};
use crate::maintain::Keeper;
use crate::nearest::{NearestOptions, Neighbours};
use crate::procedures;
use crate::rows::Rows;
use crate::session::{Session, Shared, Statement, Stream};

/// An open database. Clones share it, and any thread may use one. It closes with the last of its
/// clones, sessions, transactions, streams and prepared statements.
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
pub struct Database {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
}

impl Database {
    /// Opens the database in a folder, and creates it if it is missing. One that may not be
    /// written is opened read-only.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::over(Store::open(folder)?))
    }

    /// Opens a database without writing or creating anything. Another process may be writing it,
    /// and each statement sees the latest commit.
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
        let shared = Arc::new(Shared::new(store, procedures::built_in(&keeper), keeper));
        Self { settings: Arc::new(Settings::new(Arc::default(), procedures::link_score)), shared }
    }

    /// Lets `CALL` run a procedure of the application's own, until the database is closed. Do this
    /// before the handle is cloned or has a session.
    pub fn register(&mut self, procedure: procedures::CustomProcedure) -> Result<()> {
        Shared::register(&mut self.shared, procedure)
    }

    /// Runs one statement. If it returns, all of its writes are durable; if it fails, none is made.
    pub fn query(&self, text: &str, parameters: impl Borrow<Map>) -> Result<Rows> {
        self.managed().query(text, parameters.borrow())
    }

    /// Parses a statement, to [execute](Database::execute) it any number of times. Its names are
    /// looked up when it first runs, and again once the tables have changed.
    ///
    /// ```
    /// # use ballroom::{Database, params};
    /// # let db = Database::temporary()?;
    /// let double = db.prepare("RETURN 2 * $n")?;
    /// let row = db.execute(&double, params! { "n" => 21 })?.next().unwrap();
    /// assert_eq!(row.get::<i64>(0)?, 42);
    /// # Ok::<(), ballroom::Error>(())
    /// ```
    pub fn prepare(&self, text: &str) -> Result<Statement> {
        self.shared.prepare(text)
    }

    /// [`Database::query`] for a prepared statement.
    pub fn execute(&self, statement: &Statement, parameters: impl Borrow<Map>) -> Result<Rows> {
        self.managed().execute(statement, parameters)
    }

    /// Starts a query that only reads, and gives its rows as they are found.
    ///
    /// ```
    /// # use ballroom::{Database, params};
    /// # let db = Database::temporary()?;
    /// let text = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a * b";
    /// for row in db.stream(text, params! {})?.take(3) {
    ///     assert!(row?.get::<i64>(0)? <= 3);
    /// }
    /// # Ok::<(), ballroom::Error>(())
    /// ```
    pub fn stream(&self, text: &str, parameters: impl Borrow<Map>) -> Result<Stream> {
        self.managed().stream(text, parameters)
    }

    /// Loads Arrow batches of one schema into a table, as `COPY table FROM` loads a Parquet file,
    /// and with its options. The result has no rows, but counts and notices.
    ///
    /// ```
    /// # use ballroom::{Database, params};
    /// # let db = Database::temporary()?;
    /// let batches = db.query("UNWIND [1, 2, 3] AS n RETURN n", params! {})?.to_arrow()?;
    /// let loaded = db.copy_from("Number", &batches, params! { "key" => "n" })?;
    /// assert_eq!(loaded.counts().nodes_created, 3);
    /// # Ok::<(), ballroom::Error>(())
    /// ```
    pub fn copy_from(
        &self,
        table: &str,
        batches: &[RecordBatch],
        options: impl Borrow<Map>,
    ) -> Result<Rows> {
        self.managed().copy_from(table, batches, options)
    }

    /// Loads an appender's rows in one statement, and empties it. After an error it keeps them.
    pub fn append(&self, appender: &mut Appender) -> Result<Rows> {
        self.managed().append(appender)
    }

    /// A property or stored result of the node with this key, or `None` if there is no such node.
    ///
    /// ```
    /// # use ballroom::{Database, params};
    /// # let db = Database::temporary()?;
    /// db.query("CREATE NODE TABLE Paper (id STRING PRIMARY KEY, words FLOAT[2])", params! {})?;
    /// db.query("CREATE (:Paper {id: 'p1', words: [0.5, 2]})", params! {})?;
    /// assert_eq!(db.get::<Vec<f32>>("Paper", "p1", "words")?, Some(vec![0.5, 2.0]));
    /// # Ok::<(), ballroom::Error>(())
    /// ```
    pub fn get<T: FromValue>(
        &self,
        table: &str,
        key: impl Into<Value>,
        name: &str,
    ) -> Result<Option<T>> {
        self.managed().get(table, key, name)
    }

    /// The vector property or stored embedding `name`, of each node with the label that has one.
    pub fn vectors(&self, label: &str, name: &str) -> Result<Vectors> {
        self.managed().vectors(label, name)
    }

    /// The community in the stored result `name`, of each node with the label that is in one.
    pub fn communities(&self, label: &str, name: &str) -> Result<Communities> {
        self.managed().communities(label, name)
    }

    /// `CALL nearest` for many vectors of `dim` numbers at once, which lie one after another.
    ///
    /// ```
    /// # use ballroom::{Database, NearestOptions, params};
    /// # let db = Database::temporary()?;
    /// db.query("CREATE NODE TABLE Way (id STRING PRIMARY KEY, heading FLOAT[2])", params! {})?;
    /// db.query("CREATE (:Way {id: 'east', heading: [1, 0]})", params! {})?;
    /// db.query("CREATE (:Way {id: 'north', heading: [0, 1]})", params! {})?;
    /// let options = NearestOptions { top: 1, ..NearestOptions::default() };
    /// let found = db.nearest("heading", &[0.9, 0.1, 0.2, 0.7], 2, &options)?;
    /// assert_eq!(found.keys(1)?, ["north".into()]);
    /// # Ok::<(), ballroom::Error>(())
    /// ```
    pub fn nearest(
        &self,
        name: &str,
        queries: &[f32],
        dim: usize,
        options: &NearestOptions,
    ) -> Result<Neighbours> {
        self.managed().nearest(name, queries, dim, options)
    }

    /// Starts a transaction, once any other thread's has ended. Until this one ends, a write by
    /// this thread that does not go through it is an error.
    pub fn begin(&self) -> Result<Transaction> {
        let mut session = self.managed();
        session.begin(false).map(|()| Transaction(session))
    }

    /// Starts a transaction that reads the present state however it changes later. It waits for
    /// nobody and holds up nobody.
    pub fn begin_read_only(&self) -> Result<Transaction> {
        let mut session = self.managed();
        session.begin(true).map(|()| Transaction(session))
    }

    /// A place to run statements one after another, `BEGIN` and `COMMIT` among them. It has a
    /// cancel handle of its own.
    pub fn session(&self) -> Session {
        let mut settings = Settings::clone(&self.settings);
        settings.cancel = CancelHandle::default();
        Session::new(self.shared.clone(), Arc::new(settings), false)
    }

    /// Sets the time and memory that each statement may take, for this handle and for the clones,
    /// sessions and transactions that it makes from now on.
    pub fn set_limits(&mut self, limits: Limits) {
        Arc::make_mut(&mut self.settings).limits = limits;
    }

    /// Sends notices and progress to `observer`, with the same reach as [`Database::set_limits`].
    pub fn set_observer(&mut self, observer: Arc<dyn Observer>) {
        Arc::make_mut(&mut self.settings).observer = Some(observer);
    }

    /// A handle that cancels whatever runs through this database, its clones and their
    /// transactions.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.settings.cancel.clone()
    }

    /// Replaces that handle, with the same reach as [`Database::set_limits`]. A clone with a new
    /// one can be cancelled by itself.
    pub fn set_cancel_handle(&mut self, handle: CancelHandle) {
        Arc::make_mut(&mut self.settings).cancel = handle;
    }

    fn managed(&self) -> Session {
        Session::new(self.shared.clone(), self.settings.clone(), true)
    }
}

/// Statements that take effect together or not at all. It rolls back unless it is committed.
///
/// It has the methods of a [`Session`]. Each call sees the earlier ones, and if it fails only its
/// own writes are undone.
///
/// ```
/// # use ballroom::{Database, params};
/// # let db = Database::temporary()?;
/// let mut tx = db.begin()?;
/// tx.query("CREATE (:Paper {id: 'p1'})", params! {})?;
/// assert_eq!(db.query("MATCH (p:Paper) RETURN p", params! {})?.len(), 0);
/// tx.commit()?;
/// assert_eq!(db.query("MATCH (p:Paper) RETURN p", params! {})?.len(), 1);
/// # Ok::<(), ballroom::Error>(())
/// ```
pub struct Transaction(Session);

impl Transaction {
    /// Runs one statement.
    pub fn query(&mut self, text: &str, parameters: impl Borrow<Map>) -> Result<Rows> {
        self.0.query(text, parameters.borrow())
    }

    /// Makes the writes durable, then visible to others.
    pub fn commit(mut self) -> Result<()> {
        self.0.commit().map(drop)
    }

    /// Undoes the writes, as dropping it does.
    pub fn rollback(self) {}
}

impl Deref for Transaction {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.0
    }
}

/// The parameters of a statement, or the options of a call: `params! { "id" => "p1", "top" => 10 }`.
#[macro_export]
macro_rules! params {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::Map::from([$((::std::sync::Arc::from($name), $crate::Value::from($value))),*])
    };
}
