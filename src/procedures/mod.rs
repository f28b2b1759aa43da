//! What `CALL` runs. An analysis projects its subgraph into plain arrays, calls an engine, and
//! hands back columns or stores them.

mod analysis;
mod arguments;
mod catalog;
mod communities;
mod embed;
mod evaluate;
mod evaluate_embedding;
mod links;
mod projection;
mod storing;
mod walks;

use std::sync::Arc;

use self::analysis::Analysis;
use crate::call::Procedure;

/// The procedures that work on a subgraph.
const ANALYSES: [&Analysis; 6] = [
    &embed::EMBED,
    &communities::COMMUNITIES,
    &links::PREDICT_LINKS,
    &walks::WALKS,
    &evaluate::COMMUNITIES,
    &evaluate_embedding::EVALUATE_EMBEDDING,
];

/// Every procedure of a database.
pub(crate) fn built_in() -> Vec<Arc<dyn Procedure>> {
    let analyses = ANALYSES.map(|analysis| Arc::new(analysis) as Arc<dyn Procedure>);
    let listings = catalog::LISTINGS.iter().map(|listing| Arc::new(listing) as Arc<dyn Procedure>);
    analyses.into_iter().chain(listings).chain([Arc::new(storing::Refresh) as _]).collect()
}
