//! Vocabularies of words, categories and list items.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

use super::{Cell, normalise, rarity};

/// The most columns that one property takes. The commonest terms get them.
const MOST_TERMS: usize = 1 << 14;
/// A term that occurs once relates no two nodes, so it is dropped from more values than this.
const FEW_VALUES: usize = 100;
/// Strings with more words than this on average are text even if they repeat.
const MOST_WORDS_IN_A_CATEGORY: usize = 4;

/// A vocabulary still serves while it knows this share of the terms in use.
const LEAST_COVERAGE: f32 = 0.9;

/// The terms of one property, each with a column.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Vocabulary {
    /// Whether a string's terms are its words, and not the string as a whole.
    is_text: bool,
    /// In ascending order, each with its weight.
    terms: Vec<(String, f32)>,
}

impl Vocabulary {
    pub fn fit(cells: &[Cell]) -> Self {
        let is_text = is_text(cells);
        let counts = cells.par_iter().fold(HashMap::default, |mut counts, &cell| {
            let mut terms = terms_of(cell, is_text);
            terms.sort_unstable();
            terms.dedup();
            terms.into_iter().for_each(|term| *counts.entry(term).or_insert(0) += 1);
            counts
        });
        let counts = counts.reduce_with(|mut counts, more| {
            more.into_iter().for_each(|(term, count)| *counts.entry(term).or_insert(0) += count);
            counts
        });

        let fewest = if cells.len() > FEW_VALUES { 2 } else { 1 };
        let common = counts.into_iter().flatten().filter(|&(_, count)| count >= fewest);
        let mut ranked: Vec<_> = common.map(|(term, count)| (Reverse(count), term)).collect();
        ranked.sort_unstable();
        ranked.truncate(MOST_TERMS);
        ranked.sort_unstable_by(|a, b| a.1.cmp(&b.1));
        let weigh = |(Reverse(count), term)| (String::from(term), rarity(count, cells.len()));
        Self { is_text, terms: ranked.into_iter().map(weigh).collect() }
    }

    pub fn width(&self) -> usize {
        self.terms.len()
    }

    /// Whether it knows nearly all occurrences of the terms of a later fit.
    pub fn covers(&self, later: &Self) -> bool {
        let (mut known, mut all) = (0.0, 0.0);
        for (term, rarity) in &later.terms {
            let frequency = (-rarity).exp();
            known += if self.column(term).is_some() { frequency } else { 0.0 };
            all += frequency;
        }
        self.is_text == later.is_text && known >= LEAST_COVERAGE * all
    }

    fn column(&self, term: &str) -> Option<usize> {
        self.terms.binary_search_by(|known| (*known.0).cmp(term)).ok()
    }

    /// Fills the empty `entries` from the known terms of a cell.
    pub fn encode(&self, cell: Cell, entries: &mut Vec<(u32, f32)>) {
        let column = |term: Cow<str>| self.column(&term);
        let mut columns: Vec<_> =
            terms_of(cell, self.is_text).into_iter().filter_map(column).collect();
        columns.sort_unstable();
        entries.extend(
            columns
                .chunk_by(PartialEq::eq)
                .map(|run| (run[0] as u32, (1.0 + (run.len() as f32).ln()) * self.terms[run[0]].1)),
        );
        normalise(entries);
    }
}

pub(super) fn is_text(cells: &[Cell]) -> bool {
    let strings = cells.iter().filter_map(|cell| match cell {
        Cell::String(string) => Some(*string),
        _ => None,
    });
    let distinct: HashSet<&str> = strings.collect();
    let word_count = |string: &&str| string.unicode_words().count();
    if 2 * distinct.len() > cells.len() {
        return distinct.iter().any(|string| word_count(string) > 1);
    }
    distinct.iter().map(word_count).sum::<usize>() > MOST_WORDS_IN_A_CATEGORY * distinct.len()
}

fn terms_of(cell: Cell<'_>, is_text: bool) -> Vec<Cow<'_, str>> {
    let whole = |string| Some(str::trim(string)).filter(|term| !term.is_empty()).map(Cow::from);
    match cell {
        Cell::String(text) if is_text => words(text),
        Cell::String(category) => whole(category).into_iter().collect(),
        Cell::List(items) => items.iter().filter_map(|item| whole(item)).collect(),
        _ => Vec::new(),
    }
}

/// The words of a text in lower case.
///
/// Unicode's rules cut scripts that are written without spaces, such as Chinese and Thai, into
/// single characters. There each two that touch make a term as well, which stands in for a word.
pub fn words(text: &str) -> Vec<Cow<'_, str>> {
    let (mut words, mut previous) = (Vec::new(), None);
    for (start, word) in text.unicode_word_indices() {
        let end = start + word.len();
        if let Some((before, _)) = previous.filter(|&(_, previous_end)| previous_end == start) {
            words.push(lower_case(&text[before..end]));
        }
        words.push(lower_case(word));
        previous = Some((start, end));
    }
    words
}

fn lower_case(word: &str) -> Cow<'_, str> {
    if word.chars().any(char::is_uppercase) { word.to_lowercase().into() } else { word.into() }
}
