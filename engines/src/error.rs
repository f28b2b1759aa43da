//! Why an engine stopped.

/// The result of an engine.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an engine stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The [`Monitor`](crate::Monitor) asked for it.
    #[error("cancelled")]
    Cancelled,
    /// The input or options cannot be used. The message is for the user.
    #[error("{0}")]
    Input(String),
    /// An option's value cannot be used.
    #[error("{message}")]
    Option {
        /// The option, as users name it.
        name: &'static str,
        /// What is wrong with it, for the user.
        message: String,
    },
    /// One node's data cannot be used. The caller knows the node's name.
    #[error("node {node}: {reason}")]
    Node {
        /// The node's index in the graph.
        node: u32,
        /// What is wrong with it.
        reason: String,
    },
    /// A tensor operation failed, which is a fault of ours.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

/// Fails unless the option `name` lies in `range`.
pub(crate) fn within<T>(
    name: &'static str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    let message = format!("`{name}` must be between {least} and {most}, not {value}");
    Err(Error::Option { name, message })
}
