//! Procedures that an application defines.

use std::sync::Arc;

use ballroom_storage::Value;

use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

type Body = dyn Fn(&[Value]) -> Result<Vec<Vec<Value>>, String> + Send + Sync;

/// A function from arguments to rows, for [`Database::register`](crate::Database::register).
///
/// ```
/// use ballroom::{CustomProcedure, Database, Value, params};
///
/// let twice = CustomProcedure::new("twice", &["item"], |args| Ok(vec![args.to_vec(); 2]))
///     .input("value", |value| matches!(value, Value::Int(_)));
/// let mut db = Database::temporary()?;
/// db.register(twice)?;
/// assert_eq!(db.query("CALL twice(7) YIELD item RETURN item", params! {})?.len(), 2);
/// # Ok::<(), ballroom::Error>(())
/// ```
pub struct CustomProcedure {
    name: String,
    inputs: Vec<Arc<str>>,
    accepts: Vec<fn(&Value) -> bool>,
    pub(super) outputs: Vec<Arc<str>>,
    body: Box<Body>,
}

impl CustomProcedure {
    /// `body` gives rows with a value for each of `outputs`, or says what is wrong with its arguments.
    pub fn new(
        name: &str,
        outputs: &[&str],
        body: impl Fn(&[Value]) -> Result<Vec<Vec<Value>>, String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            inputs: Vec::new(),
            accepts: Vec::new(),
            outputs: outputs.iter().map(|&output| output.into()).collect(),
            body: Box::new(body),
        }
    }

    /// Adds an argument, which may be null or any value that `accepts` passes.
    pub fn input(mut self, name: &str, accepts: fn(&Value) -> bool) -> Self {
        self.inputs.push(name.into());
        self.accepts.push(accepts);
        self
    }

    fn check(&self, position: usize, argument: &Argument, kind: ErrorKind) -> Result<()> {
        if argument.value.is_null() || self.accepts[position](&argument.value) {
            return Ok(());
        }
        let (input, found) = (&self.inputs[position], argument.value.type_name());
        let message = format!("`{input}` of `{}` cannot be this {found}", self.name);
        Err(Error::new(kind, message).at(argument.span))
    }
}

impl Procedure for CustomProcedure {
    fn name(&self) -> &str {
        &self.name
    }

    fn implicit_arguments(&self) -> &[Arc<str>] {
        &self.inputs
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        if arguments.len() != self.inputs.len() {
            let message = format!("`{}` takes ({})", self.name, self.inputs.join(", "));
            return Err(Error::new(ErrorKind::Syntax, message));
        }
        for (position, argument) in arguments.iter().enumerate() {
            argument.iter().try_for_each(|known| self.check(position, known, ErrorKind::Syntax))?;
        }
        let columns = self.outputs.iter().map(|name| (name.clone(), Yield::Any)).collect();
        Ok(Signature { columns, writes: false, reads_whole_graph: false })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        _: &mut Access,
        _: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        for (position, argument) in arguments.iter().enumerate() {
            self.check(position, argument, ErrorKind::Type)?;
        }
        let values: Vec<_> = arguments.iter().map(|argument| argument.value.clone()).collect();
        let rows = (self.body)(&values).map_err(|why| Error::new(ErrorKind::Argument, why))?;
        let mut columns = vec![Vec::new(); self.outputs.len()];
        for row in rows {
            if row.len() != columns.len() {
                let message = format!("`{}` gave a row of the wrong length", self.name);
                return Err(Error::new(ErrorKind::Argument, message));
            }
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        Ok(columns)
    }
}
