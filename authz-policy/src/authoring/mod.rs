//! Help with writing a policy for a list of tools.

mod draft;
mod review;
mod schema;

pub use review::Review;
