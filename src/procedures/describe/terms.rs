//! The words and values that set each group apart.
//!
//! Each property of each node type is weighed by itself, among the nodes that have it. So a group
//! of mostly authors is not known by what all authors have.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use ballroom_engines::features;
use ballroom_storage::{ColumnType, Value};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::captions::Captions;
use super::groups::{Groups, Wording};
use crate::convert::FromValue;
use crate::error::Result;
use crate::procedures::projection::{Projection, Scope};

/// A term must be this many times as common in its group as outside.
const LEAST_LIFT: f64 = 1.5;
/// Unless half the group has a term, it must be this much likelier than chance, for each term that
/// was tried. Among thousands of words, a few always turn up twice.
const LEAST_ODDS: f64 = 100.0;
/// What a term's share is compared with when no node outside the group has the property.
const SHARE_OF_NOBODY: f64 = 0.01;
/// Values that differ in more than this share of the nodes identify them.
const IDENTIFYING: f64 = 0.8;
/// Numbers with more distinct values than this are quantities, not codes.
const MOST_CODES: usize = 100;
/// One property's categories leave room for the words of others.
const MOST_CATEGORIES: usize = 2;
const NODES_AT_ONCE: usize = 1 << 14;

/// Grammar can differ between groups by enough to pass for meaning.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "about after all also among an and any are as at be been before being between both but by can \
     could did do does during each for from had has have he her him his how if in into is it it's \
     its me more most my no not of off on one only or other our out over she should so some such \
     than that the their them then there these they this those through to too toward towards under \
     up upon us use used using very via was we were what when where which while who why will with \
     within without would you your"
        .split(' ')
        .collect()
});

/// How a property's values become terms.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Words,
    Categories,
    /// The items of lists.
    Tags,
    /// Numbers, which are low below the first bound and high above the second.
    Quantities(f64, f64),
}

struct Candidate {
    term: Arc<str>,
    score: f64,
    /// The property, if the term is one of its categories.
    category_of: Option<Arc<str>>,
}

/// The candidates of each group so far.
struct Search<'a> {
    scope: &'a Scope<'a>,
    groups: &'a Groups,
    wording: &'a Wording,
    candidates: Vec<Vec<Candidate>>,
}

/// The best terms of each group, in order.
pub(super) fn distinguishing(
    scope: &Scope,
    projection: &Projection,
    groups: &Groups,
    wording: &Wording,
) -> Result<Vec<Vec<Arc<str>>>> {
    let candidates = groups.sizes.iter().map(|_| Vec::new()).collect();
    let mut search = Search { scope, groups, wording, candidates };
    let ranges = || projection.nodes.offsets().windows(2).map(|it| it[0] as usize..it[1] as usize);
    for name in &wording.features {
        let values = scope.values(projection, "features", name)?;
        ranges().try_for_each(|nodes| search.weigh(name, &values[nodes.clone()], nodes))?;
    }
    for (node_type, nodes) in
        projection.nodes.types().iter().zip(ranges()).filter(|_| wording.features.is_empty())
    {
        let table = scope.snapshot.nodes(node_type.table)?;
        let (schema, validity) = (table.schema(), table.schema().validity);
        let structural =
            [schema.key, validity.map(|it| it.start()), validity.and_then(|it| it.end())];
        for info in &schema.columns {
            let is_left_out = structural.contains(&Some(info.id))
                || groups.name.as_ref() == Some(&info.name)
                || matches!(
                    info.column_type,
                    ColumnType::Vector(_) | ColumnType::Date | ColumnType::Timestamp
                );
            if let Some(column) = table.column(info.id).filter(|_| !is_left_out) {
                let values: Vec<Value> = column.gather(&node_type.rows)?.iter().collect();
                search.weigh(&info.name, &values, nodes.clone())?;
            }
        }
    }
    Ok(search.candidates.into_par_iter().map(|it| choose(it, wording.top)).collect())
}

