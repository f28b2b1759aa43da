//! The names in the database, as its listings give them to the session.

use crate::{Map, Result, Row, Session, Value};

#[derive(Default)]
pub struct Catalog {
    pub tables: Vec<Table>,
    /// Those that are no table's name.
    pub labels: Vec<String>,
    /// Each with its definition.
    pub subgraphs: Vec<(String, String)>,
    pub results: Vec<StoredResult>,
    pub procedures: Vec<Procedure>,
    pub parameters: Vec<String>,
}

pub struct Table {
    /// Empty for the open table.
    pub name: String,
    pub holds_edges: bool,
    pub rows: usize,
    pub ends: Vec<String>,
    pub validity: Option<String>,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub name: String,
    /// Its type, and whether it is the key or has an index.
    pub declaration: String,
}

pub struct StoredResult {
    pub name: String,
    pub call: String,
}

pub struct Procedure {
    pub name: String,
    pub usage: String,
    pub purpose: String,
    pub options: Vec<String>,
    pub yields: Vec<String>,
}

impl Catalog {
    pub fn of(session: &mut Session, parameters: &Map) -> Result<Self> {
        let mut tables = list(session, "show_tables", |row| {
            Ok(Table {
                name: row.get::<Option<_>>("name")?.unwrap_or_default(),
                holds_edges: row.get::<String>("kind")?.ends_with("edge"),
                rows: row.get("rows")?,
                ends: row.get::<Option<_>>("ends")?.unwrap_or_default(),
                validity: row.get("validity")?,
                columns: Vec::new(),
            })
        })?;
        list(session, "show_columns", |row| {
            let owner: String = row.get::<Option<_>>("table")?.unwrap_or_default();
            let holds_edges = row.get::<String>("element")? == "edge";
            let declaration = match (row.get("type")?, row.get::<Option<String>>("role")?) {
                (of_type, None) => of_type,
                (of_type, Some(role)) => format!("{of_type} {role}"),
            };
            let column = Column { name: row.get("name")?, declaration };
            let table =
                tables.iter_mut().find(|it| it.name == owner && it.holds_edges == holds_edges);
            if let Some(table) = table {
                table.columns.push(column);
            }
            Ok(())
        })?;
        let mut labels: Vec<String> = list(session, "show_labels", |row| row.get("label"))?;
        labels.retain(|label| tables.iter().all(|it| it.holds_edges || it.name != *label));
        Ok(Self {
            tables,
            labels,
            subgraphs: list(session, "show_subgraphs", |row| {
                Ok((row.get("name")?, row.get("definition")?))
            })?,
            results: list(session, "show_results", stored_result)?,
            procedures: list(session, "show_procedures", |row| {
                Ok(Procedure {
                    name: row.get("name")?,
                    usage: row.get("usage")?,
                    purpose: row.get("purpose")?,
                    options: row.get("options")?,
                    yields: row.get("yields")?,
                })
            })?,
            parameters: parameters.keys().map(ToString::to_string).collect(),
        })
    }

    /// That of a temporary database after a script.
    #[cfg(test)]
    pub fn after(script: &str) -> Self {
        let mut session = crate::Database::temporary().unwrap().session();
        for piece in crate::split(script) {
            session.query(&piece.text, &Map::new()).unwrap();
        }
        Self::of(&mut session, &crate::params! { "top" => 3 }).unwrap()
    }

    pub fn procedure(&self, name: &str) -> Option<&Procedure> {
        self.procedures.iter().find(|procedure| procedure.name.eq_ignore_ascii_case(name))
    }
}

fn list<T>(
    session: &mut Session,
    listing: &str,
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    session.query(&format!("CALL {listing}()"), &Map::new())?.map(|row| read(&row)).collect()
}

fn stored_result(row: &Row) -> Result<StoredResult> {
    let arguments = [row.get::<Value>("subgraph")?, row.get("options")?];
    let given = arguments.iter().filter(|it| !it.is_null()).map(Value::to_string);
    let arguments: Vec<_> = given.filter(|text| text != "{}").collect();
    Ok(StoredResult {
        name: row.get("name")?,
        call: format!("{}({})", row.get::<String>("procedure")?, arguments.join(", ")),
    })
}
