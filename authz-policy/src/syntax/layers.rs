//! A policy's files: the one that was named, and all that it extends.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;

use super::{
    file::{File, VERSION},
    presets::PRESETS,
    shapes::Located,
};
use crate::error::{Location, PolicyError, SourceFile};

const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_LAYERS: usize = 64;

/// A policy as it is written.
#[derive(Debug)]
pub(crate) struct Layers {
    pub(crate) name: Arc<str>,
    /// Each comes after those that it extends.
    layers: Vec<Arc<Layer>>,
}

#[derive(Debug)]
pub(crate) struct Layer {
    pub(crate) file: File,
    pub(crate) origin: Origin,
    text: Arc<SourceFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// With symbolic links resolved.
    File(PathBuf),
    Preset(&'static str),
    Memory,
}

impl Layer {
    pub(crate) fn location<T>(&self, value: &Located<T>) -> Location {
        self.text.at(value.span())
    }

    pub(crate) fn entries<'a, T>(
        &'a self,
        list: &'a [Located<T>],
    ) -> impl Iterator<Item = (Location, &'a T)> {
        list.iter().map(|entry| (self.location(entry), &**entry))
    }
}

impl Layers {
    pub(crate) fn load(path: &Path) -> Result<Layers, PolicyError> {
        let name = path.display().to_string();
        if name.starts_with("builtin:") {
            let text = format!("version = 1\nextends = [{}]", serde_json::Value::from(&*name));
            return Layers::parse(&name, Origin::Memory, &text);
        }
        let unreadable =
            |error| SourceFile::new(&name, "").at(0..0).error(format!("cannot read the policy: {error}"));
        let (origin, text) = read(path).map_err(unreadable)?;
        Layers::parse(&name, origin, &text)
    }

    pub(crate) fn parse(name: &str, origin: Origin, text: &str) -> Result<Layers, PolicyError> {
        let mut loader = Loader::default();
        loader.add(name, origin, text)?;
        Ok(Layers { name: name.into(), layers: loader.layers })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Layer> {
        self.layers.iter().map(Arc::as_ref)
    }

    /// These layers, as if the first of them extended `base`.
    pub(crate) fn over(&self, base: &Layers) -> Layers {
        let is_in_base = |layer: &Layer| {
            matches!(layer.origin, Origin::Preset(_)) && base.iter().any(|known| known.origin == layer.origin)
        };
        let own = self.layers.iter().filter(|layer| !is_in_base(layer));
        Layers { name: self.name.clone(), layers: base.layers.iter().chain(own).cloned().collect() }
    }

    /// Each layer, and that layer as a policy of its own.
    pub(crate) fn each_alone(&self) -> impl Iterator<Item = (&Layer, Layers)> {
        self.layers
            .iter()
            .map(|layer| (&**layer, Layers { name: self.name.clone(), layers: vec![layer.clone()] }))
    }

    /// The files on disk that the layers were read from.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.iter().filter_map(|layer| match &layer.origin {
            Origin::File(path) => Some(path),
            Origin::Preset(_) | Origin::Memory => None,
        })
    }

    /// The value that the last layer to set it gives.
    pub(crate) fn last<'a, T>(&'a self, key: impl Fn(&'a File) -> Option<T>) -> Option<(&'a Layer, T)> {
        self.layers.iter().rev().find_map(|layer| Some((&**layer, key(&layer.file)?)))
    }

    /// The entries of a list in every layer, each with its location.
    pub(crate) fn each<'a, T: 'a>(
        &'a self,
        list: impl Fn(&'a File) -> &'a [Located<T>],
    ) -> impl Iterator<Item = (Location, &'a T)> {
        self.iter().flat_map(move |layer| layer.entries(list(&layer.file)))
    }

    /// For errors that no one line is to blame for.
    pub(crate) fn start(&self) -> Location {
        SourceFile::new(&self.name, "").at(0..0)
    }
}

fn read(path: &Path) -> io::Result<(Origin, String)> {
    let file = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(fs::File::open(path)?);
    let text = io::read_to_string(file.take(MAX_FILE_BYTES as u64 + 1))?;
    // A pipe has no canonical path, and nothing to protect.
    Ok((path.canonicalize().map_or(Origin::Memory, Origin::File), text))
}

#[derive(Default)]
struct Loader {
    layers: Vec<Arc<Layer>>,
    /// The layers whose `extends` are being followed.
    pending: Vec<Origin>,
}

impl Loader {
    fn add(&mut self, name: &str, origin: Origin, text: &str) -> Result<(), PolicyError> {
        if text.len() > MAX_FILE_BYTES {
            return Err(SourceFile::new(name, "")
                .at(0..0)
                .error(format!("a policy has at most {MAX_FILE_BYTES} bytes")));
        }
        let text = SourceFile::new(name, text);
        let layer = Layer { file: parse(&text)?, origin: origin.clone(), text };
        self.pending.push(origin);
        for base in &layer.file.extends {
            self.extend(&layer, base)?;
        }
        self.pending.pop();
        self.layers.push(Arc::new(layer));
        Ok(())
    }

    fn extend(&mut self, layer: &Layer, base: &Located<String>) -> Result<(), PolicyError> {
        let (location, name) = (layer.location(base), base.as_str());
        let (origin, text) = match (name.strip_prefix("builtin:"), &layer.origin) {
            (Some(preset), _) => {
                let unknown = || {
                    location
                        .error(format!("there is no `{name}`"))
                        .suggesting(preset, PRESETS.iter().map(|&(name, _)| name))
                };
                let &(preset, text) =
                    PRESETS.iter().find(|(known, _)| *known == preset).ok_or_else(unknown)?;
                (Origin::Preset(preset), text.into())
            }
            (None, Origin::File(file)) => read(&file.with_file_name("").join(name))
                .map_err(|error| location.error(format!("cannot read `{name}`: {error}")))?,
            (None, _) if Path::new(name).is_absolute() => read(Path::new(name))
                .map_err(|error| location.error(format!("cannot read `{name}`: {error}")))?,
            (None, _) => {
                return Err(location.error("a policy that is not in a file has no folder to be relative to"));
            }
        };
        if self.pending.contains(&origin) {
            Err(location.error(format!("`{name}` extends itself")))
        } else if self.layers.iter().any(|layer| layer.origin == origin) {
            Ok(())
        } else if self.layers.len() + self.pending.len() >= MAX_LAYERS {
            Err(location.error(format!("a policy has at most {MAX_LAYERS} layers")))
        } else {
            self.add(name, origin, &text)
        }
    }
}

fn parse(text: &Arc<SourceFile>) -> Result<File, PolicyError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Located<u32>,
    }

    let other = |version: &Located<u32>| {
        let cause =
            format!("this is version {} of the policy format, and only {VERSION} is known", **version);
        (**version != VERSION).then(|| text.at(version.span()).error(cause))
    };
    match toml::from_str::<File>(text.as_str()) {
        Ok(file) => other(&file.version).map_or(Ok(file), Err),
        // Another version's keys are no typing errors.
        Err(error) => {
            Err((toml::from_str::<Versioned>(text.as_str()).ok().and_then(|file| other(&file.version)))
                .unwrap_or_else(|| PolicyError::from_toml(text, &error)))
        }
    }
}
