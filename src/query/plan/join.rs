//! Chooses the order in which a pattern is matched, and puts each predicate as early as it can go.
//!
//! From each of the most promising first moves the order grows greedily, by the move that leaves
//! the fewest rows. The order with the least estimated work wins.

use ballroom_grammar::Span;
use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::Snapshot;

use super::estimate::{EdgeEstimate, NodeEstimate, Seek};
use super::{
    Condition, EdgeScan, End, Ends, Expand, Expr, Narrowing, NodeScan, Op, Pattern, PatternNode,
    Slot, SlotNames, Slots, StepKind, Walk,
};
use crate::error::{Error, ErrorKind, Result};

const FIRST_MOVES_TRIED: usize = 6;

/// What it costs to reach one node's edges, in rows read.
const ADJACENCY_COST: f64 = 3.0;

/// The steps that extend each row by every match of `pattern`.
pub fn join(pattern: Pattern, snapshot: &Snapshot, slots: &mut SlotNames) -> Result<Vec<StepKind>> {
    let nodes = pattern.nodes.iter().map(|node| NodeEstimate::new(node, &pattern, snapshot));
    let edges = pattern.edges.iter().map(|edge| EdgeEstimate::new(edge, &pattern, snapshot));
    let search = Search { pattern: &pattern, nodes: nodes.collect(), edges: edges.collect() };
    let mut writer = Writer {
        search: &search,
        snapshot,
        slots,
        unknown: pattern.introduced().into_iter().collect(),
        predicates: pattern.predicates.iter().map(|p| Some((p.clone(), p.inputs()))).collect(),
        steps: Vec::new(),
    };
    writer.write(&search.best_order()?);
    Ok(writer.steps)
}

/// Each holds the position of a node or an edge in the pattern.
#[derive(Clone, Copy)]
enum Move {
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

struct Search<'a> {
    pattern: &'a Pattern,
    nodes: Vec<NodeEstimate>,
    edges: Vec<EdgeEstimate>,
}

impl Search<'_> {
    fn best_order(&self) -> Result<Vec<Move>> {
        let empty = Order {
            moves: Vec::new(),
            unknown: self.pattern.introduced().into_iter().collect(),
            edges_left: (0..self.edges.len()).collect(),
            rows: 1.0,
            work: 0.0,
        };
        let mut firsts = self.choices(&empty);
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
        edges.chain(scans).collect()
    }

    fn is_known(&self, node: usize, unknown: &Slots) -> bool {
        !unknown.contains(&self.pattern.nodes[node].slot)
    }

    fn seek(&self, node: usize, unknown: &Slots) -> Option<&Seek> {
        self.nodes[node].seeks.iter().find(|seek| seek.inputs.is_disjoint(unknown))
    }

    /// The share of a node's candidates that are left once it is known.
    fn share(&self, node: usize, unknown: &Slots) -> f64 {
        let estimate = &self.nodes[node];
        match self.seek(node, unknown) {
            Some(seek) if seek.is_key && seek.condition.op == BinaryOp::In => 3.0 / estimate.count,
            Some(seek) if seek.is_key => 1.0 / estimate.count,
            Some(_) => estimate.labelled * estimate.selectivity.min(0.02),
            None => estimate.labelled * estimate.selectivity,
        }
    }

    fn node_choice(&self, node: usize, unknown: &Slots) -> Choice {
        let estimate = &self.nodes[node];
        let is_keyed = self.seek(node, unknown).is_some_and(|seek| seek.is_key);
        let work = if is_keyed { 1.0 } else { estimate.count * estimate.labelled };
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
                _ => return None,
            }
        }
        if known == (false, false) {
            let ends = self.share(edge.left, unknown) * self.share(edge.right, unknown);
            let rows = estimate.count * estimate.selectivity * ends;
            let work = estimate.count * (estimate.scanned + estimate.selectivity) / 2.0;
            return Some(Choice { action: Move::ScanEdge(position), work, rows });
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
        match choice.action {
            Move::ScanNode(node) => _ = order.unknown.remove(&self.pattern.nodes[node].slot),
            Move::ScanEdge(position)
            | Move::Ends(position)
            | Move::Follow { edge: position, .. } => {
                let edge = &self.pattern.edges[position];
                order.edges_left.retain(|left| *left != position);
                order.unknown.remove(&edge.hop.edge);
                order.unknown.remove(&self.pattern.nodes[edge.left].slot);
                order.unknown.remove(&self.pattern.nodes[edge.right].slot);
            }
        }
    }
}