impl Search<'_> {
    /// Adds the candidates from one property of some nodes.
    fn weigh(&mut self, name: &Arc<str>, values: &[Value], nodes: Range<usize>) -> Result<()> {
        let grouped = self.groups.of_node[nodes].iter().zip(values);
        let holders: Vec<(u32, &Value)> = grouped
            .filter_map(|(group, value)| Some(((*group)?, value)).filter(|_| !value.is_null()))
            .collect();
        let Some(reading) = Reading::of(&holders, self.wording.features.contains(name)) else {
            return Ok(());
        };

        let mut numbers: HashMap<Cow<str>, usize> = HashMap::default();
        let (mut terms, mut totals, mut uses) = (Vec::new(), Vec::new(), Vec::new());
        let mut sizes: HashMap<u32, usize> = HashMap::default();
        for holders in holders.chunks(NODES_AT_ONCE) {
            self.scope.context.check_cancelled()?;
            let read: Vec<_> = holders.par_iter().map(|it| reading.terms(name, it.1)).collect();
            for (&(group, _), read) in holders.iter().zip(read) {
                *sizes.entry(group).or_default() += 1;
                for term in read {
                    let number = *numbers.entry(term).or_insert_with_key(|term| {
                        terms.push(term.clone());
                        totals.push(0usize);
                        terms.len() - 1
                    });
                    totals[number] += 1;
                    uses.push((group, number as u32));
                }
            }
        }
        uses.par_sort_unstable();

        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (group, size) = (uses[0].0 as usize, sizes[&uses[0].0]);
            let fewest = self.groups.sizes[group].min(2) as usize;
            let least_evidence = (LEAST_ODDS * uses.chunk_by(PartialEq::eq).count() as f64).ln();
            let scored = uses.chunk_by(PartialEq::eq).filter_map(|uses| {
                let (term, count) = (uses[0].1 as usize, uses.len());
                let outside = (totals[term] - count, holders.len() - size);
                let is_shared = count >= fewest && totals[term] > 1;
                let score = reading.score((count, size), outside, least_evidence);
                Some((score.filter(|_| is_shared)?, &terms[term]))
            });
            let mut scored: Vec<_> = scored.collect();
            scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
            // Some will turn out to repeat others.
            let best = scored.into_iter().take(2 * self.wording.top);
            self.candidates[group].extend(best.map(|(score, term)| Candidate {
                term: (**term).into(),
                score,
                category_of: (reading == Reading::Categories).then(|| name.clone()),
            }));
        }
        Ok(())
    }
}

impl Reading {
    /// `None` for values that say nothing of a group. Whole numbers are often ids, so they are
    /// quantities only if the user has named them.
    fn of(holders: &[(u32, &Value)], is_named: bool) -> Option<Self> {
        let values = || holders.iter().map(|it| it.1);
        let repeats = |distinct: usize, all: usize| distinct as f64 <= IDENTIFYING * all as f64;
        let strings: Vec<&str> = values().filter_map(as_str).collect();
        if !strings.is_empty() {
            if features::is_text(strings.iter().copied()) {
                return Some(Self::Words);
            }
            let distinct = strings.iter().collect::<HashSet<_>>().len();
            return repeats(distinct, strings.len()).then_some(Self::Categories);
        }
        let mut numbers: Vec<f64> = values().filter_map(f64::from_value).collect();
        if numbers.is_empty() {
            let has_lists = values().any(|value| matches!(value, Value::List(_)));
            return Some(if has_lists { Self::Tags } else { Self::Categories });
        }
        numbers.par_sort_unstable_by(f64::total_cmp);
        let distinct = numbers.chunk_by(PartialEq::eq).count();
        if distinct <= MOST_CODES && repeats(distinct, numbers.len()) {
            return Some(Self::Categories);
        }
        let third = numbers.len() / 3;
        (is_named || values().any(|value| matches!(value, Value::Float(_))))
            .then(|| Self::Quantities(numbers[third], numbers[numbers.len() - 1 - third]))
    }

