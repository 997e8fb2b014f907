use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, error::BoxError};

const MAX_BYTES: u64 = 4 << 20;

/// Parses a file of settings, as an editor or a shell saved it.
pub(crate) fn read<T, E: Into<BoxError>>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, Error> {
    let decoded = |file| DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    match File::open(path).and_then(|file| io::read_to_string(decoded(file).take(MAX_BYTES + 1))) {
        Ok(text) if text.len() as u64 > MAX_BYTES => {
            Err(Error::file(path, format!("it has more than {MAX_BYTES} bytes")))
        }
        Ok(text) => parse(&text).map_err(|error| Error::file(path, error)),
        Err(error) => Err(Error::file(path, error)),
    }
}