/// Turns moves into steps.
struct Writer<'a> {
    search: &'a Search<'a>,
    snapshot: &'a Snapshot,
    slots: &'a mut SlotNames,
    unknown: Slots,
    /// Each predicate with its inputs, until a step takes it over.
    predicates: Vec<Option<(Expr, Slots)>>,
    steps: Vec<StepKind>,
}

impl Writer<'_> {
    fn write(&mut self, moves: &[Move]) {
        let pattern = self.search.pattern;
        for (position, node) in pattern.nodes.iter().enumerate().filter(|(_, node)| node.is_bound) {
            // Following an edge drops a null; a node with no edges needs a filter for that.
            let has_edges = pattern.edges.iter().any(|e| e.left == position || e.right == position);
            if !has_edges || !node.labels.is_empty() {
                self.filter(
                    Expr::slot(node.slot, node.span).wrap(Op::HasLabels(node.labels.clone())),
                );
            }
        }
        self.place_predicates();
        for action in moves {
            match *action {
                Move::ScanNode(node) => self.scan_node(node),
                Move::ScanEdge(edge) => self.scan_edge(edge),
                Move::Ends(edge) => self.ends(edge),
                Move::Follow { edge, is_backward } => self.follow(edge, is_backward),
            }
            self.place_predicates();
        }
        for (predicate, _) in std::mem::take(&mut self.predicates).into_iter().flatten() {
            self.filter(predicate);
        }
    }

    fn filter(&mut self, predicate: Expr) {
        match self.steps.last_mut() {
            Some(StepKind::Filter(predicates)) => predicates.push(predicate),
            _ => self.steps.push(StepKind::Filter(vec![predicate])),
        }
    }

    /// Writes every predicate and path whose inputs are known. Random ones wait for whole matches.
    fn place_predicates(&mut self) {
        for position in 0..self.predicates.len() {
            let ready = self.predicates[position].take_if(|(predicate, inputs)| {
                inputs.is_disjoint(&self.unknown) && predicate.is_deterministic()
            });
            if let Some((predicate, _)) = ready {
                self.filter(predicate);
            }
        }
        let paths: Vec<_> = (self.search.pattern.paths.iter())
            .filter(|(slot, path)| {
                path.inputs().is_disjoint(&self.unknown) && self.unknown.remove(slot)
            })
            .cloned()
            .collect();
        if !paths.is_empty() {
            self.steps.push(StepKind::Project(paths));
            self.place_predicates();
        }
    }

    fn require_labels(&mut self, node: &PatternNode, labels: Vec<std::sync::Arc<str>>) {
        if !labels.is_empty() {
            self.filter(Expr::slot(node.slot, node.span).wrap(Op::HasLabels(labels)));
        }
    }

    /// Marks a node as found in its table, and checks its other labels.
    fn found(&mut self, node: &PatternNode) {
        if self.unknown.remove(&node.slot) {
            self.require_labels(node, node.other_labels(self.snapshot.catalog()));
        }
    }

    fn scan_node(&mut self, position: usize) {
        let node = &self.search.pattern.nodes[position];
        let end = node.end(self.snapshot.catalog());
        let mut labels = node.other_labels(self.snapshot.catalog());
        let seek = self.search.seek(position, &self.unknown);
        let mut scan = NodeScan {
            node: end,
            label: None,
            seek: seek.map(|seek| seek.condition.clone()),
            narrowing: Narrowing::default(),
        };
        match seek {
            Some(seek) if seek.is_key && end.table.is_some() => {
                self.predicates[seek.predicate] = None;
            }
            _ => {
                scan.label = labels.pop();
                scan.narrowing = self.narrowing(node.slot, seek.is_none());
            }
        }
        self.steps.push(StepKind::ScanNodes(scan));
        self.unknown.remove(&node.slot);
        self.require_labels(node, labels);
    }

    fn narrowing(&mut self, element: Slot, takes_window: bool) -> Narrowing {
        // A table outside the subgraph may count time in another unit, which is then no error.
        let is_in_subgraph = |(predicate, inputs): &(Expr, Slots)| {
            matches!(predicate.op, Op::InSubgraph(_)) && inputs.contains(&element)
        };
        let takes_window = takes_window && !self.predicates.iter().flatten().any(is_in_subgraph);
        let mut narrowing = Narrowing::default();
        for entry in &mut self.predicates {
            let Some((predicate, inputs)) = entry else { continue };
            if inputs.iter().any(|slot| *slot != element && self.unknown.contains(slot)) {
                continue;
            }
            if predicate.op == Op::Visible && predicate.args[0].as_slot() == Some(element) {
                if takes_window {
                    narrowing.window = predicate.args[1..].to_vec();
                    *entry = None;
                }
            } else {
                let condition = Condition::of(predicate, element);
                narrowing.hints.extend(condition.filter(|hint| hint.op != BinaryOp::In));
            }
        }
        narrowing
    }

    fn scan_edge(&mut self, position: usize) {
        let pattern = self.search.pattern;
        let edge = &pattern.edges[position];
        let table = |node: usize| pattern.nodes[node].end(self.snapshot.catalog()).table;
        let (left, right) = (table(edge.left), table(edge.right));
        let narrowing = self.narrowing(edge.hop.edge, true);
        let scan = EdgeScan { hop: edge.hop.clone(), left, right, narrowing };
        self.steps.push(StepKind::ScanEdges(scan));
        self.unknown.remove(&edge.hop.edge);
        self.place_predicates();
        self.ends(position);
    }

    fn ends(&mut self, position: usize) {
        let pattern = self.search.pattern;
        let edge = &pattern.edges[position];
        let nodes = [&pattern.nodes[edge.left], &pattern.nodes[edge.right]];
        let left = self.fresh_end(nodes[0], false);
        let right = self.fresh_end(nodes[1], edge.left == edge.right);
        self.steps.push(StepKind::Ends(Ends { hop: edge.hop.clone(), left, right }));
        for (node, end) in nodes.into_iter().zip([left, right]) {
            self.found(node);
            if end.slot != node.slot {
                self.filter(same(end.slot, node.slot, node.span));
            }
        }
    }

    /// Where to put an edge's end: in a slot of its own, to be compared, if the node is known.
    fn fresh_end(&mut self, node: &PatternNode, is_taken: bool) -> End {
        let end = node.end(self.snapshot.catalog());
        if self.unknown.contains(&node.slot) && !is_taken {
            end
        } else {
            End { slot: self.slots.add(None), ..end }
        }
    }

    fn follow(&mut self, position: usize, is_backward: bool) {
        let pattern = self.search.pattern;
        let edge = &pattern.edges[position];
        let (from, hop, to) = match is_backward {
            false => (edge.left, edge.hop.clone(), edge.right),
            true => (edge.right, edge.hop.reversed(), edge.left),
        };
        let (from, to) = (pattern.nodes[from].slot, &pattern.nodes[to]);
        let is_closing = !self.unknown.contains(&to.slot);
        let expand = Expand { from, hop, to: to.end(self.snapshot.catalog()), is_closing };
        self.steps.push(match edge.repeat.clone() {
            Some(repeat) => StepKind::Walk(Walk { expand, repeat, is_backward }),
            None => StepKind::Expand(expand),
        });
        self.unknown.remove(&edge.hop.edge);
        self.found(to);
    }
}

fn same(first: Slot, second: Slot, span: Span) -> Expr {
    Expr::binary(BinaryOp::Equal, Expr::slot(first, span), Expr::slot(second, span))
}
