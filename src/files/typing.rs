//! Joins files into one source, finds the types of its columns, and reads its pages as those.

use std::collections::BTreeMap;
use std::fmt::Display;

use ballroom_storage::{Array, ColumnType};

use super::plan::find_name;
use super::sheet::{Heading, Misfit, Page, TableFile};
use super::shown;
use super::source::{Batch, Extent, Field, Part, Parts, Role, Setback, Source, Typing, next_wave};
use super::text::{Reader, Survey, rank};
use crate::error::{Error, ErrorKind, Result};

/// A line of the source has the position of its file above these bits.
const LINE_BITS: u32 = 40;

/// One or more files, with their columns matched by name.
pub(super) struct Files<'a> {
    name: String,
    members: Vec<Member<'a>>,
    columns: Vec<String>,
    skips: bool,
}

struct Member<'a> {
    file: Box<dyn TableFile + 'a>,
    /// Where the file has each column of the source. It may lack some.
    positions: Vec<Option<usize>>,
}

/// A page, as columns of the source.
struct Reading<'a> {
    page: Page,
    heading: &'a Heading,
    positions: &'a [Option<usize>],
    /// The position of its file.
    file: u64,
    skips: bool,
}

/// What one page shows of one column.
enum Finding {
    Type(ColumnType),
    /// Its cells may be in a notation that only the whole source can confirm.
    Doubt,
}

impl<'a> Files<'a> {
    pub fn new(name: &str, files: Vec<Box<dyn TableFile + 'a>>, skips: bool) -> Result<Self> {
        let mut columns = files[0].heading().columns.clone();
        let has_header = files[0].heading().has_header;
        let mut members = Vec::new();
        for file in files {
            let heading = file.heading();
            if heading.has_header != has_header {
                let message = format!(
                    "{} differs from the file before it in having a header or none",
                    heading.name
                );
                return Err(
                    Error::new(ErrorKind::File, message).with_hint("say which with `header`")
                );
            }
            let mut positions = vec![None; columns.len()];
            for (position, column) in heading.columns.iter().enumerate() {
                let same = columns.get(position).filter(|known| *known == column).map(|_| position);
                match same
                    .or_else(|| find_name(&columns, column))
                    .filter(|&at| positions[at].is_none())
                {
                    Some(at) => positions[at] = Some(position),
                    None => {
                        columns.push(column.clone());
                        positions.push(Some(position));
                    }
                }
            }
            members.push(Member { file, positions });
        }
        members.iter_mut().for_each(|member| member.positions.resize(columns.len(), None));
        Ok(Self { name: name.to_owned(), members, columns, skips })
    }

    /// `work` on each page of each file.
    fn each_page<'s, T: 's>(
        &'s self,
        phase: &'static str,
        work: impl Fn(Reading) -> Result<T, Setback> + Copy + Send + 's,
    ) -> Parts<'s, T> {
        let skips = self.skips;
        Box::new(self.members.iter().zip(0..).flat_map(move |(member, file)| {
            let (heading, positions) = (member.file.heading(), &member.positions[..]);
            let pages = member.file.sheets(phase).unwrap_or_else(|error| {
                Box::new(std::iter::once(Box::new(|| Err(error.into())) as Part<Page>))
            });
            pages.map(move |page| -> Part<T> {
                Box::new(move || {
                    let page = page()?;
                    if !skips {
                        page.flawed.refuse()?;
                    }
                    work(Reading { page, heading, positions, file, skips })
                })
            })
        }))
    }

    /// Gives each doubtful field the one notation that fits all of its cells, if there is one.
    fn survey(&self, fields: &mut [Field], doubtful: &[usize]) -> Result<(), Setback> {
        let before = &fields.to_vec();
        let mut parts = self.each_page("inferring types", |reading| {
            Ok(doubtful.iter().map(|&at| reading.survey(at, &before[at])).collect::<Vec<_>>())
        });
        let mut surveys = vec![Survey::default(); doubtful.len()];
        while surveys.iter().any(Survey::is_open)
            && let wave @ [_, ..] = &next_wave(&mut parts, Ok)?[..]
        {
            for found in wave {
                surveys.iter_mut().zip(found).for_each(|(survey, found)| survey.add(found));
            }
        }
        for (&at, survey) in doubtful.iter().zip(surveys) {
            let field = &mut fields[at];
            field.notation = Some(survey.verdict());
            if field.typing == Typing::Guessed {
                field.column_type = ColumnType::Any;
            }
        }
        Ok(())
    }
}

