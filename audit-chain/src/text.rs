//! Bytes as text in JSON and as themselves in the canonical encoding. Each value has one spelling.

pub(crate) mod hex_array {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8; 32], to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { hex::encode(bytes).serialize(to) } else { to.serialize_bytes(bytes) }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[u8; 32], D::Error> {
        if !from.is_human_readable() {
            return <&[u8]>::deserialize(from)?.try_into().map_err(Error::custom);
        }
        let text = String::deserialize(from)?;
        let mut bytes = [0; 32];
        if text.bytes().any(|c| c.is_ascii_uppercase()) || hex::decode_to_slice(text, &mut bytes).is_err() {
            return Err(Error::custom("a digest is 64 lower-case hexadecimal digits"));
        }
        Ok(bytes)
    }
}

/// No digest is `null` in JSON, and no bytes in the canonical encoding.
pub(crate) mod optional_digest {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use crate::Digest;

    pub(crate) fn serialize<S: Serializer>(digest: &Option<Digest>, to: S) -> Result<S::Ok, S::Error> {
        match digest {
            Some(digest) => digest.serialize(to),
            None if to.is_human_readable() => to.serialize_none(),
            None => to.serialize_bytes(&[]),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Digest>, D::Error> {
        if from.is_human_readable() {
            return Option::deserialize(from);
        }
        match <&[u8]>::deserialize(from)? {
            [] => Ok(None),
            bytes => Ok(Some(<[u8; 32]>::try_from(bytes).map_err(Error::custom)?.into())),
        }
    }
}

pub(crate) mod base64_bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            BASE64_STANDARD.encode(bytes).serialize(to)
        } else {
            to.serialize_bytes(bytes)
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: From<Vec<u8>>>(from: D) -> Result<T, D::Error> {
        let bytes = if from.is_human_readable() {
            BASE64_STANDARD.decode(String::deserialize(from)?).map_err(Error::custom)?
        } else {
            <&[u8]>::deserialize(from)?.to_vec()
        };
        Ok(bytes.into())
    }
}
