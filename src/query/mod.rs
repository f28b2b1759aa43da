//! Queries: a syntax tree is bound, planned and executed.
#![allow(unused_variables, dead_code)]

mod counts;
#[allow(unused_imports)]
pub(crate) mod functions;

use std::sync::Arc;

use ballroom_grammar::ast;
use ballroom_storage::{Snapshot, Value};

pub use counts::WriteCounts;

use crate::access::Access;
use crate::call::Procedures;
use crate::context::Context;
use crate::error::Result;

pub(crate) struct Prepared(());

pub(crate) struct Output(());

impl Output {
    pub fn len(&self) -> usize {
        todo!()
    }
    pub fn value(&self, row: usize, column: usize) -> Value {
        todo!()
    }
}

pub(crate) fn prepare(
    query: &ast::Query,
    snapshot: &Snapshot,
    procedures: &Procedures,
    context: &Context,
) -> Result<Prepared> {
    todo!()
}

pub(crate) fn constant(expr: &ast::Expr, context: &Context) -> Result<Value> {
    todo!()
}

impl Prepared {
    pub fn columns(&self) -> &[Arc<str>] {
        todo!()
    }
    pub fn updates(&self) -> bool {
        todo!()
    }
    pub fn writes(&self) -> bool {
        todo!()
    }
    pub fn is_cacheable(&self) -> bool {
        todo!()
    }
    pub fn explain(&self) -> Vec<String> {
        todo!()
    }
    pub fn run(
        &self,
        access: &mut Access,
        context: &Context,
        sink: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Result<WriteCounts> {
        todo!()
    }
}

pub(crate) mod subgraph {
    use std::collections::BTreeMap;

    use ballroom_storage::{EdgeSetId, NodeTableId};
    use roaring::RoaringBitmap;

    use super::*;

    #[derive(Clone, Debug, Default)]
    pub(crate) struct Members {
        pub nodes: BTreeMap<NodeTableId, RoaringBitmap>,
        pub edges: BTreeMap<EdgeSetId, RoaringBitmap>,
    }

    pub(crate) fn check(
        definition: &ast::CreateSubgraph,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<()> {
        todo!()
    }

    pub(crate) fn members(
        snapshot: &Snapshot,
        name: Option<&str>,
        context: &Context,
    ) -> Result<Members> {
        todo!()
    }
}
