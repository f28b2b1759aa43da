//! Vectors dealt into parts that threads can own.

use rayon::prelude::*;

/// The number of parts, and so the most threads that training can use.
pub(super) const PARTS: usize = 16;
const LINE: usize = 16;

/// A node's part, and its row there.
#[inline(always)]
pub(super) fn locate(node: u32) -> (usize, u32) {
    (node as usize % PARTS, node / PARTS as u32)
}

/// One cache line, so that no load straddles two.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// The rows of one part, each padded with zeros to whole cache lines.
#[derive(Clone, Debug)]
pub(super) struct Part {
    lines: Vec<Line>,
    /// The length of a row with its padding.
    pub stride: usize,
}

impl Part {
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }
}

/// A vector for each node.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub parts: Vec<Part>,
    pub dim: usize,
    pub nodes: usize,
}

impl Table {
    pub fn new(dim: usize) -> Self {
        let part = Part { lines: Vec::new(), stride: dim.next_multiple_of(LINE) };
        Self { parts: vec![part; PARTS], dim, nodes: 0 }
    }

    /// Adds rows of zeros up to `nodes`, and lets `fill` change each new node's.
    pub fn grow(&mut self, nodes: usize, fill: impl Fn(usize, &mut [f32]) + Sync) {
        self.nodes = self.nodes.max(nodes);
        self.parts.par_iter_mut().enumerate().for_each(|(index, part)| {
            let (stride, old_rows) = (part.stride, part.lines.len() * LINE / part.stride);
            let members = (index..self.nodes).step_by(PARTS);
            part.lines.resize(members.len() * stride / LINE, Line::default());
            let rows = members.zip(part.values_mut().chunks_exact_mut(stride));
            rows.skip(old_rows).for_each(|(node, row)| fill(node, &mut row[..self.dim]));
        });
    }

    pub fn row(&self, node: u32) -> &[f32] {
        let (part, row) = locate(node);
        let Part { lines, stride } = &self.parts[part];
        &bytemuck::cast_slice(lines)[row as usize * stride..][..self.dim]
    }

    /// One row after another, without padding.
    pub fn to_vec(&self) -> Vec<f32> {
        (0..self.nodes as u32).map(|node| self.row(node)).collect::<Vec<_>>().concat()
    }
}
