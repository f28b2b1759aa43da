//! Reads the scenarios of a feature file, with outlines expanded.

pub type Table = Vec<Vec<String>>;

#[derive(Clone, Default)]
pub struct Step {
    /// Without its keyword.
    pub text: String,
    pub block: String,
    pub table: Table,
}

#[derive(Clone, Default)]
pub struct Scenario {
    pub title: String,
    /// Which row of an outline's examples it is, from 1.
    pub example: Option<usize>,
    pub steps: Vec<Step>,
}

#[derive(Default)]
struct Section {
    is_background: bool,
    scenario: Scenario,
    examples: Vec<Table>,
}

const KEYWORDS: [&str; 6] = ["Given ", "When ", "Then ", "And ", "But ", "* "];

pub fn scenarios(feature: &str) -> Vec<Scenario> {
    let (backgrounds, sections): (Vec<_>, Vec<_>) =
        sections(feature).into_iter().partition(|section| section.is_background);
    let background: Vec<_> = backgrounds.into_iter().flat_map(|it| it.scenario.steps).collect();
    let mut all = Vec::new();
    for Section { mut scenario, examples, .. } in sections {
        scenario.steps.splice(..0, background.iter().cloned());
        let rows = examples.iter().flat_map(|table| table.iter().skip(1).map(|r| (&table[0], r)));
        all.extend(rows.zip(1..).map(|((names, row), at)| filled(&scenario, at, names, row)));
        if examples.is_empty() {
            all.push(scenario);
        }
    }
    all
}

fn sections(feature: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut lines = feature.lines();
    while let Some(raw) = lines.next() {
        let line = raw.trim();
        let (heading, title) = line.split_once(':').unwrap_or_default();
        if let "Background" | "Scenario" | "Example" | "Scenario Outline" | "Scenario Template" =
            heading
        {
            let scenario = Scenario { title: title.trim().into(), ..Scenario::default() };
            let is_background = heading == "Background";
            sections.push(Section { is_background, scenario, examples: Vec::new() });
            continue;
        }
        let Some(Section { scenario, examples, .. }) = sections.last_mut() else { continue };
        let step = KEYWORDS.iter().find_map(|keyword| line.strip_prefix(keyword));
        if let Some(text) = step {
            let text = text.trim_end_matches('#').trim().into();
            scenario.steps.push(Step { text, ..Step::default() });
        } else if let "Examples" | "Scenarios" = heading {
            examples.push(Table::new());
        } else if let Some(step) = scenario.steps.last_mut() {
            if line.starts_with('|') {
                examples.last_mut().unwrap_or(&mut step.table).push(cells(line));
            } else if line.starts_with("\"\"\"") {
                let indent = &raw[..raw.len() - raw.trim_start().len()];
                let block = lines.by_ref().take_while(|line| line.trim() != "\"\"\"");
                let block = block.map(|line| line.strip_prefix(indent).unwrap_or(line));
                step.block = block.collect::<Vec<_>>().join("\n");
            } else if !line.is_empty() && !line.starts_with(['#', '@']) {
                // As a step that nothing implements, it fails its scenario.
                scenario.steps.push(Step { text: line.into(), ..Step::default() });
            }
        }
    }
    sections
}

fn cells(line: &str) -> Vec<String> {
    let (mut cells, mut cell) = (Vec::new(), String::new());
    let mut chars = line.chars().skip(1);
    while let Some(c) = chars.next() {
        match c {
            '|' => cells.push(std::mem::take(&mut cell).trim_matches([' ', '\t']).to_owned()),
            '\\' => match chars.next() {
                Some('n') => cell.push('\n'),
                Some(c @ ('|' | '\\')) => cell.push(c),
                other => cell.extend(['\\'].into_iter().chain(other)),
            },
            _ => cell.push(c),
        }
    }
    cells
}

fn filled(outline: &Scenario, example: usize, names: &[String], row: &[String]) -> Scenario {
    let fill = |text: &String| {
        let cells = names.iter().zip(row);
        cells.fold(text.clone(), |text, (name, cell)| text.replace(&format!("<{name}>"), cell))
    };
    let steps = outline.steps.iter().map(|step| Step {
        text: fill(&step.text),
        block: fill(&step.block),
        table: step.table.iter().map(|row| row.iter().map(fill).collect()).collect(),
    });
    Scenario { title: outline.title.clone(), example: Some(example), steps: steps.collect() }
}
