//! Tells the user why a column of what look like numbers or dates was loaded as text.

use ballroom_storage::{Array, Data};

use super::shown;
use super::source::{Field, Lines, Source, Typing};

/// How many cells show what a column mostly holds.
const SAMPLE_CELLS: usize = 1000;

/// Watches the batches of one load.
pub(super) struct Adviser<'a> {
    /// The field of each column whose cells have all been numbers so far, and how many.
    undecided: Vec<Option<(&'a Field, usize)>>,
    pub notices: Vec<String>,
}

impl<'a> Adviser<'a> {
    pub fn new(fields: impl Iterator<Item = &'a Field>) -> Self {
        let watched = |field: &'a Field| (field.typing == Typing::Guessed).then_some((field, 0));
        Self { undecided: fields.map(watched).collect(), notices: Vec::new() }
    }

    pub fn watch(&mut self, columns: &[Array], lines: &Lines, source: &dyn Source) {
        for (state, array) in self.undecided.iter_mut().zip(columns) {
            let (Some((field, numbers)), Data::String(strings)) = (&mut *state, &array.data) else {
                continue;
            };
            let rows = (0..array.len()).filter(|&row| !array.is_null(row));
            let cells = rows.map(|row| (row, strings.get(row).trim()));
            let Some((row, word)) = cells.clone().find(|(_, text)| !is_number(text)) else {
                *numbers += cells.count();
                continue;
            };
            let sample: Vec<_> = cells.take(SAMPLE_CELLS).map(|(_, text)| text).collect();
            let numbers = *numbers + sample.iter().filter(|text| is_number(text)).count();
            let remedy = if sample.iter().all(|text| is_date(text)) {
                Some("if it is a date, give a `date_format` such as '%d/%m/%Y' or '%m/%d/%Y'")
            } else if 2 * numbers < sample.len()
                && !sample.iter().all(|text| has_only_figures(text))
            {
                None
            } else if has_only_figures(word) {
                Some("if it is a number, say whether its decimal mark is '.' or ',' with `decimal`")
            } else {
                Some("if that means no value, name it with the `null` option")
            };
            self.notices.extend(remedy.map(|remedy| {
                let (name, word, line) = (&field.name, shown(word), source.place(lines.of(row)).1);
                format!("`{name}` was kept as text because of {word} on {line}; {remedy}")
            }));
            *state = None;
        }
    }
}

/// Whether it is a number in either convention, and could not be another in the other.
fn is_number(text: &str) -> bool {
    let is_grouped = ['.', ','].into_iter().any(|mark| super::text::may_be_grouped(text, mark));
    !is_grouped && text.replacen(',', ".", 1).parse::<f64>().is_ok()
}

fn has_only_figures(text: &str) -> bool {
    let is_figure = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c);
    text.contains(|c: char| c.is_ascii_digit())
        && text.trim_start_matches('-').chars().all(is_figure)
}

fn is_date(text: &str) -> bool {
    let parts = text.split(' ').next().unwrap_or_default().split(['/', '.', '-']);
    let digits = parts.map(|part| part.parse::<u16>().map_or(0, |_| part.len()));
    matches!(digits.collect::<Vec<_>>()[..], [1..=2, 1..=2, 2 | 4])
}
