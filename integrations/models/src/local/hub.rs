use std::{
    env, fmt,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use ureq::{Agent, config::RedirectAuthHeaders};

use super::{
    ModelError,
    error::BoxError,
    folder::{CONFIG, POOLING, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, WEIGHTS},
};
use crate::http;

const REQUIRED: [&str; 2] = [CONFIG, WEIGHTS];
const OPTIONAL: [&str; 4] = [TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, POOLING];

/// Fetches models by name from the Hugging Face Hub, or a mirror of it, into folders.
#[derive(Clone)]
pub struct Hub {
    url: String,
    cache: PathBuf,
    token: Option<String>,
    is_offline: bool,
    agent: Agent,
}

impl Hub {
    /// The hub at `url`, whose models are kept under `cache`.
    pub fn new(url: &str, cache: impl Into<PathBuf>) -> Result<Hub, ModelError> {
        let client = http::client(url)
            .map_err(|problem| ModelError::Setting(problem.into()))?
            .https_only(url.starts_with("https"))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_global(Some(Duration::from_hours(1)));
        let url = url.trim_end_matches('/').into();
        Ok(Hub { url, cache: cache.into(), token: None, is_offline: false, agent: client.build().into() })
    }

    /// The hub that `HF_ENDPOINT`, `HF_HOME`, `HF_TOKEN` and `HF_HUB_OFFLINE` describe, with their usual defaults.
    /// The token that `hf auth login` has stored is not sent.
    pub fn from_env() -> Result<Hub, ModelError> {
        Hub::from_variables(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Hub, ModelError> {
        let caches = || {
            variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))
        };
        let home = variable("HF_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(caches()?.join("huggingface")))
            .ok_or_else(|| ModelError::Setting("there is no home folder: set HF_HOME".into()))?;
        let url = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let is_offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| matches!(&*value.to_ascii_lowercase(), "1" | "on" | "yes" | "true"));
        Ok(Hub { token: variable("HF_TOKEN"), is_offline, ..Hub::new(&url, home.join("agent-authz"))? })
    }

    /// The folder of `OWNER/MODEL` or `OWNER/MODEL@REVISION`. It is downloaded once, and then never changes.
    pub fn fetch(&self, name: &str) -> Result<PathBuf, ModelError> {
        let (model, revision) = name.split_once('@').unwrap_or((name, "main"));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if !model
            .split_once('/')
            .is_some_and(|(owner, rest)| [owner, rest, revision].into_iter().all(is_word))
        {
            return Err(ModelError::Setting(format!("{name:?} is not OWNER/MODEL or OWNER/MODEL@REVISION")));
        }
        let revisions = self.cache.join(model);
        let folder = revisions.join(revision);
        if folder.is_dir() {
            return Ok(folder);
        } else if self.is_offline {
            return Err(ModelError::file(folder, "it is missing, and HF_HUB_OFFLINE is set"));
        }
        // The folder appears whole or not at all, even if two processes race.
        let staging = fs::create_dir_all(&revisions).and_then(|()| tempfile::tempdir_in(&revisions));
        let staging = staging.map_err(|error| ModelError::file(&revisions, error))?;
        for file in REQUIRED.into_iter().chain(OPTIONAL) {
            let url = format!("{}/{model}/resolve/{revision}/{file}", self.url);
            match self.download(&url, &staging.path().join(file)) {
                Err(cause) if OPTIONAL.contains(&file) && is_absent(&cause) => {}
                result => result.map_err(|cause| ModelError::Download { url, cause })?,
            }
        }
        match fs::rename(&staging, &folder) {
            Err(error) if !folder.is_dir() => Err(ModelError::file(folder, error)),
            _ => Ok(folder),
        }
    }

    fn download(&self, url: &str, to: &Path) -> Result<(), BoxError> {
        let mut request = self.agent.get(url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let mut body = request.call()?.into_body().into_reader();
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(to)?;
        io::copy(&mut body, &mut file)?;
        Ok(file.sync_all()?)
    }
}

fn is_absent(cause: &BoxError) -> bool {
    matches!(cause.downcast_ref(), Some(ureq::Error::StatusCode(404)))
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub").field("url", &self.url).field("cache", &self.cache).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offline_it_has_only_what_is_in_the_cache_that_the_variables_name() {
        let caches = tempfile::tempdir().unwrap();
        let hub = Hub::from_variables(|name| match name {
            "XDG_CACHE_HOME" => Some(caches.path().display().to_string()),
            "HF_ENDPOINT" => Some("https://hub.invalid".into()),
            "HF_HUB_OFFLINE" => Some("Yes".into()),
            _ => None,
        });
        let (hub, kept) = (hub.unwrap(), caches.path().join("huggingface/agent-authz/owner/kept/main"));
        fs::create_dir_all(&kept).unwrap();
        assert_eq!(hub.fetch("owner/kept").unwrap(), kept);
        assert!(hub.fetch("owner/other").unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    }
}
