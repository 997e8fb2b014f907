use ifc_lattice::{Label, Mark};
use serde::{Deserialize, Serialize};

use crate::{
    codec::{decode, encode},
    error::Error,
    part::Part,
};

/// Content with its label, as the vault keeps a message or a result.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parcel {
    pub marks: Vec<Mark>,
    pub parts: Vec<Part>,
}

impl Parcel {
    pub fn pack(label: &Label, parts: Vec<Part>) -> Result<Vec<u8>, Error> {
        encode(&[Parcel { marks: label.marks().collect(), parts }])
    }

    pub fn unpack(bytes: &[u8]) -> Result<Parcel, Error> {
        decode(0, bytes)?.pop().ok_or(Error::Erased("a stored message or result"))
    }
}
