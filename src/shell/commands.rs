//! The shell's own commands, which start with a colon.

use super::report::Stop;

pub struct Command {
    pub name: &'static str,
    pub argument: &'static str,
    pub purpose: &'static str,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    Help,
    Schema,
    Format,
    Timing,
    Parameter,
    Read,
    Quit,
}

pub static COMMANDS: [Command; 7] = [
    Command {
        name: "help",
        argument: "[TOPIC]",
        purpose: "Explains a procedure, a function or a keyword, or shows a page of the manual",
        action: Action::Help,
    },
    Command {
        name: "schema",
        argument: "[NAME]",
        purpose: "Shows the tables, subgraphs and stored results, or one of them",
        action: Action::Schema,
    },
    Command {
        name: "format",
        argument: "[FORMAT]",
        purpose: "Prints rows as table, csv, json or jsonl",
        action: Action::Format,
    },
    Command {
        name: "timing",
        argument: "[on|off]",
        purpose: "Says how long each statement takes",
        action: Action::Timing,
    },
    Command {
        name: "param",
        argument: "[NAME = VALUE]",
        purpose: "Gives $NAME a value, as JSON or an expression; alone, lists the parameters",
        action: Action::Parameter,
    },
    Command { name: "read", argument: "FILE", purpose: "Runs a script", action: Action::Read },
    Command { name: "quit", argument: "", purpose: "Leaves", action: Action::Quit },
];

/// The command with this name, or another that people try for it.
pub fn find(name: &str) -> Result<Action, Stop> {
    let lowered = name.to_lowercase();
    let wanted = match &*lowered {
        "exit" | "q" => "quit",
        "?" | "h" => "help",
        name => name,
    };
    COMMANDS.iter().find(|it| it.name == wanted).map(|it| it.action).ok_or_else(|| {
        let names: Vec<_> = COMMANDS.iter().map(|it| format!(":{}", it.name)).collect();
        Stop::new(&format!("there is no command `:{name}`"))
            .with_hint(Some(&format!("the commands are {}", names.join(", "))))
    })
}
