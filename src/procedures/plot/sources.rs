//! What a map is coloured and placed by, where the call leaves that open.

use std::sync::Arc;

use ballroom_storage::ColumnType;

use crate::error::{Error, Result};
use crate::options::Options;
use crate::procedures::describe::Groups;
use crate::procedures::projection::Scope;
use crate::results::{Definition, Summary};

#[derive(Clone)]
pub(super) struct Sources {
    /// `None` for communities that are found on the spot.
    pub color: Option<Arc<str>>,
    /// `None` for a layout of the graph.
    pub embedding: Option<Arc<str>>,
    pub weight: Option<Arc<str>>,
}

impl Sources {
    pub fn read(options: &mut Options) -> Result<Self> {
        let (color, embedding) = (options.string("color")?, options.string("embedding")?);
        Ok(Self { color, embedding, weight: options.string("weight")? })
    }

    /// Takes what is missing, and the subgraph too, from the stored results that are drawn.
    pub fn complete<'a>(&self, scope: &Scope<'a>) -> Result<(Scope<'a>, Self)> {
        let (mut scope, mut all) = (scope.clone(), self.clone());
        let catalog = scope.snapshot.catalog();
        if let Some((name, span)) = &scope.subgraph
            && catalog.subgraph(name).is_none()
            && let Some(result) = catalog.result(name)
        {
            let option = if result.value_type == ColumnType::Int { "color" } else { "embedding" };
            let hint = format!("it is a result: write plot({{{option}: '{name}'}})");
            return Err(Error::unknown("subgraph", name, [""; 0]).at(*span).with_hint(hint));
        }
        if all.color.is_none() {
            all.color = self.latest_communities(&scope)?;
        }
        if let Some(name) = &all.color {
            let result = Groups::definition(scope.snapshot, name);
            if let Some(result) = result.map_err(|error| scope.options.blame("color", error))? {
                scope = scope.or_subgraph_of(&result);
                all.embedding = all.embedding.or_else(|| result.string("embedding"));
                all.weight = all.weight.or_else(|| result.string("weight"));
                return Ok((scope, all));
            }
        }
        if let Some(result) = all.embedding.as_ref().and_then(|name| catalog.result(name)) {
            scope = scope.or_subgraph_of(&Definition::of(result)?);
        }
        Ok((scope, all))
    }

    /// The last communities to be stored, of the subgraph if the call names one. Those of the
    /// embedding that it names come before all others.
    fn latest_communities(&self, scope: &Scope) -> Result<Option<Arc<str>>> {
        let mut candidates = Vec::new();
        for result in scope.snapshot.catalog().results() {
            let definition = Definition::of(result)?;
            let fits = scope
                .subgraph
                .as_ref()
                .is_none_or(|it| definition.subgraph.as_ref() == Some(&it.0));
            if fits && result.value_type == ColumnType::Int {
                let is_of_embedding =
                    self.embedding.is_some() && definition.string("embedding") == self.embedding;
                let commit = Summary::of(scope.snapshot, &result.name)?.commit;
                candidates.push((is_of_embedding, commit, result.name.clone()));
            }
        }
        let latest = candidates.into_iter().max().map(|(.., name)| name);
        if let Some(name) = &latest {
            scope
                .context
                .notice(format!("the colours are those of `{name}`; `color` chooses others"));
        }
        Ok(latest)
    }
}
