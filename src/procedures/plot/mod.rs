//! `CALL plot`: a map of the nodes and their communities, as one HTML file.

mod page;
mod places;
mod sources;
mod timeline;

use std::io::Write;
use std::sync::Arc;

use ballroom_engines::modularity;
use ballroom_storage::Value;

use self::page::Page;
use self::places::Places;
use self::sources::Sources;
use super::analysis::{Analysis, Job};
use super::arguments::{feature_names, seed};
use super::describe::{self, Captions, Groups, Wording};
use super::projection::Scope;
use crate::call::Yield;
use crate::error::Result;
use crate::files;
use crate::options::Options;

pub(super) static PLOT: Analysis = Analysis {
    name: "plot",
    purpose: "draws the nodes and their communities as a page for a browser",
    options: &[&[
        "file",
        "color",
        "embedding",
        "caption",
        "features",
        "weight",
        "max_nodes",
        "seed",
    ]],
    columns: &[("file", Yield::String)],
    summary: &[],
    prepare,
};

const USUAL_FILE: &str = "map.html";
const USUAL_MAX_NODES: usize = 50_000;
const MOST_NODES: usize = 1_000_000;

struct Plot {
    file: Arc<str>,
    /// Those that the call names.
    sources: Sources,
    wording: Wording,
    max_nodes: usize,
    seed: u64,
}

fn prepare(options: &mut Options) -> Result<Box<dyn Job>> {
    let (features, caption) = (feature_names(options)?, options.string("caption")?);
    Ok(Box::new(Plot {
        file: options.string("file")?.unwrap_or_else(|| USUAL_FILE.into()),
        sources: Sources::read(options)?,
        wording: Wording { features, caption, top: Wording::USUAL_TOP },
        max_nodes: options.integer("max_nodes", 1..=MOST_NODES)?.unwrap_or(USUAL_MAX_NODES),
        seed: seed(options)?,
    }))
}

impl Job for Plot {
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>> {
        let (scope, sources) = self.sources.complete(scope)?;
        // The file comes first, so that a wrong path costs no layout.
        let written = files::write_file(&self.file, scope.context, |mut file| {
            file.write_all(self.draw(&scope, &sources)?.as_bytes()).map_err(files::failure)
        });
        written.map_err(|error| scope.options.blame("file", error))?;
        let path = scope.context.resolve_path(&*self.file);
        Ok(vec![vec![path.to_string_lossy().as_ref().into()]])
    }
}

impl Plot {
    fn draw(&self, scope: &Scope, sources: &Sources) -> Result<String> {
        let (projection, adjacency) = describe::project(scope, sources.weight.as_deref())?;
        let groups = match &sources.color {
            Some(name) => Groups::named(scope, &projection, name)?,
            None => {
                let options = modularity::Options { seed: self.seed, ..Default::default() };
                Groups::found(
                    &modularity::detect(&adjacency, None, &options, scope.context)?.partition,
                )
            }
        };
        let descriptions = groups.describe(scope, &projection, &adjacency, &self.wording)?;
        let captions = Captions::new(scope, &projection, self.wording.caption.as_deref())?;
        let places = match &sources.embedding {
            Some(name) => Places::of_vectors(scope, &projection, name, self.max_nodes, self.seed),
            None => Places::of_graph(scope, &adjacency, &groups, self.max_nodes, self.seed),
        }?;
        places.notes.iter().for_each(|note| scope.context.notice(note));
        let page = Page {
            subgraph: scope.subgraph.as_ref().map(|(name, _)| &**name),
            timeline: timeline::of(scope, &groups)?,
            sources,
            projection: &projection,
            adjacency: &adjacency,
            groups: &groups,
            descriptions: &descriptions,
            captions: &captions,
            places: &places,
        };
        page.to_html()
    }
}
