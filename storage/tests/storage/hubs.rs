//! Reading a few of a hub's edges.

use ballroom_storage::{Direction, Store};

use crate::{NO_LABELS, NO_PROPERTIES, commit};

#[test]
fn the_edge_at_each_place_is_that_of_the_whole_list_however_it_is_stored() {
    let store = Store::temporary().unwrap();
    let hub = commit(&store, |it| it.create_node(NO_LABELS, NO_PROPERTIES).unwrap());
    let others: Vec<_> = commit(&store, |it| {
        (0..500).map(|_| it.create_node(NO_LABELS, NO_PROPERTIES).unwrap()).collect()
    });
    for (round, count) in [3000, 300, 30, 30].into_iter().enumerate() {
        store.checkpoint().unwrap();
        let edge = commit(&store, |it| {
            let far = (0..count).map(|at| others[(at * at + round) % others.len()]);
            let edges = far.map(|far| it.create_edge("K", far, hub, NO_PROPERTIES).unwrap());
            let edge = edges.max().unwrap();
            if round == 3 {
                it.delete_edge(ballroom_storage::EdgeId { row: 7, ..edge }).unwrap();
            }
            edge
        });
        let snapshot = store.snapshot();
        let (edges, mut all, mut found) = (snapshot.edges(edge.set).unwrap(), vec![], vec![]);
        edges.incident(hub.row, Direction::In, &mut Vec::new(), &mut all).unwrap();
        for place in 0..all.len() as u32 {
            edges.incident_at(hub.row, Direction::In, &[place], &mut found).unwrap();
        }
        assert!(found == all);
    }
}
