//! Values that a policy may write in a short or a long way.

use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref, ops::Range};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{
        Error, IntoDeserializer, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};

/// A value, and where in its file it stands.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub(crate) struct Located<T>(#[schemars(with = "T")] toml::Spanned<T>);

impl<T> Located<T> {
    pub(crate) fn span(&self) -> Range<usize> {
        self.0.span()
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

/// One string or a list of them, each parsed as a `T`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        List(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> From<T> for List<T> {
    fn from(one: T) -> Self {
        List(vec![one])
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = List<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E: Error>(self, one: &str) -> Result<List<T>, E> {
                T::deserialize(one.into_deserializer()).map(List::from)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, many: A) -> Result<List<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(many)).map(List)
            }
        }

        deserializer.deserialize_any(OneOrMany(PhantomData))
    }
}

impl<T> JsonSchema for List<T> {
    fn schema_name() -> Cow<'static, str> {
        "Strings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}

/// A table, or a string that stands for one. Unlike an untagged enum, it keeps the table's own errors.
#[derive(Clone, Debug)]
pub(crate) struct Abbreviated<T>(pub(crate) T);

/// A table that a string can stand for.
pub(crate) trait Short {
    type Form: for<'de> Deserialize<'de>;

    fn expand(short: Self::Form) -> Self;
}

impl<'de, T: Short + Deserialize<'de>> Deserialize<'de> for Abbreviated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ShortOrLong<T>(PhantomData<T>);

        impl<'de, T: Short + Deserialize<'de>> Visitor<'de> for ShortOrLong<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a table")
            }

            fn visit_str<E: Error>(self, short: &str) -> Result<T, E> {
                T::Form::deserialize(short.into_deserializer()).map(T::expand)
            }

            fn visit_map<A: MapAccess<'de>>(self, long: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(long))
            }
        }

        deserializer.deserialize_any(ShortOrLong(PhantomData)).map(Abbreviated)
    }
}

impl<T: JsonSchema> JsonSchema for Abbreviated<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("StringOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<T>()]})
    }
}
