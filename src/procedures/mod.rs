//! What `CALL` runs. An analysis projects its subgraph into plain arrays, calls an engine, and
//! hands back columns or stores them.

mod analysis;
mod arguments;
mod catalog;
mod clustering;
mod communities;
mod custom;
mod describe;
mod directory;
mod embed;
mod evaluate;
mod evaluate_embedding;
mod evolve;
mod history;
mod links;
mod nearest;
mod plot;
mod projection;
mod storing;
mod succession;
mod walks;

use std::sync::Arc;

use self::analysis::Analysis;
pub use self::custom::CustomProcedure;
pub(crate) use self::directory::Directory;
pub(crate) use self::links::link_score;
pub(crate) use self::storing::revive;
use crate::call::Procedure;
use crate::maintain::Keeper;

/// The procedures that work on a subgraph.
const ANALYSES: [&Analysis; 9] = [
    &embed::EMBED,
    &communities::COMMUNITIES,
    &links::PREDICT_LINKS,
    &links::EVALUATE_LINKS,
    &evolve::EVOLVE,
    &walks::WALKS,
    &evaluate::COMMUNITIES,
    &evaluate_embedding::EVALUATE_EMBEDDING,
    &plot::PLOT,
];

/// Every procedure of a database.
pub(crate) fn built_in(keeper: &Arc<Keeper>) -> Vec<Arc<dyn Procedure>> {
    let analyses = ANALYSES.map(|analysis| match storing::Installed(analysis, keeper.clone()) {
        installed if analysis.name == evolve::EVOLVE.name => Arc::new(evolve::Evolve(installed)),
        installed => Arc::new(installed) as Arc<dyn Procedure>,
    });
    let listings = catalog::LISTINGS.iter().map(|listing| Arc::new(listing) as Arc<dyn Procedure>);
    let pasts = history::PASTS.iter().map(|past| Arc::new(past) as Arc<dyn Procedure>);
    let refresh = Arc::new(storing::Refresh(keeper.clone())) as _;
    analyses
        .into_iter()
        .chain(listings)
        .chain(pasts)
        .chain([Arc::new(describe::Describe) as _, refresh, Arc::new(nearest::Nearest) as _])
        .collect()
}
