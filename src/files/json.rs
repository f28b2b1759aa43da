//! JSON Lines: an object on each line.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde_core::de::IgnoredAny;

use super::csv::{Input, Place};
use super::sheet::{Heading, Page, Sheet, TableFile};
use super::shown;
use super::skip::Skipped;
use super::source::{Lines, Parts, Setback, line_error, next_wave};
use super::text::{Spelling, Text};
use crate::error::{Error, ErrorKind, Result};

const MOST_KEYS: usize = 4096;

pub(super) struct JsonFile<'a> {
    input: Input<'a>,
    heading: Heading,
    positions: HashMap<String, usize>,
}

/// The values of a block, as written, because a JSON parser rounds numbers.
struct Objects {
    text: String,
    rows: usize,
    /// For each column, the rows that have it and where their values are.
    columns: Vec<Vec<(u32, Range<u32>)>>,
}

impl<'a> JsonFile<'a> {
    /// Reads the whole file for its keys, as any line may have a new one.
    pub fn open(input: Input<'a>, spelling: Spelling) -> Result<Self> {
        let (mut columns, mut positions) = (Vec::new(), HashMap::default());
        let name = input.name.clone();
        let mut parts = input.parts("finding columns", Place::START, None, |text, line| {
            let (mut keys, mut seen, mut flawed) =
                (Vec::new(), HashSet::default(), Skipped::default());
            each_object(&text, line, &name, &mut flawed, |_, members| {
                let new = members.iter().filter(|(key, _)| seen.insert(key.clone()));
                keys.extend(new.map(|(key, _)| key.to_string()));
            });
            Ok((keys, flawed))
        })?;
        let mut flaws = Skipped::default();
        loop {
            let wave = next_wave(&mut parts, Ok).map_err(Setback::into_error)?;
            if wave.is_empty() {
                break;
            }
            for (keys, flawed) in wave {
                flaws.append(flawed);
                for key in keys {
                    positions.entry(key).or_insert_with_key(|key: &String| {
                        columns.push(key.clone());
                        columns.len() - 1
                    });
                }
            }
            if columns.len() > MOST_KEYS {
                let message =
                    format!("the objects of {name} have more than {MOST_KEYS} different keys");
                return Err(Error::new(ErrorKind::Limit, message));
            }
        }
        drop(parts);
        if columns.is_empty() {
            flaws.refuse()?;
            return Err(Error::new(ErrorKind::File, format!("{name} has no rows")));
        }
        let heading = Heading { name, columns, has_header: true, spelling, unit: "line" };
        Ok(Self { input, heading, positions })
    }

    fn page(&self, text: String, line: u64) -> Page {
        let mut columns = vec![Vec::new(); self.heading.columns.len()];
        let (mut lines, mut flawed) = (Lines::default(), Skipped::default());
        each_object(&text, line, &self.heading.name, &mut flawed, |line, members| {
            for (key, value) in members {
                let start = (value.as_ptr().addr() - text.as_ptr().addr()) as u32;
                if let Some(&column) = self.positions.get(&**key) {
                    columns[column].push((lines.rows() as u32, start..start + value.len() as u32));
                }
            }
            lines.push(line);
        });
        Page { sheet: Box::new(Objects { text, rows: lines.rows(), columns }), lines, flawed }
    }
}

impl TableFile for JsonFile<'_> {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn sheets(&self, phase: &'static str) -> Result<Parts<'_, Page>> {
        self.input.parts(phase, Place::START, None, |text, line| Ok(self.page(text, line)))
    }
}

impl Sheet for Objects {
    fn rows(&self) -> usize {
        self.rows
    }

    fn cell(&self, row: usize, column: usize) -> Text<'_> {
        let values = &self.columns[column];
        let found = if values.len() == self.rows {
            Ok(row)
        } else {
            values.binary_search_by_key(&(row as u32), |(row, _)| *row)
        };
        let span = found.map(|at| &values[at].1);
        let raw = span.map_or("", |span| &self.text[span.start as usize..span.end as usize]);
        match string(raw) {
            Some(text) => Text { text, is_quoted: true },
            None => Text { text: if raw == "null" { "" } else { raw }.into(), is_quoted: false },
        }
    }
}

/// A key, and its value as written.
type Member<'a> = (Cow<'a, str>, &'a str);

/// Visits the object on each line that is not blank, from `first` on.
fn each_object<'t>(
    text: &'t str,
    first: u64,
    file: &str,
    flawed: &mut Skipped,
    mut visit: impl FnMut(u64, &[Member<'t>]),
) {
    let (end, mut members) = (if text.contains('\n') { '\n' } else { '\r' }, Vec::new());
    for (object, line) in text.trim_start_matches('\u{FEFF}').split(end).zip(first..) {
        let object = object.trim_ascii();
        if object.is_empty() {
            continue;
        }
        if read_members(object, &mut members).is_none() {
            flawed.add(|| {
                let cause = format!("this is not one JSON object: {}", shown(object));
                line_error(ErrorKind::File, file, line, cause).with_hint(
                    "JSON Lines has a whole object on each line, and no list around them",
                )
            });
        } else if let Some(key) = repeated_key(&members) {
            let cause = format!("the key {} comes twice", shown(key));
            flawed.add(|| line_error(ErrorKind::File, file, line, cause));
        } else {
            visit(line, &members);
        }
    }
}

fn repeated_key<'m>(members: &'m [Member]) -> Option<&'m str> {
    let mut keys: smallvec::SmallVec<[&str; 16]> = members.iter().map(|(key, _)| &**key).collect();
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

/// Replaces `members` with those of an object, unless it is malformed.
pub(super) fn read_members<'t>(object: &'t str, members: &mut Vec<Member<'t>>) -> Option<()> {
    members.clear();
    each_entry(object.strip_prefix('{')?.strip_suffix('}')?, |rest| {
        let key = string(next_value(rest)?)?;
        *rest = rest.strip_prefix(':')?;
        let value = next_value(rest)?;
        // Half of a surrogate pair passes for JSON, and is no text.
        if value.starts_with('"') && value.contains("\\u") {
            string(value)?;
        }
        members.push((key, value));
        Some(())
    })
}

/// The items of a list, as written.
pub(super) fn items(list: &str) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    let inside = list.strip_prefix('[')?.strip_suffix(']')?;
    each_entry(inside, |rest| next_value(rest).map(|item| items.push(item))).map(|()| items)
}

/// Lets `take` consume each of the entries that commas separate.
fn each_entry<'t>(inside: &'t str, mut take: impl FnMut(&mut &'t str) -> Option<()>) -> Option<()> {
    let mut rest = inside.trim_ascii();
    while !rest.is_empty() {
        take(&mut rest)?;
        if !rest.is_empty() {
            rest = rest.strip_prefix(',').filter(|rest| !rest.is_empty())?;
        }
    }
    Some(())
}

/// Takes one value, and the blanks around it, from the start of `rest`.
fn next_value<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let text = rest.trim_ascii_start();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let len = match values.next()? {
        Ok(_) => values.byte_offset(),
        // Python writes these, though JSON has none.
        Err(_) => {
            ["NaN", "Infinity", "-Infinity"].iter().find(|word| text.starts_with(*word))?.len()
        }
    };
    *rest = text[len..].trim_ascii_start();
    Some(&text[..len])
}

/// The text of a value, if it is a string.
pub(super) fn string(value: &str) -> Option<Cow<'_, str>> {
    let inside = value.strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') {
        serde_json::from_str(value).ok().map(Cow::Owned)
    } else {
        Some(inside.into())
    }
}
