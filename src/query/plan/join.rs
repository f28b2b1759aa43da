//! Turns a pattern into steps, and puts each predicate as early as it can go.

use ballroom_grammar::Span;
use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::Snapshot;

use super::order::{Move, Search};
use super::{
    Condition, EdgeScan, End, Ends, Expand, Expr, Meeting, Narrowing, NodeScan, Op, Pattern,
    PatternNode, Slot, SlotNames, Slots, StepKind, Walk, sieve,
};
use crate::error::Result;

/// The steps that extend each row by every match of `pattern`. Unless it `optimizes`, they scan,
/// follow the edges as written, and only then filter.
pub fn join(
    mut pattern: Pattern,
    snapshot: &Snapshot,
    slots: &mut SlotNames,
    optimizes: bool,
) -> Result<Vec<StepKind>> {
    if optimizes {
        pattern.drop_needless_tests(snapshot.catalog());
    }
    let search = Search::new(&pattern, snapshot, optimizes);
    let mut writer = Writer {
        search: &search,
        snapshot,
        slots,
        unknown: pattern.introduced().into_iter().collect(),
        found: Vec::new(),
        predicates: pattern.predicates.iter().map(|p| Some((p.clone(), p.inputs()))).collect(),
        steps: Vec::new(),
    };
    writer.write(&search.best_order()?);
    sieve::install(&mut writer.steps);
    Ok(writer.steps)
}

struct Writer<'a> {
    search: &'a Search<'a>,
    snapshot: &'a Snapshot,
    slots: &'a mut SlotNames,
    unknown: Slots,
    /// The nodes that steps have found, in order.
    found: Vec<Slot>,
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
        for position in (0..self.predicates.len()).filter(|_| self.search.optimizes) {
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
            self.found.push(node.slot);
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
            _ if !self.search.optimizes => {}
            _ => {
                scan.label = labels.pop();
                scan.narrowing = self.narrowing(node.slot, seek.is_none());
            }
        }
        self.steps.push(StepKind::ScanNodes(scan));
        self.unknown.remove(&node.slot);
        self.found.push(node.slot);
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
        let (to_end, takes_shortcuts) = (to.end(self.snapshot.catalog()), self.search.optimizes);
        let expand = Expand {
            from,
            hop,
            to: to_end,
            is_closing,
            meeting: None,
            sieve: None,
            takes_shortcuts,
        };
        match edge.repeat.clone() {
            Some(repeat) => {
                let walk = Walk { expand, repeat, is_backward, gives_ends_once: false };
                self.steps.push(StepKind::Walk(walk));
            }
            None if is_closing && takes_shortcuts && self.intersect(&expand) => {}
            None => self.steps.push(StepKind::Expand(expand)),
        }
        self.unknown.remove(&edge.hop.edge);
        self.found(to);
    }

    /// Has the last hop close a cycle as it goes, if it has just found one end of `closing`.
    fn intersect(&mut self, closing: &Expand) -> bool {
        let last = self.steps.iter_mut().rfind(|step| !matches!(step, StepKind::Filter(_)));
        let Some(StepKind::Expand(last @ Expand { is_closing: false, meeting: None, .. })) = last
        else {
            return false;
        };
        let mut meeting = match [closing.from, closing.to.slot].map(|end| end == last.to.slot) {
            [false, true] => Meeting { from: closing.from, hop: closing.hop.clone() },
            [true, false] => Meeting { from: closing.to.slot, hop: closing.hop.reversed() },
            _ => return false,
        };
        let age = |node: Slot| self.found.iter().position(|found| *found == node);
        if age(last.from) < age(meeting.from) {
            std::mem::swap(&mut last.from, &mut meeting.from);
            std::mem::swap(&mut last.hop, &mut meeting.hop);
        }
        last.meeting = Some(meeting);
        true
    }
}

fn same(first: Slot, second: Slot, span: Span) -> Expr {
    Expr::binary(BinaryOp::Equal, Expr::slot(first, span), Expr::slot(second, span))
}
