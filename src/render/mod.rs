//! Values and rows as text: literals for people, CSV and JSON for programs.

mod csv;
mod json;
mod literal;
pub(crate) mod marks;
mod time;

pub(crate) use self::csv::{Cell, CsvWriter, plain_text};
pub use self::csv::{write_csv_header, write_csv_row};
pub use self::json::write_json_row;
pub use self::literal::{Style, literal};
