//! Gives each column of a source its place in the table.

use std::sync::Arc;

use ballroom_storage::{
    ColumnInfo, ColumnType, Schema, TableDefinition, TableKind, Transaction, Validity,
};

use super::counted;
use super::source::{Field, Role, Source, Typing};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

/// What goes where in one load.
pub(super) struct Plan {
    pub table: String,
    /// The table as it was, if it existed.
    pub schema: Option<Schema>,
    /// One for each column of the source.
    pub fields: Vec<Field>,
    /// The positions of the fields that are properties: all but the ends of an edge.
    pub properties: Vec<usize>,
    /// The validity that the options ask for.
    validity: Option<Validity<usize>>,
}

impl Plan {
    /// Plans to guess every type. `ends` are the positions of columns that are no properties.
    pub fn new(
        table: &str,
        schema: Option<Schema>,
        source: &dyn Source,
        ends: &[usize],
    ) -> Result<Self> {
        let field = |name: &String| Field {
            name: name.clone(),
            column_type: ColumnType::Any,
            typing: Typing::Guessed,
            role: Role::Value,
            forgives: false,
            notation: None,
        };
        let fields: Vec<_> = source.columns().iter().map(field).collect();
        let properties = (0..fields.len()).filter(|position| !ends.contains(position)).collect();
        let mut plan =
            Self { table: table.to_owned(), schema: None, fields, properties, validity: None };
        if let Some(schema) = &schema {
            plan.match_columns(schema, source)?;
        }
        Ok(Self { schema, ..plan })
    }

