//! The pages of `docs/`, built into the shell, and as much of Markdown as they use.

use std::sync::LazyLock;

use regex::Regex;

macro_rules! pages {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../docs/", $name, ".md")))),*] };
}

/// In the order in which a search tries them.
pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let pages = pages!(
        "language" "time" "functions" "files" "procedures" "methods" "communities"
        "describe_communities" "plot" "embed" "nearest" "walks" "links" "evolve"
        "evaluate_communities" "evaluate_embedding" "evaluate_links" "history" "refresh" "catalog"
        "maintenance" "tuning" "limits" "storage" "shell" "migrating" "tutorial" "rust" "python"
    );
    pages.into_iter().map(|(name, text)| Page { name, text, blocks: blocks(text) }).collect()
});

pub struct Page {
    pub name: &'static str,
    pub text: &'static str,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Paragraph(String),
    /// An item of a list, with its bullet or number.
    Item(String, String),
    Code(Vec<&'static str>),
    Table(Table),
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Page {
    pub fn named(name: &str) -> Option<&'static Self> {
        PAGES.iter().find(|page| page.name.eq_ignore_ascii_case(name))
    }

    /// The page with a procedure in its title.
    pub fn of_procedure(name: &str) -> Option<&'static Self> {
        PAGES.iter().find(|page| code_spans(page.title()).any(|it| it.eq_ignore_ascii_case(name)))
    }

    pub fn title(&self) -> &str {
        match self.blocks.first() {
            Some(Block::Heading(title)) => title,
            _ => self.name,
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Table(table) => Some(table),
            _ => None,
        })
    }

    /// The other pages that this one links to, in the order of their first links.
    pub fn linked(&self) -> Vec<&'static Self> {
        let link =
            |page: &'static Self| Some((self.text.find(&format!("({}.md", page.name))?, page));
        let mut linked: Vec<_> = PAGES.iter().filter_map(link).collect();
        linked.sort_by_key(|(position, _)| *position);
        linked.into_iter().map(|(_, page)| page).collect()
    }
}

/// What stands between backticks.
pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The name that `code` starts with.
pub fn leading_name(code: &str) -> &str {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn blocks(text: &'static str) -> Vec<Block> {
    let (mut blocks, mut lines) = (Vec::new(), text.lines().peekable());
    while let Some(line) = lines.next() {
        let start = line.trim_start();
        let mut run = |continues: &dyn Fn(&str) -> bool| {
            let rest = std::iter::from_fn(|| lines.next_if(|next| continues(next)));
            [line].into_iter().chain(rest).collect::<Vec<_>>()
        };
        blocks.push(if start.is_empty() {
            continue;
        } else if start.starts_with("```") {
            let indent = line.len() - start.len();
            let code = lines.by_ref().take_while(|line| line.trim() != "```");
            Block::Code(code.map(|line| line.get(indent..).unwrap_or_default()).collect())
        } else if line.starts_with("    ") {
            Block::Code(run(&|next| next.starts_with("    ")).iter().map(|it| &it[4..]).collect())
        } else if line.starts_with('#') {
            Block::Heading(plain(line.trim_start_matches(['#', ' '])))
        } else if line.starts_with('|') {
            let mut rows = run(&|next| next.starts_with('|')).into_iter().map(cells);
            let header = rows.next().unwrap_or_default();
            Block::Table(Table { header, rows: rows.skip(1).collect() })
        } else {
            let text = run(&|next| !next.trim().is_empty() && bullet(next).is_none()).join(" ");
            match bullet(&text) {
                Some((bullet, rest)) => Block::Item(bullet.into(), plain(rest)),
                None => Block::Paragraph(plain(&text)),
            }
        });
    }
    blocks
}

fn bullet(line: &str) -> Option<(&str, &str)> {
    let is_number = |it: &str| it.strip_suffix('.').is_some_and(|it| it.parse::<u8>().is_ok());
    line.split_once(' ').filter(|(first, _)| *first == "-" || is_number(first))
}

fn cells(line: &str) -> Vec<String> {
    let line = line.trim().replace("\\|", "\0");
    let inner = line[1..].strip_suffix('|').unwrap_or(&line[1..]);
    inner.split('|').map(|cell| plain(cell.trim()).replace('\0', "|")).collect()
}

/// Text without its links and emphasis.
fn plain(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"!?\[([^\[\]]*)\]\([^() ]+\)|\*\*([^* ][^*]*)\*\*").expect("a valid pattern")
    });
    MARKUP.replace_all(text, "$1$2").into()
}
