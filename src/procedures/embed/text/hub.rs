//! Downloads a model's files from the Hugging Face hub, once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ballroom_engines::{Monitor, Progress};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

const HUB: &str = "https://huggingface.co";
/// How long the hub may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);
const BYTES_AT_ONCE: u64 = 1 << 18;

/// Whether a name has the form `owner/model`.
pub(super) fn is_model_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

/// The folder that holds a model's files: all of `required`, and those of `optional` that it has.
///
/// The folder appears only once it is complete, and is never checked against the hub again.
pub(super) fn fetch(
    model: &str,
    required: &[&str],
    optional: &[&str],
    context: &Context,
) -> Result<PathBuf> {
    let cache = cache()?;
    let folder = cache.join(model);
    if folder.is_dir() {
        return Ok(folder);
    }
    let unwritable =
        |error: io::Error| failure(format!("cannot write to {}: {error}", cache.display()));
    let owner = folder.parent().unwrap_or(&cache);
    fs::create_dir_all(owner).map_err(unwritable)?;
    let partial = tempfile::tempdir_in(owner).map_err(unwritable)?;
    context.notice(format!("downloading '{model}' to {}", folder.display()));
    let agent = agent();
    for file in required.iter().chain(optional) {
        let is_found = download(&agent, model, file, partial.path(), context)?;
        if !is_found && required.contains(file) {
            return Err(failure(format!("the hub has no model '{model}' with a {file}"))
                .with_hint("check the name; a private model needs HF_TOKEN"));
        }
    }
    match fs::rename(partial.path(), &folder) {
        // Another process may have been quicker.
        Err(error) if !folder.is_dir() => Err(unwritable(error)),
        _ => Ok(folder),
    }
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::File, message)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn cache() -> Result<PathBuf> {
    let caches = || {
        variable("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or(std::env::home_dir().map(|home| home.join(".cache")))
    };
    let home =
        variable("HF_HOME").map(PathBuf::from).or_else(|| Some(caches()?.join("huggingface")));
    let home =
        home.ok_or_else(|| failure("set HF_HOME to a folder for downloaded models".into()))?;
    Ok(home.join("ballroom"))
}

/// It takes its proxy from the environment, and sends no token on to where it is redirected.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(Some(PATIENCE)).timeout_per_read(Some(PATIENCE)).build().new_agent()
}

/// Says whether the hub has the file.
fn download(
    agent: &Agent,
    model: &str,
    file: &str,
    folder: &Path,
    context: &Context,
) -> Result<bool> {
    let hub = variable("HF_ENDPOINT").unwrap_or(HUB.into());
    let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
    let failed = |error: &dyn std::fmt::Display| {
        failure(format!("cannot download {file} of '{model}': {error}"))
    };
    let mut request = agent.get(&url);
    if let Some(token) = variable("HF_TOKEN") {
        request = request.header("Authorization", format!("Bearer {}", token.trim()));
    }
    let body = match request.call() {
        // To a stranger, the hub does not tell a private model from one that is missing.
        Err(ureq::Error::StatusCode(401 | 403 | 404)) => return Ok(false),
        response => response.map_err(|error| failed(&error))?.into_body(),
    };
    let (mut done, total) = (0, body.content_length().unwrap_or(0));
    let (mut source, path) = (body.into_reader(), folder.join(file));
    let created =
        fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| File::create(&path));
    let mut target = created.map_err(|error| failed(&error))?;
    loop {
        context.check_cancelled()?;
        let copied = io::copy(&mut io::Read::take(&mut source, BYTES_AT_ONCE), &mut target);
        match copied.map_err(|error| failed(&error))? {
            0 => return target.sync_all().map(|()| true).map_err(|error| failed(&error)),
            copied => done += copied,
        }
        context.report(Progress { phase: "downloading", done, total: total.max(done), loss: None });
    }
}
