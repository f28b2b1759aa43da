//! The methods of `embed`, and their options.

use ballroom_engines::{csadw, mgtcom, propagate, skipgram};

use crate::error::Result;
use crate::options::Options;
use crate::procedures::arguments::{is_paper, seed, set};
use crate::procedures::projection::Window;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    Mgtcom,
    Csadw,
    Node2vec,
    Propagate,
}

pub(super) const METHODS: [(&str, Name); 4] = [
    ("mgtcom", Name::Mgtcom),
    ("csadw", Name::Csadw),
    ("node2vec", Name::Node2vec),
    ("propagate", Name::Propagate),
];

pub(super) enum Method {
    Mgtcom(mgtcom::Options, Option<Window>),
    Csadw(csadw::Options),
    Node2vec { p: f32, q: f32, training: skipgram::Options },
    Propagate(propagate::Options),
}

impl Method {
    pub fn read(name: Name, options: &mut Options) -> Result<Self> {
        Ok(match name {
            Name::Mgtcom => Self::Mgtcom(read_mgtcom(options)?, Window::read(options)?),
            Name::Csadw => Self::Csadw(read_csadw(options)?),
            Name::Node2vec => {
                let mut training = preset(options, skipgram::Options::paper)?;
                read_training(&mut training, options)?;
                let (p, q) = (options.float("p")?, options.float("q")?);
                Self::Node2vec { p: p.unwrap_or(1.0), q: q.unwrap_or(1.0), training }
            }
            Name::Propagate => {
                let mut settings =
                    propagate::Options { seed: seed(options)?, ..Default::default() };
                set(&mut settings.dim, options.count("dim")?);
                settings.rounds = options.count("rounds")?;
                Self::Propagate(settings)
            }
        })
    }
}

/// The settings that the other options change.
fn preset<T: Default>(options: &mut Options, paper: fn() -> T) -> Result<T> {
    Ok(if is_paper(options)? { paper() } else { T::default() })
}

fn read_mgtcom(options: &mut Options) -> Result<mgtcom::Options> {
    let mut settings = preset(options, mgtcom::Options::paper)?;
    settings.seed = seed(options)?;
    if let Some(tasks) = options.strings("tasks")? {
        settings.tasks = mgtcom::Tasks { topology: false, time: false };
        for task in tasks {
            match options.choose("tasks", &task, &[("topology", false), ("time", true)])? {
                true => settings.tasks.time = true,
                false => settings.tasks.topology = true,
            }
        }
    }
    settings.epochs = options.count("epochs")?.or(settings.epochs);
    if settings.preset == mgtcom::Preset::Tuned {
        settings.rounds = options.count("rounds")?;
        set(&mut settings.popularity, options.float("popularity")?);
    }
    settings.batch = options.count("batch")?.or(settings.batch);
    set(&mut settings.ballroom_length, options.count("ballroom_length")?);
    set(&mut settings.dim, options.count("dim")?);
    set(&mut settings.layers, options.count("layers")?);
    set(&mut settings.heads, options.count("heads")?);
    set(&mut settings.walk_length, options.count("walk_length")?);
    set(&mut settings.walks_per_node, options.count("walks_per_node")?);
    set(&mut settings.negatives, options.count("negatives")?);
    set(&mut settings.learning_rate, options.number("learning_rate")?);
    set(&mut settings.p, options.number("p")?);
    set(&mut settings.q, options.number("q")?);
    set(&mut settings.margin, options.float("margin")?);
    set(&mut settings.topology_weight, options.float("topology_weight")?);
    settings.time_weight = options.float("time_weight")?.or(settings.time_weight);
    Ok(settings)
}

pub(super) fn read_csadw(options: &mut Options) -> Result<csadw::Options> {
    let mut settings = preset(options, csadw::Options::paper)?;
    read_training(&mut settings.training, options)?;
    set(&mut settings.attribute_weight, options.float("attribute_weight")?);
    set(&mut settings.depth, options.count("depth")?);
    Ok(settings)
}

fn read_training(settings: &mut skipgram::Options, options: &mut Options) -> Result<()> {
    settings.seed = seed(options)?;
    set(&mut settings.dim, options.count("dim")?);
    set(&mut settings.epochs, options.count("epochs")?);
    set(&mut settings.window, options.count("window")?);
    set(&mut settings.negatives, options.count("negatives")?);
    set(&mut settings.walks_per_node, options.count("walks_per_node")?);
    set(&mut settings.walk_length, options.count("walk_length")?);
    set(&mut settings.learning_rate, options.float("learning_rate")?);
    Ok(())
}
