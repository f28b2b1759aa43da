//! What keeps an embedding by skip-gram current: its walks, taken again around a change.

use ballroom_engines::features::Features;
use ballroom_engines::skipgram::{self, SkipGram};
use ballroom_engines::walks::Node2Vec;
use ballroom_engines::{Adjacency, Graph, Matrix, Monitor, Result, csadw};

#[derive(Clone)]
pub(super) enum Walked {
    Csadw(csadw::Options),
    Node2vec { p: f32, q: f32, training: skipgram::Options },
}

impl Walked {
    /// A row for each node of `graph`, of which only those of `nodes` are computed.
    pub fn refit(
        &self,
        model: &SkipGram,
        (graph, features): (&Graph, Option<&Features>),
        seen: &[Option<u32>],
        nodes: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let (adjacency, p, q, training) = match self {
            Self::Csadw(it) => {
                (csadw::weigh(graph, features, it, monitor)?, 1.0, 1.0, &it.training)
            }
            Self::Node2vec { p, q, training } => (Adjacency::new(graph), *p, *q, training),
        };
        let some =
            model.refit(&Node2Vec::new(&adjacency, p, q)?, seen, nodes, training, monitor)?;
        let mut all = Matrix::zeros(graph.node_count(), some.columns);
        for (row, &node) in nodes.iter().enumerate() {
            all.row_mut(node as usize).copy_from_slice(some.row(row));
        }
        Ok(all)
    }
}