impl Source for Files<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn has_header(&self) -> bool {
        self.members[0].file.heading().has_header
    }

    fn skips_bad_rows(&self) -> bool {
        self.skips
    }

    fn place(&self, line: u64) -> (&str, String) {
        let heading = self.members[(line >> LINE_BITS) as usize].file.heading();
        (&heading.name, format!("{} {}", heading.unit, line % (1 << LINE_BITS)))
    }

    fn infer(&self, fields: &mut [Field], extent: Extent) -> Result<(), Setback> {
        if extent == Extent::Start && fields.iter().all(|field| field.typing != Typing::Guessed) {
            return Ok(());
        }
        let narrowest = &fields.to_vec();
        let mut parts = self.each_page("inferring types", |reading| {
            let findings = narrowest.iter().enumerate().map(|(at, field)| reading.find(at, field));
            Ok(findings.collect::<Result<Vec<_>>>()?)
        });
        if extent == Extent::Start {
            parts = Box::new(parts.take(1));
        }
        let mut doubtful = Vec::new();
        while let wave @ [_, ..] = &next_wave(&mut parts, Ok)?[..] {
            for (at, finding) in wave.iter().flat_map(|findings| findings.iter().enumerate()) {
                let known = &mut fields[at].column_type;
                match finding {
                    Finding::Type(found)
                        if *known == ColumnType::Any || rank(found) > rank(known) =>
                    {
                        *known = found.clone();
                    }
                    Finding::Doubt if !doubtful.contains(&at) => doubtful.push(at),
                    _ => {}
                }
            }
        }
        if doubtful.is_empty() {
            return Ok(());
        }
        self.survey(fields, &doubtful)?;
        self.infer(fields, extent)
    }

    fn parts<'s>(&'s self, fields: &'s [Field]) -> Parts<'s, Batch> {
        self.each_page("loading", move |reading| reading.batch(fields))
    }
}

