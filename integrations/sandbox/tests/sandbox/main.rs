//! Real programs in a real sandbox. Those that need bubblewrap are skipped unless `--include-ignored` is given.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod files;
mod git;
mod labels;
mod network;
mod process;
mod server;
mod support;
mod unknown;
