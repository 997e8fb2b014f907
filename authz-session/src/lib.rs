#![doc = include_str!("../README.md")]
#![expect(missing_docs, reason = "all but `Part` is hidden")]

mod approvals;
mod calls;
mod change;
mod codec;
mod environment;
mod error;
mod file_labels;
mod graph;
mod parcel;
mod part;
mod registry;
mod reservation;
mod resumption;
mod screening;
mod session;
mod shared;
mod shared_view;
mod snapshot;
mod sources;
mod state;
mod summary;
#[doc(hidden)]
pub mod withheld;
mod writes;
#[doc(hidden)]
pub mod written;

pub use self::part::Part;
// These serve `agent-authz`, which pins this crate's version.
#[doc(hidden)]
pub use self::{
    approvals::Approvals,
    change::{CallEnd, CallStart, Change, DelegationChain, Ending, OpenAsk, TokenTerms, WriteTarget},
    environment::{Environment, Generation, JournalOptions, name_in},
    error::Error,
    parcel::Parcel,
    part::text_of,
    registry::Registry,
    reservation::{Claimed, DetachedClaim, LedgerAnswer, Reservation, StoredResult, effect_reason},
    screening::Screened,
    session::{NewEntry, Position, Session, StateGuard, Transaction},
    shared::{Shared, SharedChange, SharedState},
    shared_view::SharedView,
    snapshot::snapshot,
    state::State,
};
