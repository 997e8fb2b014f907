//! What git needs in order to work in a sandbox, where its settings are read-only and some tracked files are hidden.

mod placeholders;
mod repository;
mod settings;
mod upstreams;
mod wrapper;

use std::io;

use self::{placeholders::Placeholders, upstreams::Upstreams};
pub(crate) use self::{placeholders::is_placeholder, repository::Repository, settings::user_settings};
use crate::{
    confinement::Confinement,
    setup::{Notes, Setup},
};

/// Dropping it puts the repositories in order after a run.
#[derive(Debug)]
pub(crate) struct Guard {
    _upstreams: Option<Upstreams>,
    _placeholders: Vec<Placeholders>,
}

pub(crate) fn prepare(bounds: &mut Confinement, setup: &mut Setup, notes: &Notes) -> io::Result<Guard> {
    let mut upstreams = None;
    if let Some(repository) = &bounds.repository {
        repository.protect_other_worktrees(&mut bounds.places);
        wrapper::install(repository, &bounds.places, setup)?;
        upstreams = Upstreams::collect(repository, &bounds.places, setup, notes)?;
    }
    Ok(Guard { _upstreams: upstreams, _placeholders: Placeholders::in_every_git_folder(&mut bounds.places)? })
}
