//! `CALL show_procedures()`, from the declarations that the calls are checked against.

use ballroom_storage::Value;
use parking_lot::Mutex;

use super::analysis::SUMMARY;
use super::arguments::{Columns, to_columns};
use super::catalog::{LISTINGS, bind_listing};
use super::describe::{self, Describe};
use super::history::PASTS;
use super::nearest::{self, Nearest};
use super::storing::Refresh;
use super::{ANALYSES, CustomProcedure};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::Result;

const NAME: &str = "show_procedures";
const COLUMNS: Columns = &[
    ("name", Yield::String),
    ("usage", Yield::String),
    ("purpose", Yield::String),
    ("options", Yield::List),
    ("yields", Yield::List),
];

/// It holds a row for each procedure that the application has registered.
#[derive(Default)]
pub(crate) struct Directory(Mutex<Vec<Vec<Value>>>);

impl Directory {
    pub fn add(&self, procedure: &CustomProcedure) {
        let usage = format!("{}({})", procedure.name(), procedure.implicit_arguments().join(", "));
        let yields = procedure.outputs.iter().map(|name| &**name);
        self.0.lock().push(row(&usage, "is the application's own", &[], yields));
    }
}

impl Procedure for Directory {
    fn name(&self) -> &str {
        NAME
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        bind_listing(NAME, COLUMNS, arguments)
    }

    fn call(
        &self,
        _: &[Argument],
        _: &Signature,
        _: &mut Access,
        _: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        Ok(to_columns(COLUMNS.len(), [built_in(), self.0.lock().clone()].concat()))
    }
}

fn built_in() -> Vec<Vec<Value>> {
    let row = |usage: &str, purpose: &str, options: &[&str], columns: Columns| {
        row(usage, purpose, options, columns.iter().map(|(name, _)| *name))
    };
    let analyses = ANALYSES.map(|it| row(&it.usage(), it.purpose, &it.option_names(), it.columns));
    let others = [
        row(Describe::USAGE, Describe::PURPOSE, Describe::OPTIONS, describe::COLUMNS),
        row(Nearest::USAGE, Nearest::PURPOSE, Nearest::OPTIONS, nearest::COLUMNS),
        row(Refresh::USAGE, Refresh::PURPOSE, &[], SUMMARY),
    ];
    let pasts = PASTS.iter().map(|it| row(it.usage, it.purpose, &[], it.columns));
    let listings =
        LISTINGS.iter().map(|it| row(&format!("{}()", it.name), it.purpose, &[], it.columns));
    let own = row(&format!("{NAME}()"), "lists the procedures", &[], COLUMNS);
    analyses.into_iter().chain(others).chain(pasts).chain(listings).chain([own]).collect()
}

fn row<'a>(
    usage: &str,
    purpose: &str,
    options: &[&str],
    yields: impl Iterator<Item = &'a str>,
) -> Vec<Value> {
    let name = usage.rsplit_once('(').map_or(usage, |(name, _)| name);
    let options = Value::List(options.iter().map(|&option| option.into()).collect());
    let yields = Value::List(yields.map(Value::from).collect());
    vec![name.into(), usage.into(), purpose.into(), options, yields]
}
