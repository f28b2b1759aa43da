//! An edge set: records with their ends, and adjacency in both directions.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use imbl::{OrdSet, Vector};
use smallvec::SmallVec;

use super::csr::{EdgeRun, Entry};
use super::row_set::RowSet;
use super::sieve::Sieve;
use super::state::Visitor;
use super::{ColumnRun, Direction, Owner, Part, Records, join};
use crate::catalog::EdgeSet;
use crate::error::{Error, Result};
use crate::format::{Run, Stack};
use crate::ids::ColumnId;
use crate::value::Value;

/// The edges of one set. It dereferences to its [`Records`], whose schema names the edge type.
#[derive(Clone)]
pub struct Edges {
    set: EdgeSet,
    pub(super) records: Records,
    /// Their rows ascend and never overlap. They may hold deleted edges.
    runs: Stack<EdgeRun>,
    /// In each direction, the nodes at which a run may list a deleted edge.
    stale_lists: [RowSet; 2],
    recent: Recent,
}

/// The edges that no run has yet: the last rows of the set.
#[derive(Clone, Default)]
struct Recent {
    ends: Vector<(u32, u32)>,
    /// The live ones, in each direction.
    lists: [OrdSet<Entry>; 2],
    nodes: [Sieve; 2],
}

impl Recent {
    #[inline]
    fn each_at(&self, node: u32, way: Direction, visit: impl FnMut(&Entry)) {
        if self.nodes[way as usize].may_contain(node) {
            let entries = Entry::new(node, 0, 0)..=Entry::new(node, u32::MAX, u32::MAX);
            self.lists[way as usize].range(entries).for_each(visit);
        }
    }
}

/// An edge's entry in each direction.
fn entries(source: u32, target: u32, row: u32) -> [Entry; 2] {
    [Entry::new(source, target, row), Entry::new(target, source, row)]
}

impl Deref for Edges {
    type Target = Records;

    fn deref(&self) -> &Records {
        &self.records
    }
}

impl Edges {
    /// The set's id and end tables.
    pub fn set(&self) -> EdgeSet {
        self.set
    }

    /// How many edges no run has yet. They are far slower to find than the others.
    pub fn recent_count(&self) -> u32 {
        self.recent.ends.len() as u32
    }

    fn first_recent(&self) -> u32 {
        self.bound - self.recent.ends.len() as u32
    }

    fn may_list_deleted(&self, node: u32, way: Direction) -> bool {
        self.stale_lists[way as usize].contains(node)
    }

    /// The number of live edges at a node.
    pub fn degree(&self, node: u32, direction: Direction) -> Result<u32> {
        self.degree_using(node, direction, &mut Vec::new())
    }

    fn degree_using(&self, node: u32, way: Direction, scratch: &mut Vec<u32>) -> Result<u32> {
        let mut degree = 0;
        self.recent.each_at(node, way, |_| degree += 1);
        for Run { piece, layout } in self.runs.iter() {
            let entries = layout.entries(piece, node, way)?;
            degree += entries.len();
            if !entries.is_empty() && self.may_list_deleted(node, way) {
                layout.read_rows(piece, &[entries], way, scratch)?;
                degree -= scratch.drain(..).filter(|&row| self.deleted.contains(row)).count();
            }
        }
        Ok(degree as u32)
    }

    /// Appends the far end of each live edge at a node to `nodes`, in ascending order.
    pub fn neighbours(&self, node: u32, direction: Direction, nodes: &mut Vec<u32>) -> Result<()> {
        if self.may_list_deleted(node, direction) {
            return self.incident(node, direction, nodes, &mut Vec::new());
        }
        let start = nodes.len();
        if self.read_lists(node, direction, nodes, None)? > 1 {
            nodes[start..].sort();
        }
        Ok(())
    }

