//! The engines against their definitions and on real graphs.

mod clustering;
mod data;
mod dynamic;
mod embedding;
mod links;
mod metrics;
mod modularity;

/// What `work` gives on a pool of so many threads.
fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// A monitor that asks every computation to stop.
struct Cancelling;

impl ballroom_engines::Monitor for Cancelling {
    fn is_cancelled(&self) -> bool {
        true
    }

    fn report(&self, _: ballroom_engines::Progress) {}
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "found {found}, expected {expected}");
}
