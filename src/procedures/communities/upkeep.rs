//! Keeps communities by modularity current, through the incremental engine.

use std::cell::RefCell;
use std::path::Path;

use ballroom_engines::Adjacency;
use ballroom_engines::dynamic::{self, Maintained, Method, Start};
use ballroom_engines::features::{Encoder, Features};
use ballroom_storage::{NodeId, Value};

use super::lists::Lists;
use super::source::{Encoded, Failure, Source};
use super::{ENCODER_BLOB, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::maintain::journal::{Batch, node_id, number};
use crate::maintain::{Backing, Changes, Maintainer, Needs, Update};
use crate::procedures::projection::{Projection, Scope};

/// How many more nodes may enter or change before the features' scales and words are learnt again.
const ALLOWANCE_BLOB: &str = "allowance";

/// Starting again is cheaper than following a batch that has one edge in this many.
const RESTART_SHARE: u64 = 10;
const FEWEST_EDGES_TO_RESTART: u64 = 10_000;

pub(super) struct Upkeep {
    settings: Settings,
    /// Loaded or built at the first update.
    running: Option<Running>,
    /// The nodes whose attributes the update in hand has changed.
    unsettled: Vec<NodeId>,
    /// Whether that update has replaced the engine with one that cannot go back.
    has_restarted: bool,
}

struct Running {
    engine: Maintained,
    encoded: Encoded,
    lists: RefCell<Lists>,
    backing: Backing,
}

/// A whole subgraph, as the static search and a new engine take it.
pub(super) struct Whole {
    pub adjacency: Adjacency,
    pub encoder: Encoder,
    pub features: Option<Features>,
}

impl Upkeep {
    pub fn new(settings: Settings) -> Self {
        Self { settings, running: None, unsettled: Vec::new(), has_restarted: false }
    }

    /// Builds the working state around the communities that a projection's nodes are in.
    pub fn start(
        &mut self,
        scope: &Scope,
        (projection, whole): (&Projection, Whole),
        (communities, next_id): (&[u64], u64),
        backing: Backing,
    ) -> Result<()> {
        let nodes: Vec<_> = projection.nodes.ids().map(number).collect();
        let (graph, attributes) = (&whole.adjacency, whole.features.as_ref());
        let start = Start { nodes: &nodes, graph, attributes, communities, next_id };
        let engine = Maintained::new(self.settings.engine, &start, scope.context)?;
        let (encoded, lists) = (self.encoded(whole.encoder), RefCell::default());
        self.running = Some(Running { engine, encoded, lists, backing });
        Ok(())
    }

    /// The allowance of a fit to this many nodes. Doubling keeps the cost of refits in proportion.
    pub fn allowance(nodes: usize) -> (&'static str, Vec<u8>) {
        (ALLOWANCE_BLOB, (nodes as u64).to_le_bytes().into())
    }

    fn encoded(&self, encoder: Encoder) -> Encoded {
        Encoded { encoder, names: self.settings.features.clone(), ..Encoded::default() }
    }

    fn stored_encoder(update: &Update) -> Result<Encoder> {
        let bytes = update.blob(ENCODER_BLOB)?;
        Ok(bytes.map(|bytes| Encoder::from_bytes(&bytes)).transpose()?.unwrap_or_default())
    }

    /// Opens the working state on disk and catches it up, unless it is dirty, damaged or too old.
    fn resume(&self, update: &Update) -> Result<Option<Running>> {
        let Some((backing, pages, missed)) = Backing::resume(update)? else { return Ok(None) };
        let Ok(mut engine) = Maintained::open(self.settings.engine, pages) else { return Ok(None) };
        let (encoded, lists) = (self.encoded(Self::stored_encoder(update)?), RefCell::default());
        let mut source =
            Source::new(update.before, Scope::during(update), (&encoded, &lists), &missed);
        for (position, batch) in missed.iter().enumerate() {
            match source.follow(&mut engine, position) {
                Ok(replayed) if replayed.memberships == batch.memberships => {}
                Err(Failure::Reading(error)) => return Err(error),
                _ => return Ok(None),
            }
        }
        drop(source);
        Ok((engine.next_id() == update.next_id).then_some(Running {
            engine,
            encoded,
            lists,
            backing,
        }))
    }

    /// Builds the working state again around the memberships that were logged, which stay.
    fn rebuild(&mut self, update: &Update) -> Result<()> {
        self.running = None;
        let scope = Scope { snapshot: update.before.snapshot, ..Scope::during(update) };
        let projection = self.settings.project(&scope)?;
        let nodes: Vec<_> = projection.nodes.ids().collect();
        let community = |&node: &NodeId| match update.value(node)? {
            Value::Int(id) => Ok(id as u64),
            _ => Err(Error::new(ErrorKind::Internal, "a node of its subgraph has no community")),
        };
        let communities = nodes.iter().map(community).collect::<Result<Vec<_>>>()?;
        let (encoder, names) = (Self::stored_encoder(update)?, &self.settings.features);
        let features = (!names.is_empty()).then(|| scope.encode_nodes(&encoder, names, &nodes));
        let adjacency = Adjacency::new(&projection.graph);
        let whole = Whole { adjacency, encoder, features: features.transpose()? };
        self.start(
            &scope,
            (&projection, whole),
            (&communities, update.next_id),
            Backing::unwritten(update)?,
        )
    }

    /// Finds the communities from scratch, and carries the ids over.
    fn restart(&mut self, update: &mut Update) -> Result<()> {
        let scope = Scope::during(update);
        let projection = self.settings.project(&scope)?;
        // A write is not refused because no node has a feature yet.
        let mut settings = self.settings.clone();
        settings.features.retain(|name| {
            let tables = projection.nodes.types().iter().map(|it| scope.snapshot.nodes(it.table));
            scope.snapshot.catalog().result(name).is_some()
                || tables.flatten().any(|nodes| nodes.schema().column(name).is_some())
        });
        let whole = settings.read(&scope, &projection)?;
        let found = settings.detect(&scope, &whole)?;
        let labels = projection.nodes.ids().zip(found.partition.labels.into_iter().map(Some));
        let communities: Vec<_> = update.regroup(labels)?.ids.into_iter().flatten().collect();
        update.set_blob(ENCODER_BLOB, whole.encoder.to_bytes());
        let (name, allowance) = Self::allowance(projection.nodes.len());
        update.set_blob(name, allowance);

        let mut backing = Backing::unwritten(update)?;
        backing.log(update, None)?;
        (self.running, self.has_restarted) = (None, true);
        self.start(&scope, (&projection, whole), (&communities, update.next_id), backing)
    }

    fn should_restart(&self, update: &mut Update) -> Result<bool> {
        let Changes { entered, altered, edges, .. } = update.changes;
        let described = (entered.len() + altered.len()) as u64;
        if described > 0 && !self.settings.features.is_empty() {
            let allowance = update.blob(ALLOWANCE_BLOB)?.and_then(|bytes| bytes.try_into().ok());
            match allowance.map_or(0, u64::from_le_bytes).checked_sub(described) {
                Some(rest) => update.set_blob(ALLOWANCE_BLOB, rest.to_le_bytes().into()),
                None => return Ok(true),
            }
        }
        let most = FEWEST_EDGES_TO_RESTART.max(update.edge_count / RESTART_SHARE);
        Ok(edges.len() as u64 >= most && self.settings.engine.method != Method::Paper)
    }

    /// Has the engine follow the commit.
    fn follow(&mut self, update: &Update) -> Result<(Batch, dynamic::Update), Failure> {
        let Some(Running { engine, encoded, lists, .. }) = &mut self.running else {
            return Err(Failure::Engine(Error::new(
                ErrorKind::Internal,
                "there is no working state",
            )));
        };
        let (mut changes, scope) = (update.changes.clone(), Scope::during(update));
        changes.altered.retain(|_| !encoded.names.is_empty());
        let Changes { entered, left, altered, .. } = &changes;
        let before = Scope { snapshot: update.before.snapshot, ..scope.clone() };
        let former =
            encoded.read(&before, &[&left[..], altered].concat()).map_err(Failure::Reading)?;
        let new =
            encoded.read(&scope, &[&entered[..], altered].concat()).map_err(Failure::Reading)?;
        let known = encoded.known.get_mut();
        left.iter().for_each(|node| _ = known.remove(node));
        self.unsettled = new.iter().map(|(node, _)| *node).collect();
        known.extend(new);
        lists.get_mut().follow(&changes);

        let batches = [Batch { changes, former, memberships: Vec::new() }];
        let outcome =
            Source::new(update.now, scope, (encoded, lists), &batches).follow(engine, 0)?;
        let [batch] = batches;
        Ok((batch, outcome))
    }
}

impl Maintainer for Upkeep {
    fn needs(&self) -> Needs {
        let Settings { weight, features, .. } = self.settings.clone();
        Needs { weight, properties: features, ..Needs::default() }
    }

    fn update(&mut self, update: &mut Update) -> Result<()> {
        if self.should_restart(update)? {
            return self.restart(update);
        }
        if self.running.is_none() {
            self.running = self.resume(update)?;
        }
        let (mut batch, outcome) = match self.follow(update) {
            Err(Failure::Engine(_)) => {
                self.rebuild(update)?;
                self.follow(update)?
            }
            followed => followed?,
        };
        for &(node, community) in &outcome.memberships {
            update.set(node_id(node), community.map(|id| id as i64).into());
        }
        (update.events, batch.memberships) = (outcome.events, outcome.memberships);
        let Some(mut running) = self.running.take() else { return Ok(()) };
        update.next_id = running.engine.next_id();
        running.backing.log(update, Some(&batch))?;
        self.running = Some(running);
        Ok(())
    }

    fn committed(&mut self, folder: Option<&Path>) {
        (self.unsettled, self.has_restarted) = (Vec::new(), false);
        if let Some(Running { engine, backing, .. }) = &mut self.running {
            backing.committed(engine, folder);
        }
    }

    fn roll_back(&mut self) -> bool {
        let Some(Running { engine, encoded, lists, backing }) = &mut self.running else {
            return false;
        };
        lists.take();
        self.unsettled.drain(..).for_each(|node| _ = encoded.known.get_mut().remove(&node));
        if backing.roll_back() {
            engine.undo();
        }
        !self.has_restarted
    }

    fn close(&mut self) {
        if let Some(Running { engine, backing, .. }) = &mut self.running {
            backing.write_back(engine);
        }
    }
}