    /// [`Self::neighbours`], and the row of each edge to `edges`. Parallel edges come by row.
    pub fn incident(
        &self,
        node: u32,
        direction: Direction,
        nodes: &mut Vec<u32>,
        edges: &mut Vec<u32>,
    ) -> Result<()> {
        let (first_node, first_edge) = (nodes.len(), edges.len());
        let lists = self.read_lists(node, direction, nodes, Some(edges))?;
        let (far, rows) = (&mut nodes[first_node..], &mut edges[first_edge..]);
        let mut kept = rows.len();
        if self.may_list_deleted(node, direction) {
            kept = 0;
            for at in 0..rows.len() {
                (far[kept], rows[kept]) = (far[at], rows[at]);
                kept += usize::from(!self.deleted.contains(rows[at]));
            }
        }
        // Rows ascend from one list to the next, so only the neighbours can be out of order.
        if lists > 1 && !far[..kept].is_sorted() {
            let entries = far[..kept].iter().copied().zip(rows.iter().copied());
            let mut entries: SmallVec<[_; 32]> = entries.collect();
            entries.sort();
            for (at, entry) in entries.into_iter().enumerate() {
                (far[at], rows[at]) = entry;
            }
        }
        nodes.truncate(first_node + kept);
        edges.truncate(first_edge + kept);
        Ok(())
    }

    /// Readies the sets that are asked about each of so many nodes, and about their edges.
    fn expect_nodes(&self, nodes: usize, way: Direction) {
        if !self.stale_lists[way as usize].is_empty() {
            self.stale_lists[way as usize].expect_tests(nodes);
            self.deleted.expect_tests(nodes);
        }
    }

    /// Appends the [`Self::degree`] of each node.
    pub fn degrees(&self, from: &[u32], direction: Direction, counts: &mut Vec<u32>) -> Result<()> {
        const WORTH_REMEMBERING: u32 = 64;
        counts.reserve(from.len());
        // A list that has changed is counted edge by edge, and a hub may come in every row.
        let (mut hubs, mut scratch) = (BTreeMap::new(), Vec::new());
        self.expect_nodes(from.len(), direction);
        for &node in from {
            counts.push(match self.plain_list(node, direction)? {
                Some(entries) => entries.len() as u32,
                None if let Some(&degree) = hubs.get(&node) => degree,
                None => {
                    let degree = self.degree_using(node, direction, &mut scratch)?;
                    hubs.extend((degree >= WORTH_REMEMBERING).then_some((node, degree)));
                    degree
                }
            });
        }
        Ok(())
    }

    /// Appends the live edges from a node to one neighbour, by row. It searches the node's list,
    /// and does not read it.
    pub fn between(&self, node: u32, way: Direction, far: u32, edges: &mut Vec<u32>) -> Result<()> {
        let first = edges.len();
        for Run { piece, layout } in self.runs.iter() {
            let entries = layout.entries_to(piece, layout.entries(piece, node, way)?, way, far)?;
            if !entries.is_empty() {
                layout.read_rows(piece, &[entries], way, edges)?;
            }
        }
        edges.extract_if(first.., |row| self.deleted.contains(*row)).for_each(drop);
        if self.recent.nodes[way as usize].may_contain(node) {
            let entries = Entry::new(node, far, 0)..=Entry::new(node, far, u32::MAX);
            edges.extend(self.recent.lists[way as usize].range(entries).map(Entry::edge));
        }
        Ok(())
    }

    /// About how long a node's list is, at a cost that does not grow with it.
    pub fn sealed_degree(&self, node: u32, way: Direction) -> Result<usize> {
        self.runs.iter().map(|run| Ok(run.layout.entries(&run.piece, node, way)?.len())).sum()
    }

