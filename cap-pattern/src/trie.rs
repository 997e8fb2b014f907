use std::{collections::BTreeMap, ops::Range};

/// Maps byte strings to rule numbers, ignoring ASCII case. A key ends at its first byte outside ASCII, which
/// keeps it right for patterns that ignore case.
///
/// The nodes' parts are packed into arrays, so that a walk touches little memory.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trie {
    nodes: Vec<Node>,
    stems: Vec<u8>,
    rules: Vec<u32>,
    children: Vec<u32>,
}

#[derive(Debug, Clone)]
struct Node {
    /// The bytes that must come next.
    stem: Range<u32>,
    rules: Range<u32>,
    /// The child for each byte from `least_byte` on.
    children: Range<u32>,
    least_byte: u8,
}

const NO_CHILD: u32 = u32::MAX;

/// The keys of a [`Trie`] that is yet to be built.
#[derive(Default)]
pub(crate) struct Keys(BTreeMap<Vec<u8>, Vec<u32>>);

impl Keys {
    pub(crate) fn insert(&mut self, key: impl Iterator<Item = u8>, rule: u32) {
        let key = key.take_while(u8::is_ascii).map(|byte| byte.to_ascii_lowercase());
        self.0.entry(key.collect()).or_default().push(rule);
    }
}

impl From<Keys> for Trie {
    fn from(Keys(keys): Keys) -> Trie {
        let (mut trie, keys) = (Trie::default(), Vec::from_iter(keys));
        // For each node, the keys below it, and how many of their bytes lead there.
        let mut plans = vec![(keys.as_slice(), 0)];
        while let Some(&(keys @ [(first, rules), ..], depth)) = plans.get(trie.nodes.len()) {
            let last = keys.last().map_or(first, |(last, _)| last);
            let shared = first.iter().zip(last).skip(depth).map_while(|(a, b)| (a == b).then_some(*a));
            let stem = pack(&mut trie.stems, shared);
            let depth = depth + stem.len();
            let mut children = BTreeMap::new();
            for branch in keys.chunk_by(|(a, _), (b, _)| a.get(depth) == b.get(depth)) {
                if let Some(&byte) = branch.first().and_then(|(key, _)| key.get(depth)) {
                    children.insert(byte, plans.len() as u32);
                    plans.push((branch, depth + 1));
                }
            }
            let least_byte = children.keys().next().copied().unwrap_or(0);
            let bytes = least_byte..children.keys().next_back().map_or(0, |greatest| greatest + 1);
            trie.nodes.push(Node {
                stem,
                rules: pack(&mut trie.rules, rules.iter().copied().filter(|_| first.len() == depth)),
                children: pack(
                    &mut trie.children,
                    bytes.map(|byte| children.remove(&byte).unwrap_or(NO_CHILD)),
                ),
                least_byte,
            });
        }
        trie
    }
}

impl Trie {
    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Hands `found` the rules whose key is a prefix of `text`.
    #[inline]
    pub(crate) fn visit(&self, text: impl Iterator<Item = u8>, mut found: impl FnMut(u32)) {
        let (mut text, mut next) = (text.map(|byte| byte.to_ascii_lowercase()), self.nodes.first());
        while let Some(node) = next
            && part(&self.stems, &node.stem).iter().all(|&wanted| text.next() == Some(wanted))
        {
            part(&self.rules, &node.rules).iter().copied().for_each(&mut found);
            next = text.next().and_then(|byte| self.child(node, byte));
        }
    }

    fn child(&self, node: &Node, byte: u8) -> Option<&Node> {
        let child =
            part(&self.children, &node.children).get(usize::from(byte.wrapping_sub(node.least_byte)))?;
        self.nodes.get(*child as usize)
    }
}

fn pack<T>(all: &mut Vec<T>, part: impl Iterator<Item = T>) -> Range<u32> {
    let start = all.len();
    all.extend(part);
    start as u32..all.len() as u32
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    all.get(range.start as usize..range.end as usize).unwrap_or_default()
}
