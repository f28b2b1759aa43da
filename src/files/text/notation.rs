//! Ways to write values that one cell cannot confirm, and a whole column can.

use jiff::civil::{Date, Time};

use super::{Reader, Text};

/// Marks that separate thousands whatever the decimal mark. A plain space is none, because phone
/// numbers have those.
const GROUP_MARKS: [char; 4] = ['\'', '’', '\u{A0}', '\u{202F}'];

/// How a column writes its values, besides the plain ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::files) enum Notation {
    #[default]
    Plain,
    /// `31/01/2020`
    DayFirst,
    /// `01/31/2020`
    MonthFirst,
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
    YesNo,
}

const NOTATIONS: [Notation; 5] =
    [Notation::DayFirst, Notation::MonthFirst, Notation::Point, Notation::Comma, Notation::YesNo];

/// What some cells show of each of [`NOTATIONS`].
#[derive(Clone, Default)]
pub(in crate::files) struct Survey {
    is_refuted: [bool; 5],
    /// Whether a cell speaks for it, beyond fitting it.
    is_attested: [bool; 5],
    /// Whether a cell has a point or a comma, and so differs between the notations of numbers.
    has_marks: bool,
}

impl Survey {
    pub fn add(&mut self, other: &Self) {
        for at in 0..NOTATIONS.len() {
            self.is_refuted[at] |= other.is_refuted[at];
            self.is_attested[at] |= other.is_attested[at];
        }
        self.has_marks |= other.has_marks;
    }

    /// Whether some notation may yet fit.
    pub fn is_open(&self) -> bool {
        self.is_refuted.contains(&false)
    }

    /// Whether a notation fits and is called for.
    pub fn is_promising(&self) -> bool {
        (0..NOTATIONS.len()).any(|at| !self.is_refuted[at] && self.is_attested[at])
    }

    /// The notation of the cells, or `Plain` if none fits or two disagree.
    pub fn verdict(&self) -> Notation {
        let fitting: Vec<_> = (0..NOTATIONS.len()).filter(|&at| !self.is_refuted[at]).collect();
        let attested = fitting.iter().find(|&&at| self.is_attested[at]).map(|&at| NOTATIONS[at]);
        let is_number = matches!(attested, Some(Notation::Point | Notation::Comma));
        attested.filter(|_| fitting.len() == 1 || is_number && !self.has_marks).unwrap_or_default()
    }
}

impl Reader<'_> {
    pub fn survey<'t>(self, cells: impl Iterator<Item = Text<'t>>) -> Survey {
        let mut survey = Survey::default();
        for cell in cells {
            let Some(text) = self.trimmed(&cell) else { continue };
            survey.has_marks |= text.contains(['.', ',']);
            for (at, notation) in NOTATIONS.into_iter().enumerate() {
                if !survey.is_refuted[at] {
                    let evidence = self.evidence(notation, text);
                    survey.is_refuted[at] = evidence.is_none();
                    survey.is_attested[at] |= evidence == Some(true);
                }
            }
            if !survey.is_open() {
                break;
            }
        }
        survey
    }

    /// `None` unless the text fits the notation, else whether it speaks for it.
    fn evidence(self, notation: Notation, text: &str) -> Option<bool> {
        let (reader, spelling) = (self.with(Some(notation)), self.spelling);
        match notation {
            Notation::DayFirst | Notation::MonthFirst if spelling.date_format.is_none() => {
                reader.timestamp(text).map(|_| self.timestamp(text).is_none())
            }
            Notation::Point | Notation::Comma => {
                let is_comma = notation == Notation::Comma;
                if spelling.is_decimal_given && is_comma != spelling.decimal_comma {
                    return None;
                }
                // Without a reason to expect a decimal comma, `1,2` is as likely to be a list.
                let is_expected = !is_comma || spelling.decimal_comma;
                let is_clear =
                    is_expected || text.contains(',') && text.contains(['.', '\u{A0}', '\u{202F}']);
                reader.float(text).map(|_| is_clear && self.float(text).is_none())
            }
            // By itself, `NO` is as likely to be Norway.
            Notation::YesNo => reader.boolean(text).map(|_| text.eq_ignore_ascii_case("yes")),
            _ => None,
        }
    }
}

impl Notation {
    /// The number without its separators and with a decimal point, if it is well formed.
    pub(super) fn ungrouped(self, text: &str) -> Option<String> {
        let (group, decimal) = if self == Self::Comma { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_at(text.find(decimal).unwrap_or(text.len()));
        let groups: Vec<_> = whole.split(|c| c == group || GROUP_MARKS.contains(&c)).collect();
        let first = groups[0].trim_start_matches('-');
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let is_regular = matches!(first.len(), 1..=3)
            && !first.starts_with('0')
            && groups[1..].iter().all(|part| part.len() == 3 && is_digits(part));
        (groups.len() == 1 || is_regular).then(|| groups.concat() + &fraction.replacen(',', ".", 1))
    }

    pub(super) fn is_grouped(self) -> bool {
        matches!(self, Self::Point | Self::Comma)
    }

    /// A date in figures with its year last, perhaps with a time of day.
    pub(super) fn moment(self, text: &str) -> Option<(Date, Option<Time>)> {
        let (date, time) = text.split_once(' ').map_or((text, None), |(a, b)| (a, Some(b)));
        let mut parts = date.trim_end_matches(',').splitn(3, ['/', '.', '-']);
        let (first, second) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let year = parts.next().filter(|year| year.len() == 4)?.parse().ok().filter(|y| *y > 0)?;
        let date = match self {
            Self::DayFirst => Date::new(year, second, first),
            Self::MonthFirst => Date::new(year, first, second),
            _ => return None,
        };
        Some((date.ok()?, time.map_or(Some(None), |time| clock(time).map(Some))?))
    }
}

/// A time of day, on a clock of 24 hours or of 12.
pub(super) fn clock(text: &str) -> Option<Time> {
    let formats = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];
    formats.iter().find_map(|format| Time::strptime(format, text.trim_start()).ok())
}