    /// [`Self::neighbours`] or [`Self::incident`] for each of many nodes in turn, with the length
    /// of each list appended to `counts`. It overlaps their waits for memory.
    pub fn expand(
        &self,
        from: &[u32],
        direction: Direction,
        counts: &mut Vec<u32>,
        nodes: &mut Vec<u32>,
        mut edges: Option<&mut Vec<u32>>,
    ) -> Result<()> {
        counts.reserve(from.len());
        self.expect_nodes(from.len(), direction);
        let (mut from, mut plain) = (from.iter(), Vec::with_capacity(from.len()));
        let mut scratch = Vec::new();
        loop {
            let mut mixed = None;
            for &node in &mut from {
                let Some(entries) = self.plain_list(node, direction)? else {
                    mixed = Some(node);
                    break;
                };
                counts.push(entries.len() as u32);
                plain.push(entries);
            }
            if let Some(Run { piece, layout }) = self.runs.first().filter(|_| !plain.is_empty()) {
                layout.read_neighbours(piece, &plain, direction, nodes)?;
                if let Some(edges) = &mut edges {
                    layout.read_rows(piece, &plain, direction, edges)?;
                }
            }
            plain.clear();
            let (Some(node), before) = (mixed, nodes.len()) else { return Ok(()) };
            match &mut edges {
                Some(edges) => self.incident(node, direction, nodes, edges)?,
                None if self.may_list_deleted(node, direction) => {
                    scratch.clear();
                    self.incident(node, direction, nodes, &mut scratch)?;
                }
                None => self.neighbours(node, direction, nodes)?,
            }
            counts.push((nodes.len() - before) as u32);
        }
    }

    /// A node's entries in the first run, if those are exactly its live edges.
    #[inline(always)]
    fn plain_list(&self, node: u32, way: Direction) -> Result<Option<Range<usize>>> {
        let Some((first, later)) = self.runs.split_first() else { return Ok(None) };
        if self.may_list_deleted(node, way) || self.recent.nodes[way as usize].may_contain(node) {
            return Ok(None);
        }
        for Run { piece, layout } in later {
            if !layout.entries(piece, node, way)?.is_empty() {
                return Ok(None);
            }
        }
        first.layout.entries(&first.piece, node, way).map(Some)
    }

