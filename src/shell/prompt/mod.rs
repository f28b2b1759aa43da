//! The prompt.

mod complete;
mod highlight;
mod history;
mod place;
mod tokens;

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use nu_ansi_term::{Color, Style};
use parking_lot::Mutex;
use reedline::{
    ColumnarMenu, DefaultHinter, Emacs, KeyCode, KeyModifiers, MenuBuilder, Prompt, PromptEditMode,
    PromptHistorySearch, PromptHistorySearchStatus, Reedline, ReedlineEvent, ReedlineMenu, Signal,
    ValidationResult, Validator, default_emacs_keybindings,
};

use super::catalog::Catalog;
use super::report::{Stop, say};
use super::runner::{Runner, command_on};
use super::terminal::Screen;
use super::watcher;
use crate::Splitter;

const MENU: &str = "completion";
const CONTINUATION: &str = "     ...> ";

pub fn run(runner: &mut Runner, is_temporary: bool) -> Result<(), Stop> {
    // The editor reads Ctrl-C as a key, so the signal comes only while a statement runs.
    watcher::catch_interrupts()?;
    let version = env!("CARGO_PKG_VERSION");
    say(&format!("Ballroom {version}. End each statement with `;`. Type :help for help."));
    if is_temporary {
        say("This database is temporary. To keep one, run: ballroom FOLDER");
    }
    let catalog = Arc::default();
    // The editor talks to the terminal through standard output.
    let mut editor = Screen::Out.is_terminal().then(|| editor(&catalog));
    while !runner.has_quit {
        watcher::forget_interrupt();
        let prompt = Greeting { in_transaction: runner.session.in_transaction() };
        let typed = match &mut editor {
            Some(editor) => {
                // If the listings fail, the old names serve, and the next statement will say why.
                if let Ok(latest) = runner.catalog() {
                    *catalog.lock() = latest;
                }
                read_edited(editor, &prompt)
            }
            None => read_plain(&prompt),
        };
        let typed = typed.map_err(|cause| Stop::because("cannot read from the terminal", cause))?;
        let Some(text) = typed else { break };
        watcher::forget_interrupt();
        if let Err(Stop(message)) = runner.run_text(None, with_colon(&text).as_bytes()) {
            // The terminal has echoed `^C`.
            say(&format!("{}{message}", if watcher::is_interrupted() { "\n" } else { "" }));
        }
    }
    Ok(())
}

fn editor(catalog: &Arc<Mutex<Catalog>>) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let open_or_next = vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(open_or_next));
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
    let menu = ColumnarMenu::default()
        .with_name(MENU)
        .with_marker("> ")
        // Typing past the word closes it, or Enter would pick from it and not run the statement.
        .with_word_chars("_")
        .with_text_style(Style::new())
        .with_description_text_style(Style::new().dimmed());
    let editor = Reedline::create()
        .use_bracketed_paste(true)
        .with_ansi_colors(Screen::Out.has_colour())
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_validator(Box::new(Finished))
        .with_highlighter(Box::new(highlight::Colours))
        .with_history(Box::new(history::open()))
        .with_completer(Box::new(complete::Completion(catalog.clone())))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true);
    // Without colour a suggestion from the history would look as if it had been typed.
    match Screen::Out.has_colour() {
        true => {
            editor.with_hinter(Box::new(DefaultHinter::default().with_style(Style::new().dimmed())))
        }
        false => editor,
    }
}

/// The next entry, or `None` at the end of the input.
fn read_edited(editor: &mut Reedline, prompt: &Greeting) -> io::Result<Option<String>> {
    let signal = editor.read_line(prompt)?;
    // Saved at once, so that it outlives a closed window. Losing it is no reason to stop.
    let _ = editor.sync_history();
    Ok(match signal {
        Signal::Success(text) => Some(text),
        Signal::CtrlD => None,
        _ => Some(String::new()),
    })
}

fn read_plain(prompt: &Greeting) -> io::Result<Option<String>> {
    let mut text = String::new();
    write!(io::stderr(), "{}> ", prompt.render_prompt_left())?;
    while io::stdin().read_line(&mut text)? > 0 {
        if is_finished(&text) {
            return Ok(Some(text));
        }
        write!(io::stderr(), "{CONTINUATION}")?;
    }
    Ok(None)
}

/// Reads what people try first, such as `exit` or `.help`, as the command that they mean.
fn with_colon(text: &str) -> Cow<'_, str> {
    let line = text.trim().trim_end_matches(';');
    match line.strip_prefix(['.', '\\']) {
        Some(command) if !command.contains('\n') => format!(":{command}").into(),
        _ if ["help", "exit", "quit"].contains(&&*line.to_lowercase()) => format!(":{line}").into(),
        _ => text.into(),
    }
}

/// Whether the last statement has its `;`.
fn is_finished(text: &str) -> bool {
    let mut splitter = Splitter::new();
    for line in with_colon(text).split_inclusive('\n') {
        if command_on(line, &splitter).is_none() {
            splitter.push(line);
        }
    }
    !splitter.is_incomplete()
}

/// Makes Enter start a new line until the entry is finished.
struct Finished;

impl Validator for Finished {
    fn validate(&self, text: &str) -> ValidationResult {
        if is_finished(text) { ValidationResult::Complete } else { ValidationResult::Incomplete }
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
        format!("{}{CONTINUATION}", if self.in_transaction { " " } else { "" }).into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let is_failing = matches!(search.status, PromptHistorySearchStatus::Failing);
        format!(" ({}: {})> ", if is_failing { "not found" } else { "search" }, search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        if self.in_transaction { Color::Yellow } else { Color::Blue }
    }

    fn get_prompt_multiline_color(&self) -> Color {
        self.get_prompt_color()
    }

    fn get_indicator_color(&self) -> Color {
        self.get_prompt_color()
    }
}
