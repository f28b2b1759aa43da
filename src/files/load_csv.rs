//! The `LOAD CSV` clause, which the binder turns into a call.

use std::sync::Arc;

use ballroom_storage::{ColumnType, Value};

use super::csv::{CsvFile, Input, Settings};
use super::sheet::{Page, TableFile};
use super::source::{Clues, Setback, Typing, next_wave};
use super::text::Reader;
use crate::access::Access;
use crate::call::{Argument, Cells, Feed, LOAD_CSV, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Given, Options};

/// Takes a path and perhaps a delimiter, and yields `row`.
struct LoadCsv {
    has_header: bool,
}

/// The procedures behind `LOAD CSV`.
pub(crate) fn procedures() -> [Arc<dyn Procedure>; 2] {
    [false, true].map(|has_header| Arc::new(LoadCsv { has_header }) as _)
}

impl Procedure for LoadCsv {
    fn name(&self) -> &str {
        LOAD_CSV[usize::from(self.has_header)]
    }

    fn bind(&self, _: &[Option<Argument>]) -> Result<Signature> {
        let row = if self.has_header { Yield::Any } else { Yield::List };
        Ok(Signature {
            columns: vec![("row".into(), row)],
            writes: false,
            reads_whole_graph: false,
        })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        _: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.feed(arguments, context, &mut |cells| {
            rows.extend(cells.rows());
            true
        })?;
        Ok(vec![rows])
    }

    fn as_feed(&self) -> Option<&dyn Feed> {
        Some(self)
    }
}

impl Feed for LoadCsv {
    fn feed(
        &self,
        arguments: &[Argument],
        context: &Context,
        take: &mut dyn FnMut(Cells) -> bool,
    ) -> Result<()> {
        let [Argument { value: Value::String(path), .. }, delimiter @ ..] = arguments else {
            return Err(Error::new(ErrorKind::Type, "the path of LOAD CSV must be a string"));
        };
        let path = path.strip_prefix("file://").unwrap_or(path);
        let given = |name: &str, value, span| Given {
            name: name.into(),
            name_span: span,
            value,
            value_span: span,
        };
        let delimiter = delimiter.iter().map(|it| given("delimiter", it.value.clone(), it.span));
        let header = given("header", self.has_header.into(), arguments[0].span);
        let mut options = Options::new(
            "LOAD CSV",
            &["header", "delimiter"],
            delimiter.chain([header]).collect(),
        )?;
        let (settings, clues) =
            (Settings::from_options(&mut options)?, Clues { names: Vec::new(), ends: None });
        let file = CsvFile::open(Input::open(path, None, context)?, &settings, &clues)?;
        let names: Vec<Arc<str>> =
            file.heading().columns.iter().map(|name| name.as_str().into()).collect();
        let reader = Reader::new(&file.heading().spelling, Typing::Declared, false);
        let values = |page: Page| {
            page.flawed.refuse()?;
            let read = |column| page.sheet.read(column, reader, &ColumnType::String);
            let columns =
                (0..names.len()).map(|column| read(column).expect("any cell is a string"));
            Ok(Cells { names: self.has_header.then_some(&names), columns: columns.collect() })
        };
        let mut pages = file.sheets("reading")?;
        loop {
            let wave = next_wave(&mut pages, values).map_err(Setback::into_error)?;
            if wave.is_empty() || !wave.into_iter().all(&mut *take) {
                return Ok(());
            }
        }
    }
}
