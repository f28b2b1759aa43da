//! What a link model is told of a graph that has changed a little.

/// A node as it is now. Both ends of a changed edge need one.
#[derive(Clone, Debug, Default)]
pub struct Revision {
    /// Its index. New nodes take the next ones, whatever their types.
    pub node: u32,
    /// Any node of its type in the graph that the model was made for.
    pub peer: u32,
    /// Whether it is still in the graph.
    pub is_present: bool,
    /// All its edges. A loop comes twice, once each way.
    pub edges: Vec<Contact>,
    /// The columns in which its attributes are not zero, ascending...
    pub columns: Vec<u32>,
    /// ...and their values.
    pub values: Vec<f32>,
    /// Its row of the model's embedding, if that has one.
    pub vector: Vec<f32>,
}

/// An edge as one of its ends sees it.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// The far end.
    pub other: u32,
    /// Whether it leads there.
    pub is_outgoing: bool,
    /// Whether it has the type that the model predicts.
    pub is_link: bool,
    /// Its weight.
    pub weight: f32,
    /// When it began, if it has a time.
    pub start: Option<i64>,
}