    fn match_columns(&mut self, schema: &Schema, source: &dyn Source) -> Result<()> {
        let (file, table) = (source.name(), &self.table);
        let is_given = |column: &&ColumnInfo| !schema.generate_key || schema.key != Some(column.id);
        let in_order: Vec<_> = schema.columns.iter().filter(is_given).collect();
        let is_short =
            schema.kind == TableKind::Declared && self.properties.len() != in_order.len();
        if !source.has_header() && is_short {
            let (given, wanted) = (counted(self.properties.len() as u64, "value"), in_order.len());
            let message =
                format!("a row of {file} has {given} for the {wanted} columns of `{table}`");
            return Err(Error::new(ErrorKind::File, message).with_hint("give the file a header"));
        }
        let names: Vec<_> = schema.columns.iter().map(|column| &*column.name).collect();
        let mut taken = Vec::new();
        for (order, &position) in self.properties.iter().enumerate() {
            let field = &mut self.fields[position];
            let column = if source.has_header() {
                find_name(&names, &field.name).map(|found| &schema.columns[found])
            } else {
                in_order.get(order).copied()
            };
            match column {
                Some(column) if taken.contains(&column.id) => {
                    let message = format!("two columns of {file} match `{}`", column.name);
                    return Err(Error::new(ErrorKind::File, message));
                }
                Some(column) => {
                    taken.push(column.id);
                    field.name = column.name.to_string();
                    field.read_as(column, schema);
                }
                None if schema.kind == TableKind::Declared => {
                    let message =
                        format!("{file} has a column `{}`, and `{table}` has none", field.name);
                    return Err(
                        Error::new(ErrorKind::Constraint, message).suggesting(&field.name, names)
                    );
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The property that an option names.
    pub fn property(&self, options: &Options, option: &str, name: &str) -> Result<usize> {
        let names: Vec<_> = self.names();
        find_column(&names, options, option, name).map(|found| self.properties[found])
    }

    pub fn set_validity(
        &mut self,
        validity: Option<Validity<Arc<str>>>,
        options: &Options,
    ) -> Result<()> {
        let find = |option, name: &Arc<str>| self.property(options, option, name);
        let (option, validity) = match &validity {
            None => return Ok(()),
            Some(Validity::At(time)) => ("valid_at", Validity::At(find("valid_at", time)?)),
            Some(Validity::From(start, end)) => {
                let end = end.as_ref().map(|end| find("valid_to", end)).transpose()?;
                ("valid_from", Validity::From(find("valid_from", start)?, end))
            }
        };
        for position in validity.end().into_iter().chain([validity.start()]) {
            self.fields[position].role = Role::Time;
        }
        let Some((schema, present)) = self.schema.as_ref().and_then(|s| Some((s, s.validity?)))
        else {
            self.validity = Some(validity);
            return Ok(());
        };
        let id =
            |position: usize| schema.column(&self.fields[position].name).map(|column| column.id);
        if renamed(validity, id) == renamed(present, Some) {
            return Ok(());
        }
        let message = format!("`{}` has another validity already", self.table);
        Err(options.refuse(option, message).with_hint("change it with ALTER TABLE ... SET VALID"))
    }

    /// The positions of the fields that start and end each row's interval.
    pub fn interval(&self) -> Option<[usize; 2]> {
        let present = || {
            let schema = self.schema.as_ref()?;
            let validity = schema.validity?;
            let find = |id| {
                let name = &schema.column_by_id(id)?.name;
                self.properties.iter().copied().find(|&at| self.fields[at].name == **name)
            };
            Some([find(validity.start())?, find(validity.end()?)?])
        };
        self.validity.and_then(|it| Some([it.start(), it.end()?])).or_else(present)
    }

    /// The names of the properties.
    pub fn names(&self) -> Vec<&str> {
        self.properties.iter().map(|&position| self.fields[position].name.as_str()).collect()
    }

    /// The table to make, if there is none, less any key.
    pub fn definition(&self) -> TableDefinition {
        let column =
            |&position: &usize| (self.fields[position].name.clone(), self.stored_type(position));
        TableDefinition {
            name: self.table.clone(),
            kind: TableKind::Inferred,
            columns: self.properties.iter().map(column).collect(),
            validity: self.named_validity(),
            ..TableDefinition::default()
        }
    }

    /// Gives a table that existed the new columns and the validity of this load.
    pub fn extend(&self, schema: &Schema, transaction: &mut Transaction) -> Result<()> {
        for &position in &self.properties {
            let name = &self.fields[position].name;
            if schema.kind == TableKind::Inferred && schema.column(name).is_none() {
                transaction.add_column(&self.table, name, self.stored_type(position))?;
            }
        }
        if let Some(validity) = self.named_validity() {
            transaction.set_validity(&self.table, Some(validity))?;
        }
        Ok(())
    }

    fn named_validity(&self) -> Option<Validity<String>> {
        Some(renamed(self.validity?, |position| self.fields[position].name.clone()))
    }

    /// A field's type in the table. One with no values is `ANY`, unless it is a key or a time.
    pub fn stored_type(&self, position: usize) -> ColumnType {
        let is_known_time =
            |field: &&Field| field.role == Role::Time && field.column_type.is_time();
        match &self.fields[position] {
            Field { column_type: ColumnType::Any, role: Role::Key, .. } => ColumnType::String,
            Field { column_type: ColumnType::Any, role: Role::Time, .. } => {
                let other = self.fields.iter().find(is_known_time);
                other.map_or(ColumnType::Timestamp, |field| field.column_type.clone())
            }
            field => field.column_type.clone(),
        }
    }
}

impl Field {
    /// Takes the type of a column that exists, if it has one.
    pub fn read_as(&mut self, column: &ColumnInfo, schema: &Schema) {
        self.column_type = column.column_type.clone();
        self.typing = Typing::of(column, schema);
        if schema.key == Some(column.id) {
            self.role = Role::Key;
        }
    }
}

impl Typing {
    pub fn of(column: &ColumnInfo, schema: &Schema) -> Self {
        match (&column.column_type, schema.kind) {
            (ColumnType::Any, _) => Self::Guessed,
            (_, TableKind::Declared) => Self::Declared,
            _ => Self::Inferred,
        }
    }
}

fn renamed<A, B>(validity: Validity<A>, rename: impl Fn(A) -> B) -> Validity<B> {
    match validity {
        Validity::At(time) => Validity::At(rename(time)),
        Validity::From(start, end) => Validity::From(rename(start), end.map(rename)),
    }
}

/// The validity that `valid_at`, `valid_from` and `valid_to` ask for.
pub(super) fn read_validity(options: &mut Options) -> Result<Option<Validity<Arc<str>>>> {
    let at = options.string("valid_at")?;
    match (at, options.string("valid_from")?, options.string("valid_to")?) {
        (None, None, None) => Ok(None),
        (Some(time), None, None) => Ok(Some(Validity::At(time))),
        (None, Some(start), end) => Ok(Some(Validity::From(start, end))),
        (_, None, Some(_)) => Err(options.refuse("valid_to", "`valid_to` needs `valid_from`")),
        (Some(_), Some(_), _) => {
            Err(options.refuse("valid_from", "give `valid_at` or `valid_from`, not both"))
        }
    }
}

/// The position of a name, in any case unless there is one in the same case.
pub(super) fn find_name(names: &[impl AsRef<str>], name: &str) -> Option<usize> {
    let names = || names.iter().map(AsRef::as_ref);
    let lowered = name.to_lowercase();
    names()
        .position(|known| known == name)
        .or_else(|| names().position(|known| known.to_lowercase() == lowered))
}

/// The position of the column that an option names.
pub(super) fn find_column(
    names: &[impl AsRef<str>],
    options: &Options,
    option: &str,
    name: &str,
) -> Result<usize> {
    find_name(names, name).ok_or_else(|| {
        let known: Vec<_> = names.iter().take(30).map(AsRef::as_ref).collect();
        options
            .refuse(option, format!("the file has no column `{name}` for `{option}`"))
            .with_hint(format!("the choices are: {}", known.join(", ")))
            .suggesting(name, names)
    })
}
