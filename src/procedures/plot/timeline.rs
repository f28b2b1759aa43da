//! The sizes of a result's communities over the commits that changed them, and what befell them.

use std::collections::BTreeMap;

use ballroom_storage::Value;
use foldhash::HashMap;
use serde_json::{Value as Json, json};

use crate::convert::FromValue;
use crate::error::Result;
use crate::maintain::history::{self, Retention};
use crate::procedures::describe::{Captions, Groups};
use crate::procedures::projection::Scope;
use crate::results::{Definition, Summary};

const MOST_COLUMNS: usize = 240;
/// The communities beyond these share one band.
const MOST_BANDS: usize = 48;

/// What is known of a result's past.
#[derive(Default)]
struct Past {
    /// The commits that changed something, each with the subgraph's time then.
    steps: BTreeMap<u64, Value>,
    /// Each community's size after some of those commits, in order.
    sizes: BTreeMap<u64, Vec<(u64, u64)>>,
    /// Where the former members of a community have gathered, if anywhere.
    heirs: HashMap<u64, u64>,
}

struct Event {
    commit: u64,
    time: Value,
    kind: String,
    community: u64,
    other: Option<u64>,
    size: u64,
}

/// The page's timeline, if the groups are a result that is maintained or has changed.
pub(super) fn of(scope: &Scope, groups: &Groups) -> Result<Option<Json>> {
    let Scope { snapshot, context, .. } = *scope;
    let Some(result) = groups.name.as_ref().and_then(|name| snapshot.catalog().result(name)) else {
        return Ok(None);
    };
    let events = history::events(snapshot, &result.name, context)?;
    let events: Vec<Event> = events.iter().filter_map(|row| Event::of(row)).collect();
    let is_exact = matches!(Retention::of(&Definition::of(result)?), Retention::ForGood);
    let past = match is_exact {
        true => Past::replayed(scope, &result.name)?,
        false => Past::sketched(&events, groups, snapshot.commit_number()),
    };
    let is_maintained = Summary::of(snapshot, &result.name)?.is_maintained;
    let least_steps = if is_maintained { 1 } else { 2 + usize::from(!is_exact) };
    Ok((past.steps.len() >= least_steps).then(|| past.to_json(&events, is_exact)))
}

impl Event {
    fn of(row: &[Value]) -> Option<Self> {
        let [commit, _, time, kind, community, other, size] = row else { return None };
        Some(Self {
            commit: u64::from_value(commit)?,
            time: time.clone(),
            kind: String::from_value(kind)?,
            community: u64::from_value(community)?,
            other: u64::from_value(other),
            size: u64::from_value(size)?,
        })
    }
}

impl Past {
    /// From every change of membership.
    fn replayed(scope: &Scope, name: &str) -> Result<Self> {
        let (mut past, mut current) = (Self::default(), HashMap::default());
        let mut stays = Vec::new();
        history::replay(scope.snapshot, name, scope.context, |commit, time, changes| {
            past.steps.insert(commit, time);
            for (node, community) in changes {
                let former = match community {
                    Some(community) => current.insert(node, (community, commit)),
                    None => current.remove(&node),
                };
                stays.extend(former.map(|(former, since)| (former, node, commit - since)));
                for (community, change) in [(former.map(|it| it.0), -1), (community, 1)] {
                    let Some(community) = community else { continue };
                    let sizes = past.sizes.entry(community).or_default();
                    let size = sizes.last().map_or(0, |it| it.1).saturating_add_signed(change);
                    sizes.pop_if(|last| last.0 == commit);
                    sizes.push((commit, size));
                }
            }
        })?;
        let now = |node| current.get(&node).map(|it| it.0);
        past.heirs =
            heirs(stays.into_iter().map(|(former, node, length)| (former, now(node), length)));
        Ok(past)
    }

    /// From the sizes at which communities began and ended, and those that they have `now`.
    fn sketched(events: &[Event], groups: &Groups, now: u64) -> Self {
        let mut past = Self::default();
        for event in events {
            past.steps.insert(event.commit, event.time.clone());
            let sizes = past.sizes.entry(event.community).or_default();
            match &*event.kind {
                "birth" | "split" => sizes.push((event.commit, event.size)),
                _ => sizes.extend([(event.commit, event.size), (event.commit, 0)]),
            }
        }
        past.steps.entry(now).or_default();
        for (id, &size) in groups.values.iter().filter_map(u64::from_value).zip(&groups.sizes) {
            past.sizes.entry(id).or_default().push((now, size.into()));
        }
        past
    }

