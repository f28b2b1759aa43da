//! Chooses the order in which a pattern is matched.
//!
//! From each of the most promising first moves the order grows greedily, by the move that leaves
//! the fewest rows. The order with the least estimated work wins.

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::Snapshot;

use super::estimate::{EdgeEstimate, NodeEstimate, Seek, comparisons};
use super::{Pattern, Slot, Slots};
use crate::error::{Error, ErrorKind, Result};

const FIRST_MOVES_TRIED: usize = 6;
const GOALS_WORTH_ONE_SEARCH: f64 = 64.0;

/// What it costs to reach one node's edges, or to search an index, in rows read.
const ADJACENCY_COST: f64 = 3.0;

/// Each holds the position of a node or an edge in the pattern.
#[derive(Clone, Copy)]
pub enum Move {
    ScanNode(usize),
    ScanEdge(usize),
    /// From a bound edge to its ends.
    Ends(usize),
    Follow {
        edge: usize,
        is_backward: bool,
    },
}

/// A move, with the work that it does and the rows that it gives for each row that it takes.
#[derive(Clone, Copy)]
struct Choice {
    action: Move,
    work: f64,
    rows: f64,
}

#[derive(Clone)]
struct Order {
    moves: Vec<Move>,
    /// The slots that no move has filled yet.
    unknown: Slots,
    edges_left: Vec<usize>,
    rows: f64,
    work: f64,
}

