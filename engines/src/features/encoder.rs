//! The fitted map from properties to columns.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::numeric::Scaling;
use super::terms::Vocabulary;
use super::{Cell, Column, Features, Kind};
use crate::{Error, Graph, Result, SparseMatrix, archive};

const NODES_PER_CHUNK: usize = 1024;

/// Turns properties into features, in the same way for the nodes it was fitted to and for new ones.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Encoder {
    /// In the order of their columns.
    blocks: Vec<Block>,
}

/// The columns of one property.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Block {
    name: String,
    kind: Kind,
    coding: Coding,
}

#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
enum Coding {
    Numeric(Scaling),
    Terms(Vocabulary),
}

impl Encoder {
    /// Learns the scales and vocabularies of the columns.
    ///
    /// Fails with [`Error::Node`] at a number that is not finite, or at a vector whose length is
    /// not that of most in its column.
    pub fn fit(graph: &Graph, columns: &[Column]) -> Result<Self> {
        let mut cells_by_block: BTreeMap<(&str, Kind), Vec<Cell>> = BTreeMap::new();
        for column in columns {
            let cells = cells_of(graph, column)?;
            let Some(kind) = commonest_kind(cells.clone().map(|(_, cell)| cell)) else { continue };
            let block = cells_by_block.entry((&column.name, kind)).or_default();
            for (node, cell) in cells {
                check(&column.name, node, cell, kind)?;
                block.push(cell);
            }
        }
        let blocks = cells_by_block.into_iter().map(|((name, kind), cells)| {
            let coding = match kind {
                Kind::Vector(width) => Coding::Numeric(Scaling::fit(width, &cells)),
                Kind::Number => Coding::Numeric(Scaling::fit(1, &cells)),
                Kind::String | Kind::List => Coding::Terms(Vocabulary::fit(&cells)),
            };
            Block { name: name.into(), kind, coding }
        });
        Ok(Self { blocks: blocks.collect() })
    }

    /// The number of feature columns.
    pub fn width(&self) -> usize {
        self.blocks.iter().map(Block::width).sum()
    }

    /// Whether it can stand in for one that was fitted later: it has the same properties, and
    /// knows nearly all their terms.
    pub fn covers(&self, later: &Self) -> bool {
        let covers = |(own, later): (&Block, &Block)| {
            (&own.name, own.kind) == (&later.name, later.kind)
                && match (&own.coding, &later.coding) {
                    (Coding::Terms(own), Coding::Terms(later)) => own.covers(later),
                    (Coding::Numeric(own), Coding::Numeric(later)) => {
                        own.is_constant() == later.is_constant()
                    }
                    _ => false,
                }
        };
        self.blocks.len() == later.blocks.len() && self.blocks.iter().zip(&later.blocks).all(covers)
    }

    /// The features of every node of `graph`. Only the graph's node types matter, not its edges.
    ///
    /// Terms and properties that the fit never saw are ignored. Fails with [`Error::Node`] at a
    /// number that is not finite, or at a value of another kind or length than the fit saw.
    pub fn encode(&self, graph: &Graph, columns: &[Column]) -> Result<Features> {
        let mut sources = Vec::new();
        for column in columns {
            sources.extend(self.source(graph, column)?);
        }
        sources.sort_by_key(|source| source.first_column);
        let nodes: Vec<u32> = (0..graph.node_count() as u32).collect();
        let chunks = nodes.par_chunks(NODES_PER_CHUNK);
        let chunks: Vec<_> = chunks.map(|nodes| self.encode_nodes(&sources, nodes)).collect();

        let mut features = self.no_features();
        for Features { values, present } in chunks {
            features.values.append(values);
            features.present.extend(present);
        }
        Ok(features)
    }

    /// The encoder, to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// The encoder that [`to_bytes`](Self::to_bytes) stored.
    pub fn from_bytes(stored: &[u8]) -> Result<Self> {
        archive::from_bytes(stored)
    }

    fn no_features(&self) -> Features {
        Features { values: SparseMatrix::new(self.width()), present: Vec::new() }
    }