    fn to_json(&self, events: &[Event], is_exact: bool) -> Json {
        let steps: Vec<_> = self.steps.iter().collect();
        let count = steps.len().min(MOST_COLUMNS);
        let columns: Vec<_> =
            (0..count).map(|at| steps[at * (steps.len() - 1) / (count - 1).max(1)]).collect();
        let commits: Vec<u64> = columns.iter().map(|it| *it.0).collect();
        let sizes = |known: &[(u64, u64)]| -> Vec<u64> {
            commits.iter().map(|&commit| size_at(known, commit, is_exact)).collect()
        };

        let area = |known: &[(u64, u64)]| sizes(known).iter().sum::<u64>();
        let mut ranked: Vec<_> = self.sizes.iter().map(|(&id, known)| (area(known), id)).collect();
        ranked.retain(|&(area, _)| area > 0);
        ranked.sort_by_key(|&(area, id)| (std::cmp::Reverse(area), id));
        let (bands, others) = ranked.split_at(ranked.len().min(MOST_BANDS));
        let mut rest = vec![0; count];
        for (_, id) in others {
            rest.iter_mut().zip(sizes(&self.sizes[id])).for_each(|(sum, size)| *sum += size);
        }

        let mut totals: BTreeMap<&str, usize> = BTreeMap::new();
        events.iter().for_each(|event| *totals.entry(&event.kind).or_default() += 1);
        let shown =
            events.iter().filter(|event| bands.iter().any(|band| band.1 == event.community));
        let shown = shown.map(|event| {
            let column = commits.partition_point(|&commit| commit < event.commit);
            json!({
                "column": column.min(count - 1),
                "kind": event.kind,
                "community": event.community.to_string(),
                "other": event.other.map(|other| other.to_string()),
                "size": event.size,
            })
        });
        let column = |(commit, time): &(&u64, &Value)| {
            let time = Captions::text(time);
            json!({ "commit": commit, "time": time.as_deref() })
        };
        let band = |(_, id): &(u64, u64)| {
            let heir = self.heirs.get(id).map(u64::to_string);
            json!({ "id": id.to_string(), "sizes": sizes(&self.sizes[id]), "heir": heir })
        };
        json!({
            "columns": columns.iter().map(column).collect::<Json>(),
            "steps": steps.len(),
            "bands": bands.iter().map(band).collect::<Json>(),
            "rest": rest,
            "restCount": self.sizes.len() - bands.len(),
            "events": shown.collect::<Json>(),
            "totals": totals,
            "isExact": is_exact,
        })
    }
}

/// The community that now has at least a third of each one's former members, by the time they spent
/// there. Each stay is a former community, the node's present one, and a length.
fn heirs(stays: impl Iterator<Item = (u64, Option<u64>, u64)>) -> HashMap<u64, u64> {
    let mut lengths: HashMap<u64, BTreeMap<Option<u64>, u64>> = HashMap::default();
    for (former, present, length) in stays {
        *lengths.entry(former).or_default().entry(present).or_default() += length;
    }
    let heir = |(former, lengths): (u64, BTreeMap<Option<u64>, u64>)| {
        let (heir, most) = lengths.iter().filter(|it| it.0.is_some()).max_by_key(|it| it.1)?;
        (3 * most >= lengths.values().sum()).then_some((former, (*heir)?))
    };
    lengths.into_iter().filter_map(heir).collect()
}

/// A size holds until the next if all are known, and else runs straight to it.
fn size_at(known: &[(u64, u64)], commit: u64, is_exact: bool) -> u64 {
    let (before, after) = known.split_at(known.partition_point(|it| it.0 <= commit));
    match (before.last(), after.first()) {
        (Some(&(from, size)), Some(&(to, next))) if !is_exact => {
            let along = (commit - from) as f64 / (to - from) as f64;
            (size as f64 + along * (next as f64 - size as f64)).round() as u64
        }
        (last, _) => last.map_or(0, |it| it.1),
    }
}
