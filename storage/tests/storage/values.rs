//! Every kind of value comes back unchanged, from memory, the log and a segment.

use ballroom_storage::*;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};
use rand::prelude::*;

use crate::{NO_LABELS, commit, copy_folder};

const KINDS: u32 = 13;

fn value(kind: u32, random: &mut StdRng) -> Value {
    let int = random.random::<i64>() >> random.random_range(0..64);
    let date = micros_to_date(random.random_range(-3_000_000..2_900_000) * MICROS_PER_DAY);
    let time = civil::time(23, 0, 59, random.random_range(0..1_000_000_000));
    let offset = Offset::from_seconds(random.random_range(-50..50) * 900).unwrap();
    let len = random.random_range(0..4);
    match kind {
        _ if random.random_bool(0.1) => Value::Null,
        0 => Value::Bool(random.random()),
        1 => Value::Int(*[int, i64::MIN, i64::MAX].choose(random).unwrap()),
        2 => {
            Value::Float(*[int as f64 / 3.0, -0.0, f64::NAN, f64::INFINITY].choose(random).unwrap())
        }
        3 => (0..len).map(|_| random.random::<char>()).collect::<String>().into(),
        4 => date.into(),
        5 => Value::LocalTime(time),
        6 => Value::Time(OffsetTime { time, offset }),
        7 => Value::LocalDateTime(date.to_datetime(time)),
        8 => {
            let named = TimeZone::get("Europe/Oslo").unwrap_or(TimeZone::UTC);
            let zone = [named, TimeZone::fixed(offset)].into_iter().choose(random).unwrap();
            Timestamp::from_nanosecond(int.into()).unwrap().to_zoned_datetime(zone).into()
        }
        9 => micros_to_timestamp(int >> 8),
        10 => Duration { months: int, days: !int, seconds: int / 7, nanos: 999_999_999 }.into(),
        11 => Vec::from_iter((0..9).map(|at| if at < 3 * len { -(at as f32) } else { 0.0 })).into(),
        _ => Vec::from_iter((0..len).map(|_| value(random.random_range(0..KINDS), random))).into(),
    }
}

#[test]
fn values_of_one_kind_and_of_mixed_kinds_come_back_unchanged() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(3));
    let store = Store::open(folder.path()).unwrap();
    commit(&store, |transaction| transaction.create_subgraph("first", "").unwrap());
    let mut row = || -> Vec<(String, Value)> {
        let kinds: Vec<u32> = (0..KINDS).chain([random.random_range(0..KINDS)]).collect();
        let values = kinds.into_iter().map(|kind| value(kind, &mut random));
        values.enumerate().map(|(at, value)| (format!("p{at}"), value)).collect()
    };
    let rows: Vec<_> = (0..300).map(|_| row()).collect();
    commit(&store, |transaction| {
        rows.iter().for_each(|row| _ = transaction.create_node(NO_LABELS, row).unwrap());
    });
    let (in_memory, logged) = (store.snapshot(), Store::open(copy_folder(folder.path())).unwrap());
    drop(store);
    for snapshot in [in_memory, logged.snapshot(), Store::open(&folder).unwrap().snapshot()] {
        let nodes = snapshot.nodes(NodeTableId::OPEN).unwrap();
        for (index, (name, _)) in rows[0].iter().enumerate() {
            let column = nodes.column(nodes.schema().column(name).unwrap().id).unwrap();
            let scanned = column.scan(0..nodes.bound()).unwrap();
            for (row, values) in rows.iter().enumerate() {
                // As text, so that NaN equals itself and zones and the sign of zero count.
                let expected = format!("{:?}", values[index].1);
                assert_eq!(format!("{:?}", column.get(row as u32).unwrap()), expected);
                assert_eq!(format!("{:?}", scanned.get(row)), expected);
            }
        }
    }
}

#[test]
fn windows_see_what_the_rules_of_time_say() {
    let (january, march) = (Lifetime::From(1, Some(32)), Lifetime::From(60, None));
    assert!(Window::AsOf(1).sees(january) && !Window::AsOf(32).sees(january));
    assert!(!Window::During(32, 60).sees(january) && !Window::During(32, 60).sees(march));
    assert!(Window::During(31, 61).sees(january) && Window::During(31, 61).sees(march));
    assert!(!Window::During(0, 9).sees(Lifetime::From(5, Some(5))));
    assert!(Window::AsOf(9).sees(Lifetime::At(5)) && !Window::During(6, 9).sees(Lifetime::At(5)));
    assert!(Window::During(6, 9).for_event_ends().sees(Lifetime::At(5)));
    assert!(Window::During(9, 0).sees(Lifetime::Always));
}