    /// Appends the edges that [`Self::incident`] lists at these places, all below the degree. A long
    /// list is searched and not read, unless an edge has been deleted from it lately.
    pub fn incident_at(
        &self,
        node: u32,
        way: Direction,
        places: &[u32],
        edges: &mut Vec<u32>,
    ) -> Result<()> {
        const READ_PER_SEARCH: usize = 256;
        if self.may_list_deleted(node, way)
            || self.degree(node, way)? as usize <= READ_PER_SEARCH * places.len()
        {
            let mut all = Vec::new();
            self.incident(node, way, &mut Vec::new(), &mut all)?;
            edges.extend(places.iter().filter_map(|&place| all.get(place as usize)));
            return Ok(());
        }
        let mut recent = Vec::new();
        self.recent.each_at(node, way, |entry| recent.push(*entry));
        let lists =
            self.runs.iter().map(|run| Ok((run, run.layout.entries(&run.piece, node, way)?)));
        let lists: Vec<_> = lists.collect::<Result<_>>()?;
        let recent_below = |least: u32| recent.partition_point(|entry| entry.neighbour() < least);
        let count_below = |least: u32| {
            lists.iter().try_fold(recent_below(least), |count, (run, list)| {
                Ok::<_, Error>(
                    count + run.layout.seek(&run.piece, list.clone(), way, least)? - list.start,
                )
            })
        };
        'places: for &place in places {
            // The neighbour at this place is the greatest with at most that many entries below it.
            let mut neighbour = 0;
            for bit in (0..u32::BITS).rev().map(|bit| 1 << bit) {
                if count_below(neighbour | bit)? <= place as usize {
                    neighbour |= bit;
                }
            }
            let mut parallel = place as usize - count_below(neighbour)?;
            for (Run { piece, layout }, list) in &lists {
                let Range { start, end } =
                    layout.entries_to(piece, list.clone(), way, neighbour)?;
                if start + parallel < end {
                    let entry = start + parallel..start + parallel + 1;
                    layout.read_rows(piece, std::slice::from_ref(&entry), way, edges)?;
                    continue 'places;
                }
                parallel -= end - start;
            }
            edges.extend(recent.get(recent_below(neighbour) + parallel).map(Entry::edge));
        }
        Ok(())
    }

    /// Appends a node's sorted lists one after another, and gives their number.
    #[inline(always)]
    fn read_lists(
        &self,
        node: u32,
        way: Direction,
        nodes: &mut Vec<u32>,
        mut edges: Option<&mut Vec<u32>>,
    ) -> Result<usize> {
        let mut lists = 0;
        for Run { piece, layout } in self.runs.iter() {
            let entries = layout.entries(piece, node, way)?;
            if entries.is_empty() {
                continue;
            }
            lists += 1;
            let entries = &[entries];
            layout.read_neighbours(piece, entries, way, nodes)?;
            if let Some(edges) = &mut edges {
                layout.read_rows(piece, entries, way, edges)?;
            }
        }
        let sealed = nodes.len();
        self.recent.each_at(node, way, |entry| {
            nodes.push(entry.neighbour());
            if let Some(edges) = &mut edges {
                edges.push(entry.edge());
            }
        });
        Ok(lists + usize::from(nodes.len() > sealed))
    }

    /// Appends the source and target of each live edge in a range: the rows of
    /// [`Records::live_in`].
    pub fn scan_ends(
        &self,
        rows: Range<u32>,
        sources: &mut Vec<u32>,
        targets: &mut Vec<u32>,
    ) -> Result<()> {
        for run @ Run { piece, layout } in self.runs.iter() {
            let positions = layout.rows.positions(piece, rows.clone())?;
            if positions.is_empty() {
                continue;
            }
            let live = self.live_among(run, positions.clone())?;
            for (ends, out) in [(&layout.sources, &mut *sources), (&layout.targets, &mut *targets)]
            {
                let start = out.len();
                ends.scan_rows(piece, std::slice::from_ref(&positions), out)?;
                if let Some(live) = &live {
                    let read = &mut out[start..];
                    live.iter().enumerate().for_each(|(to, &from)| read[to] = read[from as usize]);
                    out.truncate(start + live.len());
                }
            }
        }
        let (first, mut ends) = (self.first_recent(), self.recent.ends.focus());
        for row in
            (rows.start.max(first)..rows.end.min(self.bound)).filter(|&row| self.is_live(row))
        {
            let (source, target) = *ends.index((row - first) as usize);
            sources.push(source);
            targets.push(target);
        }
        Ok(())
    }

    /// Which of some positions of a run have a live edge, counted from the first, unless all do.
    fn live_among(&self, run: &Run<EdgeRun>, positions: Range<usize>) -> Result<Option<Vec<u32>>> {
        if self.deleted.is_empty() {
            return Ok(None);
        }
        self.deleted.expect_tests(positions.len());
        let (mut held, mut live) = (run.layout.rows.rows(&run.piece, positions)?, 0);
        // Each row gives way to the place of a live one, with no branch to mispredict.
        for at in 0..held.len() {
            let is_live = !self.deleted.contains(held[at]);
            held[live] = at as u32;
            live += usize::from(is_live);
        }
        held.truncate(live);
        Ok(Some(held))
    }

    /// Appends the source and target of each of these edges.
    pub fn gather_ends(
        &self,
        rows: &[u32],
        sources: &mut Vec<u32>,
        targets: &mut Vec<u32>,
    ) -> Result<()> {
        let span = 0..rows.iter().max().map_or(0, |last| last.saturating_add(1));
        if let Some(Run { piece, layout }) = self.runs.first()
            && layout.rows.holds_all(&span)
        {
            layout.sources.gather(piece, rows, sources, |end| end as u32)?;
            return layout.targets.gather(piece, rows, targets, |end| end as u32);
        }
        for &row in rows {
            let (source, target) = self.ends(row)?;
            sources.push(source);
            targets.push(target);
        }
        Ok(())
    }

    /// The source and target rows of one edge. Those of a deleted edge last until a checkpoint or
    /// a bulk append.
    pub fn ends(&self, row: u32) -> Result<(u32, u32)> {
        for Run { piece, layout } in self.runs.iter() {
            if let Some(at) = layout.rows.position(piece, row)? {
                let (source, target) =
                    (layout.sources.get(piece, at)?, layout.targets.get(piece, at)?);
                return Ok((source as u32, target as u32));
            }
        }
        let recent = row.checked_sub(self.first_recent());
        let ends = recent.and_then(|index| self.recent.ends.get(index as usize));
        ends.copied().ok_or(Error::Deleted("edge"))
    }
}

