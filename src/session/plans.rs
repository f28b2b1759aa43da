//! Syntax trees and plans, kept by their text so that a repeated statement is prepared once.

use std::sync::Arc;

use ballroom_grammar::ast::{Query, Statement};
use ballroom_storage::Snapshot;
use foldhash::HashMap;
use parking_lot::RwLock;

use crate::call::Procedures;
use crate::context::Context;
use crate::error::Result;
use crate::query::{self, Prepared};

const MOST_STATEMENTS: usize = 1024;
/// Longer texts hold their data as literals, and seldom come again.
const LONGEST_TEXT: usize = 8 * 1024;
/// A plan is made again once a table has grown or shrunk by this factor.
const GREAT_CHANGE: u64 = 2;

#[derive(Default)]
pub(super) struct PlanCache(RwLock<HashMap<Box<str>, Arc<Parsed>>>);

/// A statement, and its latest plan.
pub(super) struct Parsed {
    pub text: Box<str>,
    pub statement: Statement,
    plan: RwLock<Option<(Basis, Arc<Prepared>)>>,
}

/// What a plan was made for.
struct Basis {
    catalog_version: u64,
    sizes: Vec<u64>,
}

/// The size of each table and edge set. Small ones all count as about the same.
fn sizes(snapshot: &Snapshot) -> impl Iterator<Item = u64> {
    let catalog = snapshot.catalog();
    let nodes = catalog.node_tables().iter().map(|t| snapshot.nodes(t.id).map(|n| n.count()));
    let edges = catalog.edge_sets().map(|(_, set)| snapshot.edges(set.id).map(|e| e.count()));
    nodes.chain(edges).map(|count| 100 + u64::from(count.unwrap_or(0)))
}

impl Basis {
    fn of(snapshot: &Snapshot) -> Self {
        Self { catalog_version: snapshot.catalog_version(), sizes: sizes(snapshot).collect() }
    }

    fn holds_in(&self, snapshot: &Snapshot) -> bool {
        let is_close = |(now, then): (u64, &u64)| now.max(*then) < GREAT_CHANGE * now.min(*then);
        self.catalog_version == snapshot.catalog_version()
            && sizes(snapshot).zip(&self.sizes).all(is_close)
    }
}

impl PlanCache {
    pub fn parse(&self, text: &str) -> Result<Arc<Parsed>> {
        if let Some(parsed) = self.0.read().get(text) {
            return Ok(parsed.clone());
        }
        let statement = ballroom_grammar::parse(text)?;
        let parsed = Arc::new(Parsed { text: text.into(), statement, plan: RwLock::default() });
        if text.len() <= LONGEST_TEXT {
            let mut statements = self.0.write();
            if statements.len() >= MOST_STATEMENTS {
                // Statements that come often are soon back, so no order of use is worth keeping.
                statements.clear();
            }
            statements.insert(text.into(), parsed.clone());
        }
        Ok(parsed)
    }
}

impl Parsed {
    /// A plan for `query`, which is this statement's, that is valid in `snapshot`.
    pub fn plan(
        &self,
        query: &Query,
        snapshot: &Snapshot,
        procedures: &Procedures,
        context: &Context,
    ) -> Result<Arc<Prepared>> {
        if let Some((basis, plan)) = &*self.plan.read()
            && basis.holds_in(snapshot)
            && context.optimizes()
        {
            return Ok(plan.clone());
        }
        let plan = Arc::new(query::prepare(query, snapshot, procedures, context)?);
        if plan.is_cacheable() && context.optimizes() {
            *self.plan.write() = Some((Basis::of(snapshot), plan.clone()));
        }
        Ok(plan)
    }
}
