//! An rmcp server behind `Guarded`, called by an rmcp client of each protocol era.
#![cfg(test)]

mod asks;
mod content;
mod limits;
mod support;