pub struct Search<'a> {
    pub pattern: &'a Pattern,
    /// Otherwise it takes the first move that is possible.
    pub optimizes: bool,
    nodes: Vec<NodeEstimate>,
    edges: Vec<EdgeEstimate>,
    /// The inputs of each comparison between two elements.
    comparisons: Vec<Slots>,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &'a Pattern, snapshot: &Snapshot, optimizes: bool) -> Self {
        let nodes = |samples| {
            let estimate = |node| NodeEstimate::new(node, pattern, snapshot, samples);
            pattern.nodes.iter().map(estimate).collect::<Vec<_>>()
        };
        // Samples cost reads, and matter only where the place to start is in doubt.
        let unsampled = nodes(false);
        let samples = optimizes
            && pattern.nodes.len() > 1
            && !unsampled.iter().flat_map(|node| &node.seeks).any(|seek| seek.is_key);
        let edges = pattern.edges.iter().map(|e| EdgeEstimate::new(e, pattern, snapshot, samples));
        let nodes = if samples { nodes(true) } else { unsampled };
        let (edges, comparisons) = (edges.collect(), comparisons(pattern));
        Self { pattern, optimizes, nodes, edges, comparisons }
    }

    pub fn best_order(&self) -> Result<Vec<Move>> {
        let empty = Order {
            moves: Vec::new(),
            unknown: self.pattern.introduced().into_iter().collect(),
            edges_left: (0..self.edges.len()).collect(),
            rows: 1.0,
            work: 0.0,
        };
        let mut firsts = self.choices(&empty);
        firsts.truncate(if self.optimizes { usize::MAX } else { 1 });
        firsts.sort_by(|a, b| (a.work + a.rows).total_cmp(&(b.work + b.rows)));
        let orders = firsts.into_iter().take(FIRST_MOVES_TRIED).map(|first| {
            let (mut order, mut next) = (empty.clone(), Some(first));
            while let Some(choice) = next {
                self.take(choice, &mut order);
                next = self.next_choice(&order);
            }
            order
        });
        let best = orders.min_by(|a, b| a.work.total_cmp(&b.work)).unwrap_or_else(|| empty.clone());
        match best.edges_left.first() {
            None => Ok(best.moves),
            Some(&edge) => {
                let message = "the filter of this variable-length edge depends on its own result";
                Err(Error::new(ErrorKind::Syntax, message).at(self.pattern.edges[edge].hop.span))
            }
        }
    }

    /// The best move that is no cross product, if there is one.
    fn next_choice(&self, order: &Order) -> Option<Choice> {
        if !self.optimizes {
            return self.choices(order).first().copied();
        }
        let rank = |choice: &Choice| {
            let is_scan = matches!(choice.action, Move::ScanNode(_) | Move::ScanEdge(_));
            (is_scan && choice.work > ADJACENCY_COST, choice.rows + choice.work / 10.0)
        };
        self.choices(order).into_iter().min_by(|a, b| {
            let (a, b) = (rank(a), rank(b));
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        })
    }

    fn choices(&self, order: &Order) -> Vec<Choice> {
        let nodes = (0..self.nodes.len()).filter(|&node| !self.is_known(node, &order.unknown));
        let scans = nodes.map(|node| self.node_choice(node, &order.unknown));
        let edges = order.edges_left.iter().filter_map(|&edge| self.edge_choice(edge, order));
        let compared = |choice: Choice| {
            let filled = self.filled_by(choice.action);
            let is_settled = |inputs: &&Slots| {
                let mut open = inputs.intersection(&order.unknown).peekable();
                open.peek().is_some() && open.all(|slot| filled.contains(slot))
            };
            let halvings = self.comparisons.iter().filter(is_settled).count();
            Choice { rows: choice.rows / 2f64.powi(halvings as i32), ..choice }
        };
        edges.chain(scans).map(compared).collect()
    }

    /// The slots that are known after a move, perhaps with repeats.
    fn filled_by(&self, action: Move) -> [Slot; 3] {
        let node = |position: usize| self.pattern.nodes[position].slot;
        match action {
            Move::ScanNode(position) => [node(position); 3],
            Move::ScanEdge(edge) | Move::Ends(edge) | Move::Follow { edge, .. } => {
                let edge = &self.pattern.edges[edge];
                [edge.hop.edge, node(edge.left), node(edge.right)]
            }
        }
    }

    fn is_known(&self, node: usize, unknown: &Slots) -> bool {
        !unknown.contains(&self.pattern.nodes[node].slot)
    }

    pub fn seek(&self, node: usize, unknown: &Slots) -> Option<&Seek> {
        self.nodes[node].seeks.iter().find(|s| self.optimizes && s.inputs.is_disjoint(unknown))
    }

    /// The share of a node's candidates that are left once it is known.
    fn share(&self, node: usize, unknown: &Slots) -> f64 {
        let estimate = &self.nodes[node];
        match self.seek(node, unknown) {
            Some(seek) if seek.is_key && seek.condition.op == BinaryOp::In => 3.0 / estimate.count,
            Some(seek) if seek.is_key => 1.0 / estimate.count,
            Some(seek) => estimate.labelled * estimate.selectivity.min(seek.share),
            None => estimate.labelled * estimate.selectivity,
        }
    }

    fn node_choice(&self, node: usize, unknown: &Slots) -> Choice {
        let estimate = &self.nodes[node];
        let work = match self.seek(node, unknown) {
            Some(seek) if seek.is_key => 1.0,
            Some(seek) if seek.is_indexed => ADJACENCY_COST + estimate.count * seek.share,
            // A column that is often searched hashes itself.
            Some(seek) => 2.0 * ADJACENCY_COST + estimate.count * (2.0 * seek.share).min(1.0),
            _ => estimate.count * estimate.labelled.min(estimate.scanned),
        };
        Choice {
            action: Move::ScanNode(node),
            work,
            rows: estimate.count * self.share(node, unknown),
        }
    }

    fn edge_choice(&self, position: usize, order: &Order) -> Option<Choice> {
        let (edge, estimate) = (&self.pattern.edges[position], &self.edges[position]);
        if edge.is_bound {
            return Some(Choice { action: Move::Ends(position), work: 1.0, rows: 1.0 });
        }
        let unknown = &order.unknown;
        let known = (self.is_known(edge.left, unknown), self.is_known(edge.right, unknown));
        if let Some(repeat) = &edge.repeat {
            let is_ready = repeat.filters.iter().all(|filter| filter.inputs().is_disjoint(unknown));
            match (repeat.shortest, known) {
                _ if !is_ready => return None,
                (Some(_), (true, true)) | (None, (true, _) | (_, true)) => {}
                (Some(_), (true, false)) if self.are_many(edge.right, unknown) => {}
                (Some(_), (false, true)) if self.are_many(edge.left, unknown) => {}
                _ => return None,
            }
        }
        if known == (false, false) {
            let ends = self.share(edge.left, unknown) * self.share(edge.right, unknown);
            let rows = estimate.count * estimate.selectivity * ends;
            // Later hops gain from having the edges of each node together, as following gives them.
            let haste = if self.edges.len() == 1 { 2.0 } else { 1.0 };
            let work = estimate.count * (estimate.scanned + estimate.selectivity) / haste;
            return self.optimizes.then_some(Choice {
                action: Move::ScanEdge(position),
                work,
                rows,
            });
        }
        // A cycle closes from the node found first, whose edges serve many rows in a run.
        let is_backward = match known {
            (true, true) => self.age(edge.right, order) < self.age(edge.left, order),
            (left, _) => !left,
        };
        let (from, to) =
            if is_backward { (edge.right, edge.left) } else { (edge.left, edge.right) };
        let fan_out = estimate.fan_out(edge, self.nodes[from].count);
        let share = match known {
            (true, true) => 1.0 / self.nodes[to].count,
            _ => self.share(to, unknown),
        };
        Some(Choice {
            action: Move::Follow { edge: position, is_backward },
            work: ADJACENCY_COST + fan_out,
            rows: fan_out * estimate.selectivity * share,
        })
    }

    /// Whether one search for all of a node's candidates beats a search for each.
    fn are_many(&self, node: usize, unknown: &Slots) -> bool {
        let estimate = &self.nodes[node];
        self.optimizes
            && estimate.seeks.is_empty()
            && estimate.count * self.share(node, unknown) >= GOALS_WORTH_ONE_SEARCH
    }

    /// The position of the move that found a node; `None` for one that an earlier clause bound.
    fn age(&self, node: usize, order: &Order) -> Option<usize> {
        let touches = |action: &Move| match *action {
            Move::ScanNode(scanned) => scanned == node,
            Move::ScanEdge(edge) | Move::Ends(edge) | Move::Follow { edge, .. } => {
                [self.pattern.edges[edge].left, self.pattern.edges[edge].right].contains(&node)
            }
        };
        order.moves.iter().position(touches).filter(|_| !self.pattern.nodes[node].is_bound)
    }

    fn take(&self, choice: Choice, order: &mut Order) {
        order.work += order.rows * (choice.work + choice.rows);
        order.rows *= choice.rows;
        order.moves.push(choice.action);
        for slot in self.filled_by(choice.action) {
            order.unknown.remove(&slot);
        }
        if let Move::ScanEdge(edge) | Move::Ends(edge) | Move::Follow { edge, .. } = choice.action {
            order.edges_left.retain(|left| *left != edge);
        }
    }
}