    /// The distinct terms of one node's value of the property `name`.
    fn terms<'v>(self, name: &str, value: &'v Value) -> Vec<Cow<'v, str>> {
        let mut terms: Vec<_> = match (self, value) {
            (Self::Words, Value::String(text)) => {
                let is_telling = |word: &Cow<str>| speaks(word) && !STOP_WORDS.contains(&**word);
                features::words(text).into_iter().filter(is_telling).collect()
            }
            (Self::Quantities(low, high), _) => match f64::from_value(value) {
                Some(number) if number < low => vec![format!("low {name}").into()],
                Some(number) if number > high => vec![format!("high {name}").into()],
                _ => Vec::new(),
            },
            (_, Value::List(items)) => {
                let strings = items.iter().filter(|item| as_str(item).is_some());
                strings.filter_map(|item| whole(name, item)).collect()
            }
            (_, Value::String(_) | Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
                whole(name, value).into_iter().collect()
            }
            _ => Vec::new(),
        };
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    /// How much a term says of a group, if anything. Each side is the number of nodes that have the
    /// term, and the number that have the property. Evidence is a log-likelihood ratio.
    fn score(
        self,
        (count, size): (usize, usize),
        outside: (usize, usize),
        least_evidence: f64,
    ) -> Option<f64> {
        let share = count as f64 / size as f64;
        let elsewhere = match outside {
            (_, 0) => SHARE_OF_NOBODY,
            (count, size) => (count as f64 + 0.5) / (size as f64 + 1.0),
        };
        let least_share = if matches!(self, Self::Words | Self::Tags) { 0.02 } else { 0.1 };
        if share < least_share || share < LEAST_LIFT * elsewhere {
            return None;
        }
        let score = count as f64 * (share / elsewhere).ln();
        let against = || (size - count) as f64 * ((1.0 - share) / (1.0 - elsewhere)).ln();
        (share >= 0.5 || score + against() >= least_evidence).then_some(score)
    }
}

fn as_str(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

/// Whether a text means something by itself, as `7` and `F` do not.
fn speaks(text: &str) -> bool {
    text.len() > 1 && text.chars().any(char::is_alphabetic)
}

/// A value as one term.
fn whole<'v>(name: &str, value: &'v Value) -> Option<Cow<'v, str>> {
    match as_str(value).map(str::trim) {
        Some(text) if speaks(text) => Some(text.into()),
        _ => Captions::text(value).map(|text| format!("{name}: {text}").into()),
    }
}

/// The best candidates that do not repeat one another.
fn choose(mut candidates: Vec<Candidate>, top: usize) -> Vec<Arc<str>> {
    // Several node types may have put up the same term.
    candidates.sort_by(|a, b| a.term.cmp(&b.term));
    candidates.dedup_by(|later, first| {
        let is_same = later.term == first.term;
        first.score += if is_same { later.score } else { 0.0 };
        is_same
    });
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));

    let (mut chosen, mut said) = (Vec::<Candidate>::new(), HashSet::default());
    for candidate in candidates {
        let is_sibling =
            |it: &&Candidate| it.category_of.is_some() && it.category_of == candidate.category_of;
        let stem = |word: Cow<str>| word.strip_suffix('s').unwrap_or(&word).to_owned();
        let stems: Vec<String> = features::words(&candidate.term).into_iter().map(stem).collect();
        let is_new = candidate.category_of.is_some() || stems.iter().any(|it| !said.contains(it));
        if is_new && chosen.iter().filter(is_sibling).count() < MOST_CATEGORIES {
            said.extend(stems);
            chosen.push(candidate);
        }
        if chosen.len() == top {
            break;
        }
    }
    chosen.into_iter().filter_map(|it| Captions::text(&Value::String(it.term))).collect()
}