    /// Finds the block for a column, and checks every value against it.
    fn source<'a>(&'a self, graph: &Graph, column: &'a Column) -> Result<Option<Source<'a>>> {
        let cells = cells_of(graph, column)?;
        let kind = commonest_kind(cells.clone().map(|(_, cell)| cell));
        let named = self.blocks.iter().enumerate().filter(|(_, block)| block.name == column.name);
        let Some((at, block)) = named.min_by_key(|(_, block)| Some(block.kind) != kind) else {
            return Ok(None);
        };
        for (node, cell) in cells {
            check(&column.name, node, cell, block.kind)?;
        }
        let first_column = self.blocks[..at].iter().map(Block::width).sum::<usize>() as u32;
        Ok(Some(Source { column, nodes: graph.nodes_of(column.node_type), block, first_column }))
    }

    fn encode_nodes(&self, sources: &[Source], nodes: &[u32]) -> Features {
        let (mut features, mut row, mut entries) = (self.no_features(), Vec::new(), Vec::new());
        for &node in nodes {
            let (mut properties, mut last_block) = (0, None::<&Block>);
            for source in sources.iter().filter(|source| source.nodes.contains(&node)) {
                let cell = source.column.values.cell((node - source.nodes.start) as usize);
                // A property that was named twice counts once.
                let is_repeat = last_block.is_some_and(|last| std::ptr::eq(last, source.block));
                if !is_repeat && cell.is_some_and(|cell| source.block.encode(cell, &mut entries)) {
                    row.extend(entries.drain(..).map(|(at, x)| (source.first_column + at, x)));
                    (properties, last_block) = (properties + 1, Some(source.block));
                }
            }
            let scale = (properties as f32).sqrt().recip();
            features.values.push_row(row.drain(..).map(|(at, value)| (at, value * scale)));
            features.present.push(properties > 0);
        }
        features
    }
}

/// A column with the block that encodes it.
struct Source<'a> {
    column: &'a Column,
    nodes: std::ops::Range<u32>,
    block: &'a Block,
    first_column: u32,
}

impl Block {
    fn width(&self) -> usize {
        match &self.coding {
            Coding::Numeric(scaling) => scaling.width(),
            Coding::Terms(vocabulary) => vocabulary.width(),
        }
    }

    /// Fills the empty `entries`, and says whether the cell counts as a feature.
    fn encode(&self, cell: Cell, entries: &mut Vec<(u32, f32)>) -> bool {
        match &self.coding {
            Coding::Numeric(scaling) => {
                scaling.encode(cell, entries);
                // Counts that are all zero are a text with no words.
                let is_blank = matches!(scaling, Scaling::Counts { .. }) && entries.is_empty();
                scaling.width() > 0 && !is_blank
            }
            Coding::Terms(vocabulary) => {
                vocabulary.encode(cell, entries);
                !entries.is_empty()
            }
        }
    }
}

/// The values that are not missing, each with its node.
fn cells_of<'a>(
    graph: &Graph,
    column: &'a Column,
) -> Result<impl Iterator<Item = (u32, Cell<'a>)> + Clone + use<'a>> {
    let (nodes, values) = (graph.nodes_of(column.node_type), &column.values);
    if nodes.len() != values.len() {
        let (name, given, wanted) = (&column.name, values.len(), nodes.len());
        return Err(Error::Input(format!("`{name}` has {given} values for {wanted} nodes")));
    }
    Ok(nodes.enumerate().filter_map(|(row, node)| Some((node, values.cell(row)?))))
}

/// The kind of most cells, and of the first if that is a tie.
fn commonest_kind<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Option<Kind> {
    let mut counts = BTreeMap::new();
    for (at, cell) in cells.enumerate() {
        counts.entry(cell.kind()).or_insert((0, std::cmp::Reverse(at))).0 += 1;
    }
    counts.into_iter().max_by_key(|&(_, rank)| rank).map(|(kind, _)| kind)
}

fn check(name: &str, node: u32, cell: Cell, expected: Kind) -> Result<()> {
    let mut not_finite = None;
    cell.for_each_number(|_, value| {
        if !value.is_finite() {
            not_finite = Some(value);
        }
    });
    let reason = match (not_finite, cell.kind()) {
        (Some(value), _) => format!("`{name}` holds {value}, and a feature must be finite"),
        (None, kind) if kind != expected => format!("`{name}` is {kind}, but elsewhere {expected}"),
        _ => return Ok(()),
    };
    Err(Error::Node { node, reason })
}
