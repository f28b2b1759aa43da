//! Values and rows as text: literals for people, CSV and JSON for programs.

mod csv;
mod json;
mod literal;
mod time;

pub(crate) use self::csv::{plain_text, write_delimited_row};
pub use self::csv::{write_csv_header, write_csv_row};
pub use self::json::write_json_row;
pub use self::literal::{Style, literal};
