//! The policy file as it is written.

mod budget;
mod condition;
mod delivery;
pub mod example;
mod file;
mod layers;
mod level;
mod presets;
mod property;
mod regex;
mod scan;
mod shapes;
mod tool;

pub use self::{budget::Once, delivery::Delivery, regex::Regex};
pub(crate) use self::{
    budget::{Sharers, Window},
    condition::When,
    file::{File, LabelWrites, Require, Rule},
    layers::{Layer, Layers, Origin},
    level::Level,
    presets::PRESETS,
    scan::Scan,
    shapes::Abbreviated,
    tool::{EffectKeys, Fields, ToolEntry},
};