impl Edges {
    pub(super) fn new(set: EdgeSet) -> Self {
        let (records, runs, stale_lists, recent) = Default::default();
        Self { set, records, runs, stale_lists, recent }
    }

    pub(super) fn create(&mut self, source: u32, target: u32, values: &[(ColumnId, Value)]) {
        let row = self.records.create(values);
        self.recent.ends.push_back((source, target));
        for (way, entry) in entries(source, target, row).into_iter().enumerate() {
            self.recent.lists[way].insert(entry);
            self.recent.nodes[way].insert(entry.node());
        }
    }

    pub(super) fn delete(&mut self, row: u32) -> Result<()> {
        let (source, target) = self.ends(row)?;
        for (way, entry) in entries(source, target, row).into_iter().enumerate() {
            if self.recent.lists[way].remove(&entry).is_none() {
                self.stale_lists[way].set(entry.node(), true);
            }
        }
        self.records.delete(row)
    }

    /// Adds at least one edge, with values that are in runs already.
    pub(crate) fn append(
        &mut self,
        sources: &[u32],
        targets: &[u32],
        runs: Vec<(ColumnId, Run<ColumnRun>)>,
    ) -> Result<()> {
        self.seal()?;
        let rows: Vec<u32> = (self.bound..).take(sources.len()).collect();
        let build = || EdgeRun::build(&rows, sources, targets);
        let (run, appended) =
            join(rows.len(), build, || self.records.append(rows.len() as u32, runs));
        self.runs.push(run);
        appended
    }

    /// Replaces the runs from `first_run` on with one for the rows from `first_row` on.
    fn rewrite_from(&mut self, first_run: usize, first_row: u32) -> Result<()> {
        let rows = self.live_from(first_row);
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        self.scan_ends(first_row..self.bound, &mut sources, &mut targets)?;
        let run = (!rows.is_empty()).then(|| EdgeRun::build(&rows, &sources, &targets));
        self.runs.replace_from(first_run, run);
        self.recent = Recent::default();
        if first_run == 0 {
            self.stale_lists = Default::default();
        }
        Ok(())
    }

    pub(super) fn seal(&mut self) -> Result<()> {
        if !self.recent.ends.is_empty() {
            self.rewrite_from(self.runs.len(), self.first_recent())?;
        }
        self.records.seal()
    }

    pub(super) fn compact(&mut self) -> Result<()> {
        self.seal()?;
        let everything = self.records.merge()?;
        let due = self.runs.due(everything);
        due.map_or(Ok(()), |first| self.rewrite_from(first, self.runs[first].layout.rows.first))
    }

    pub(super) fn visit(&mut self, visit: Visitor) -> Result<()> {
        self.records.visit(Owner::Edges(self.set.id), visit)?;
        for (way, nodes) in (0..).zip(&mut self.stale_lists) {
            visit(Part::StaleLists(self.set.id, way), nodes)?;
        }
        visit(Part::Adjacency(self.set.id), &mut self.runs)
    }
}
