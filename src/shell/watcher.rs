//! What the user and a running statement hear of each other: notices, progress and Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use super::report::{self, Stop};
use super::terminal::Screen;
use crate::{Observer, Progress};

/// A statement that ends this soon draws no bar.
const PATIENCE: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(100);
/// A narrower window has room for the figures alone.
const WIDTH_FOR_A_BAR: usize = 60;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C stops statements, not the process.
pub fn catch_interrupts() -> Result<(), Stop> {
    match ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Relaxed)) {
        // The shell may run twice in one process.
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        Err(cause) => Err(Stop::because("cannot listen for Ctrl-C", cause)),
    }
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}

pub fn forget_interrupt() {
    IS_INTERRUPTED.store(false, Relaxed);
}

/// Prints notices as they arise and, on a terminal, one bar of progress.
pub struct Watcher {
    draws_bars: bool,
    statement: Mutex<Statement>,
}

struct Statement {
    started: Instant,
    notices: Vec<String>,
    phase: Option<Phase>,
    bar: Option<ProgressBar>,
}

/// When a phase was first heard of and how far it had come, which give its pace.
struct Phase {
    first: Progress,
    since: Instant,
}

impl Statement {
    fn new() -> Self {
        Self { started: Instant::now(), notices: Vec::new(), phase: None, bar: None }
    }
}

impl Watcher {
    pub fn new() -> Self {
        Self { draws_bars: Screen::Err.is_terminal(), statement: Mutex::new(Statement::new()) }
    }

    pub fn start_statement(&self) {
        *self.statement.lock() = Statement::new();
    }

    pub fn clear_progress(&self) {
        if let Some(bar) = self.statement.lock().bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Observer for Watcher {
    fn notice(&self, text: &str) {
        let mut statement = self.statement.lock();
        // A statement that proves unfit for a stream is planned twice.
        if statement.notices.iter().any(|said| said == text) {
            return;
        }
        statement.notices.push(text.into());
        match &statement.bar {
            Some(bar) => bar.suspend(|| report::notice(text)),
            None => report::notice(text),
        }
    }

    fn progress(&self, progress: Progress) {
        if !self.draws_bars {
            return;
        }
        let Statement { started, phase, bar, .. } = &mut *self.statement.lock();
        phase.take_if(|it| it.first.phase != progress.phase || it.first.done > progress.done);
        let phase = phase.get_or_insert_with(|| Phase { first: progress, since: Instant::now() });
        if started.elapsed() < PATIENCE {
            return;
        }
        let loss = progress.loss.map(|loss| format!("  loss {loss:.4}"));
        let left = phase.time_left(progress).map(|left| format!("  {} left", clock(left)));
        let is_new = bar.is_none();
        let bar = bar.get_or_insert_with(new_bar);
        bar.set_prefix(progress.phase);
        bar.update(|state| {
            state.set_len(progress.total.max(1));
            state.set_pos(progress.done);
        });
        bar.set_message(loss.unwrap_or_default() + &left.unwrap_or_default());
        if is_new {
            bar.enable_steady_tick(TICK);
        }
    }

    fn is_cancelled(&self) -> bool {
        is_interrupted()
    }
}

impl Phase {
    fn time_left(&self, now: Progress) -> Option<f64> {
        let done = Some(now.done - self.first.done).filter(|&done| done > 0)?;
        let left = now.total.saturating_sub(now.done);
        Some(self.since.elapsed().as_secs_f64() * left as f64 / done as f64)
    }
}

fn clock(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn new_bar() -> ProgressBar {
    let colour = if Screen::Err.has_colour() { ".cyan" } else { "" };
    let template = match Screen::Err.width() {
        Some(..WIDTH_FOR_A_BAR) => "{prefix} {percent}%{wide_msg}".into(),
        _ => format!("{{spinner}} {{prefix}} {{bar:16{colour}}} {{percent:>3}}%{{wide_msg}}"),
    };
    let style = ProgressStyle::with_template(&template).expect("the template is well formed");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style)
}
