use std::borrow::Cow;
use std::sync::Arc;

use cap_pattern::Word;

use crate::recorder::Filter;

/// A word or a variable, as far as it is known.
#[derive(Debug, Clone, Default)]
pub(super) struct Value {
    /// All of it, or its known start.
    pub(super) text: String,
    pub(super) rest: Rest,
}

#[derive(Debug, Clone, Default)]
pub(super) enum Rest {
    #[default]
    Nothing,
    /// Digits.
    Number,
    /// Digits, then this text.
    Numbered(String),
    /// Paths in the tree of the folder that the text names.
    Below(Arc<Filter>),
    Unknown,
}

impl Value {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), rest: Rest::Nothing }
    }

    pub(super) fn unknown() -> Self {
        Self { text: String::new(), rest: Rest::Unknown }
    }

    pub(super) fn number() -> Self {
        Self { text: String::new(), rest: Rest::Number }
    }

    pub(super) fn known(&self) -> Option<&str> {
        matches!(self.rest, Rest::Nothing).then_some(&self.text)
    }

    /// The bytes of text that it holds.
    pub(super) fn size(&self) -> usize {
        self.text.len() + if let Rest::Numbered(tail) = &self.rest { tail.len() } else { 0 }
    }

    pub(super) fn is_flag(&self) -> bool {
        self.text.starts_with('-') && self.known() != Some("-")
    }

    /// Whether it could be anything, an option included.
    pub(super) fn is_wild(&self) -> bool {
        self.text.is_empty() && matches!(self.rest, Rest::Unknown)
    }

    pub(super) fn after(&self, bytes: usize) -> Self {
        Self { text: self.text.get(bytes..).unwrap_or_default().to_owned(), rest: self.rest.clone() }
    }

    pub(super) fn append(&mut self, other: &Self) {
        match (&mut self.rest, &other.rest) {
            (Rest::Nothing, Rest::Below(_)) if !self.text.is_empty() => self.rest = Rest::Unknown,
            (Rest::Nothing, rest) => {
                self.text.push_str(&other.text);
                self.rest = rest.clone();
            }
            _ if other.known() == Some("") => {}
            (Rest::Number, _) if let Some(tail) = other.stand_in() => self.rest = Rest::Numbered(tail.into()),
            (Rest::Numbered(start), _) if let Some(tail) = other.stand_in() => start.push_str(&tail),
            _ => self.rest = Rest::Unknown,
        }
    }

    pub(super) fn followed_by(mut self, other: &Self) -> Self {
        self.append(other);
        self
    }

    /// The text, with a 0 for each number that is not known.
    pub(super) fn stand_in(&self) -> Option<Cow<'_, str>> {
        match &self.rest {
            Rest::Nothing => Some(Cow::Borrowed(&self.text)),
            Rest::Number => Some(format!("{}0", self.text).into()),
            Rest::Numbered(tail) => Some(format!("{}0{tail}", self.text).into()),
            Rest::Below(_) | Rest::Unknown => None,
        }
    }

    /// The text if the number that is not known is missing, as it is when the command that prints it fails.
    pub(super) fn without_number(&self) -> Option<Self> {
        match &self.rest {
            Rest::Number => Some(Self::new(&self.text)),
            Rest::Numbered(tail) => Some(Self::new(format!("{}{tail}", self.text))),
            _ => None,
        }
    }

    /// This word with `item` in place of each `mark`.
    pub(super) fn filled(&self, mark: &str, item: &Self) -> Self {
        let mut pieces = self.text.split(mark).map(Self::new);
        let start = pieces.next().unwrap_or_default();
        let filled = pieces.fold(start, |word, piece| word.followed_by(item).followed_by(&piece));
        filled.followed_by(&Self { text: String::new(), rest: self.rest.clone() })
    }

    /// Paths from any of several trees.
    pub(super) fn any_of(trees: &[Self]) -> Self {
        let is_inside = |tree: &Self| {
            matches!(tree.rest, Rest::Below(_)) && !tree.text.starts_with('/') && !tree.text.contains("..")
        };
        match trees {
            [only] => only.clone(),
            [first, ..]
                if trees.iter().all(|tree| {
                    is_inside(tree) && Self { text: first.text.clone(), ..tree.clone() } == *first
                }) =>
            {
                Self { text: ".".into(), rest: first.rest.clone() }
            }
            _ => Self::unknown(),
        }
    }

    /// The same value after it has been cut at white space.
    pub(super) fn split_names(&self) -> Self {
        match &self.rest {
            Rest::Below(filter) => Self {
                text: self.text.clone(),
                rest: Rest::Below(Arc::new(Filter { splits_names: true, ..(**filter).clone() })),
            },
            _ => self.clone(),
        }
    }

    pub(super) fn word(&self) -> Word {
        match self.rest {
            Rest::Nothing => self.text.as_str().into(),
            // A number is no option.
            Rest::Number | Rest::Numbered(_) if self.text.is_empty() => Word::computed("0"),
            _ => Word::computed(&self.text),
        }
    }
}

/// This lets `Rc` skip comparing a value with itself.
impl Eq for Value {}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
            && match (&self.rest, &other.rest) {
                (Rest::Below(a), Rest::Below(b)) => Arc::ptr_eq(a, b),
                (Rest::Numbered(a), Rest::Numbered(b)) => a == b,
                (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
            }
    }
}