impl Reading<'_> {
    fn reader(&self, field: &Field) -> Reader<'_> {
        Reader::new(&self.heading.spelling, field.typing, field.forgives).with(field.notation)
    }

    fn survey(&self, at: usize, field: &Field) -> Survey {
        let survey = |column| self.page.sheet.survey(column, self.reader(field));
        self.positions[at].map(survey).unwrap_or_default()
    }

    fn is_doubtful(&self, at: usize, field: &Field) -> bool {
        field.notation.is_none() && field.role != Role::Key && self.survey(at, field).is_promising()
    }

    fn find(&self, at: usize, field: &Field) -> Result<Finding> {
        let (sheet, reader) = (&self.page.sheet, self.reader(field));
        let unchanged = Finding::Type(field.column_type.clone());
        let Some(column) = self.positions[at] else { return Ok(unchanged) };
        if field.typing != Typing::Guessed {
            let fails = sheet.read(column, reader, &field.column_type).is_err();
            return Ok(if fails && self.is_doubtful(at, field) {
                Finding::Doubt
            } else {
                unchanged
            });
        }
        match sheet.infer(column, reader, field) {
            Ok(ColumnType::String) | Err(_) if self.is_doubtful(at, field) => Ok(Finding::Doubt),
            Ok(found) => Ok(Finding::Type(found)),
            Err(misfit) => match self.likeliest_time(column, field) {
                Some(found) => Ok(Finding::Type(found)),
                None => Err(self.misfit(column, field, misfit)),
            },
        }
    }

    /// For a time column whose bad rows are to be skipped, the type that holds the most cells.
    fn likeliest_time(&self, column: usize, field: &Field) -> Option<ColumnType> {
        if !self.skips || field.role != Role::Time {
            return None;
        }
        let misfits =
            |wanted: &_| self.page.sheet.misfits(column, self.reader(field), wanted).len();
        let times = [ColumnType::Int, ColumnType::Date, ColumnType::Timestamp];
        let best = times.into_iter().min_by_key(misfits)?;
        let is_settled = field.column_type != ColumnType::Any;
        (is_settled || misfits(&best) < misfits(&ColumnType::Any)).then_some(best)
    }

    fn batch(mut self, fields: &[Field]) -> Result<Batch, Setback> {
        let (mut columns, mut bad) = (Vec::new(), BTreeMap::new());
        for (at, field) in fields.iter().enumerate() {
            let (sheet, reader, wanted) =
                (&self.page.sheet, self.reader(field), &field.column_type);
            let Some(column) = self.positions[at] else {
                columns.push(Array::nulls(wanted, sheet.rows()));
                continue;
            };
            let could_widen =
                || self.likeliest_time(column, field).is_none_or(|best| rank(&best) > rank(wanted));
            columns.push(match sheet.read(column, reader, wanted) {
                Ok(array) => array,
                Err(_)
                    if field.typing == Typing::Guessed && could_widen()
                        || self.is_doubtful(at, field) =>
                {
                    return Err(Setback::WrongGuess);
                }
                Err(_) if self.skips => {
                    for row in sheet.misfits(column, reader, wanted) {
                        bad.entry(row).or_insert((column, field));
                    }
                    sheet.read(column, reader.forgiving(), wanted).expect("it forgives every cell")
                }
                Err(row) => return Err(self.misfit(column, field, (wanted.clone(), row)).into()),
            });
        }
        let mut skipped = std::mem::take(&mut self.page.flawed);
        for (&row, &(column, field)) in &bad {
            skipped.add(|| self.misfit(column, field, (field.column_type.clone(), row)));
        }
        let lines = self.page.lines.shifted(self.file << LINE_BITS);
        let mut batch = Batch { columns, lines, skipped };
        if !bad.is_empty() {
            let kept = (0..batch.lines.rows()).filter(|row| !bad.contains_key(row));
            (batch.columns, batch.lines) =
                batch.take(&kept.map(|row| row as u32).collect::<Vec<_>>());
        }
        Ok(batch)
    }

    fn error(&self, row: usize, cause: impl Display) -> Error {
        let (Heading { name, unit, .. }, line) = (self.heading, self.page.lines.of(row));
        Error::new(ErrorKind::Type, format!("{name}, {unit} {line}: {cause}"))
    }

    fn misfit(&self, column: usize, field: &Field, (tried, row): Misfit) -> Error {
        let (text, name) = (self.page.sheet.cell(row, column).text, &self.heading.columns[column]);
        let error =
            self.error(row, format!("column `{name}` is {tried} and cannot hold {}", shown(&text)));
        let is_absent = ["na", "n/a", "null", "none", "nan", "-", "?", "\\n", "#n/a"];
        let is_number = matches!(tried, ColumnType::Int | ColumnType::Float);
        if is_absent.contains(&text.trim().to_lowercase().as_str()) {
            error.with_hint(format!("if it means no value, add `null = {}`", shown(text.trim())))
        } else if matches!(tried, ColumnType::Date | ColumnType::Timestamp) {
            error.with_hint(
                "write times in ISO 8601, or give a `date_format` such as '%d/%m/%Y' or '%s'",
            )
        } else if is_number && text.contains(',') {
            error.with_hint("say whether the decimal mark is '.' or ',' with `decimal`")
        } else if field.typing == Typing::Inferred && field.role != Role::Key {
            error.with_hint(
                "the type comes from the first load; declare the table to choose another",
            )
        } else {
            error
        }
    }
}
