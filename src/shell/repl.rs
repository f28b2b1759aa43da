//! The prompt.

use std::borrow::Cow;

use crate::Splitter;
use reedline::{
    Prompt, PromptEditMode, PromptHistorySearch, Reedline, Signal, ValidationResult, Validator,
};

use super::report::say;
use super::runner::{Runner, Stop};

pub fn run(runner: &mut Runner, is_temporary: bool) -> Result<(), Stop> {
    // The editor reads Ctrl-C as a key, so the signal comes only while a statement runs.
    let statement = runner.session.cancel_handle();
    ctrlc::set_handler(move || statement.cancel())
        .map_err(|cause| Stop::because("cannot listen for Ctrl-C", cause))?;

    let version = env!("CARGO_PKG_VERSION");
    say(&format!("Ballroom {version}. End each statement with `;`. Leave with :quit or Ctrl-D."));
    if is_temporary {
        say("This database is temporary. To keep one, run: ballroom FOLDER");
    }
    let mut editor =
        Reedline::create().with_validator(Box::new(Finished)).use_bracketed_paste(true);
    loop {
        let prompt = Greeting { in_transaction: runner.session.in_transaction() };
        let signal = editor.read_line(&prompt);
        match signal.map_err(|cause| Stop::because("cannot read from the terminal", cause))? {
            Signal::CtrlD => return Ok(()),
            Signal::Success(text) if is_quit(&text) => return Ok(()),
            Signal::Success(text) => {
                if let Err(Stop(message)) = runner.run_script("<prompt>", text.as_bytes()) {
                    say(&message);
                }
            }
            _ => {}
        }
    }
}

fn is_quit(text: &str) -> bool {
    text.trim().trim_end_matches(';') == ":quit"
}

/// Makes Enter start a new line until the last statement has its `;`.
struct Finished;

impl Validator for Finished {
    fn validate(&self, text: &str) -> ValidationResult {
        let mut splitter = Splitter::new();
        splitter.push(text);
        match splitter.is_incomplete() && !is_quit(text) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Complete,
        }
    }
}

struct Greeting {
    in_transaction: bool,
}

impl Prompt for Greeting {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        if self.in_transaction { "ballroom*" } else { "ballroom" }.into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "     ...> ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!(" (search: {})> ", search.term).into()
    }
}
