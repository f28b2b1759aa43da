//! Arrow's record batches in memory, as a source to load.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;

use super::{PAGE_VALUES, pages};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files::sheet::{Heading, Page, TableFile};
use crate::files::source::Parts;
use crate::files::text::Spelling;

pub(in crate::files) struct Batches<'a> {
    heading: Heading,
    pages: Vec<RecordBatch>,
    context: &'a Context<'a>,
}

impl<'a> Batches<'a> {
    pub const NAME: &'static str = "the data";

    pub fn new(
        batches: &[RecordBatch],
        spelling: Spelling,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let refuse =
            |cause: &str| Err(Error::new(ErrorKind::Argument, format!("{} {cause}", Self::NAME)));
        let Some(first) = batches.first().filter(|first| first.num_columns() > 0) else {
            return refuse("has no columns");
        };
        let fields = first.schema_ref().fields();
        if batches.iter().any(|batch| batch.schema_ref().fields() != fields) {
            return refuse("has batches with different columns");
        }
        let columns: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
        let mut seen = HashSet::new();
        if let Some(name) = columns.iter().find(|name| !seen.insert(*name)) {
            return refuse(&format!("has two columns called `{name}`"));
        }
        let pages = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            let size =
                (PAGE_VALUES as usize / batch.columns().iter().map(width).sum::<usize>()).max(16);
            // A batch with no rows still has types.
            (0..rows.max(1)).step_by(size).map(move |at| batch.slice(at, size.min(rows - at)))
        });
        let name = Self::NAME.to_owned();
        let heading = Heading { name, columns, has_header: true, spelling, unit: "row" };
        Ok(Self { heading, pages: pages.collect(), context })
    }
}

/// About how many values a row of a column has.
fn width(array: &ArrayRef) -> usize {
    match array.data_type() {
        _ if array.is_empty() => 1,
        DataType::List(_) => array.as_list::<i32>().value(0).len().max(1),
        DataType::LargeList(_) => array.as_list::<i64>().value(0).len().max(1),
        DataType::FixedSizeList(_, size) => (*size).max(1) as usize,
        _ => 1,
    }
}

impl TableFile for Batches<'_> {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn sheets(&self, phase: &'static str) -> Result<Parts<'_, Page>> {
        let total = self.pages.iter().map(|page| page.num_rows() as u64).sum();
        Ok(pages(self.pages.iter().cloned().map(Ok), total, &self.heading, phase, self.context))
    }
}
