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

#[derive(Default)]
pub(super) struct PlanCache(RwLock<HashMap<Box<str>, Arc<Parsed>>>);

/// A statement, and its latest plan with the version of the catalog that it was made for.
pub(super) struct Parsed {
    pub statement: Statement,
    plan: RwLock<Option<(u64, Arc<Prepared>)>>,
}

impl PlanCache {
    pub fn parse(&self, text: &str) -> Result<Arc<Parsed>> {
        if let Some(parsed) = self.0.read().get(text) {
            return Ok(parsed.clone());
        }
        let statement = ballroom_grammar::parse(text)?;
        let parsed = Arc::new(Parsed { statement, plan: RwLock::default() });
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
        let version = snapshot.catalog_version();
        if let Some((planned_for, plan)) = &*self.plan.read()
            && *planned_for == version
        {
            return Ok(plan.clone());
        }
        let plan = Arc::new(query::prepare(query, snapshot, procedures, context)?);
        if plan.is_cacheable() {
            *self.plan.write() = Some((version, plan.clone()));
        }
        Ok(plan)
    }
}
