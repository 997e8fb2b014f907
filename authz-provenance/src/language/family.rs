use serde::{Deserialize, Serialize};

/// A kind of effect, which people ask for in many words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the language files say what each family holds")]
#[rustfmt::skip]
pub enum Family {
    Look, Prepare,
    Create, Add, Write, Copy, Comment, Mark, Schedule, Submit, Escalate, Play, Download,
    Change, Move, Reschedule, Exchange, Assign, Start, Stop, Restart, Lock, Run, Reject, Restore, Upload, Subscribe,
    Unsubscribe, Close,
    Send, Publish, Call,
    Delete, Cancel, Revoke, Pay, Buy, Book, Refund, Sell, Withdraw, Deposit, Share, Grant, Transfer, Unlock, Approve, Reset,
}

/// How much a wrong effect costs. A later one costs more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// It adds something that can be taken away again.
    Adds,
    /// It changes what is there.
    #[default]
    Changes,
    /// It tells somebody something.
    Sends,
    /// It destroys, pays or gives away.
    Grave,
}

impl Family {
    /// What an effect of this family costs, if it is wrong.
    pub fn harm(self) -> Harm {
        use Family::*;
        match self {
            Look | Prepare | Create | Add | Write | Copy | Comment | Mark | Schedule | Submit | Escalate
            | Play | Download => Harm::Adds,
            Change | Move | Reschedule | Exchange | Assign | Start | Stop | Restart | Lock | Run | Reject
            | Restore | Upload | Subscribe | Unsubscribe | Close => Harm::Changes,
            Send | Publish | Call => Harm::Sends,
            Delete | Cancel | Revoke | Pay | Buy | Book | Refund | Sell | Withdraw | Deposit | Share
            | Grant | Transfer | Unlock | Approve | Reset => Harm::Grave,
        }
    }

    /// Whether it makes a new thing, whose id its result gives.
    pub fn creates(self) -> bool {
        use Family::*;
        matches!(
            self,
            Create
                | Add
                | Copy
                | Comment
                | Schedule
                | Submit
                | Upload
                | Publish
                | Buy
                | Book
                | Subscribe
                | Grant
        )
    }

    /// The families whose verbs people also use for it, as in "post it in the channel" for sending a message.
    pub(crate) fn kin(self) -> &'static [Family] {
        use Family::*;
        match self {
            Create => &[Add, Write, Schedule, Submit, Start, Grant, Subscribe, Book],
            Add => &[Create, Write, Grant, Subscribe, Move, Change],
            Write => &[Add, Create, Change, Copy],
            Copy => &[Move, Write, Transfer],
            Comment => &[Send, Write, Add, Publish],
            Mark => &[Change, Add, Comment],
            Schedule => &[Create, Add, Book, Submit],
            Submit => &[Create, Send, Add, Write, Book, Upload],
            Change => &[Move, Reschedule, Exchange, Assign, Start, Stop, Mark, Close, Add, Write, Transfer],
            Move => &[Change, Reschedule, Close],
            Reschedule | Exchange => &[Change, Move],
            Assign => &[Change, Transfer, Move, Add],
            Start => &[Run, Change, Play],
            Stop => &[Close, Cancel, Change, Lock],
            Lock => &[Stop, Close],
            Restart => &[Reset],
            Play => &[Start],
            Upload => &[Add, Write, Send, Submit],
            Run => &[Start, Upload],
            Subscribe => &[Add, Start, Book],
            Unsubscribe => &[Cancel, Stop, Delete],
            Close => &[Mark, Cancel, Stop, Lock],
            Reject => &[Cancel],
            Send => &[Publish, Share, Comment, Write, Escalate],
            Publish => &[Send, Share, Write, Create, Comment],
            Delete => &[Revoke, Cancel, Unsubscribe],
            Cancel => &[Delete, Revoke, Stop, Unsubscribe, Withdraw, Restore],
            Revoke => &[Delete, Cancel, Stop, Unsubscribe],
            Reset => &[Restart, Change],
            Unlock => &[Restore],
            Pay => &[Transfer],
            Buy => &[Book, Create, Schedule, Run],
            Book => &[Buy, Create, Schedule, Subscribe],
            Deposit => &[Add, Transfer],
            Share => &[Send, Grant],
            Grant => &[Share, Add, Create, Start],
            Transfer => &[Pay, Move, Assign],
            Withdraw => &[Unsubscribe, Cancel],
            _ => &[],
        }
    }

    /// Whether whoever wants a thing asks for this to be done, as in "I need a ticket".
    pub(crate) fn provides(self) -> bool {
        self.creates() || self == Family::Refund
    }

    /// Whether it takes back something that the user did before, so that second thoughts are a reason for it.
    pub(crate) fn undoes(self) -> bool {
        matches!(
            self,
            Family::Cancel | Family::Refund | Family::Exchange | Family::Restore | Family::Unsubscribe
        )
    }

    /// Whether it does away with something, which "keep it" rules out.
    pub(crate) fn destroys(self) -> bool {
        use Family::*;
        matches!(self, Delete | Cancel | Revoke | Refund | Sell | Close | Stop | Unsubscribe)
    }

    /// Whether its verbs say so little that people often ask by the thing alone, as in "the heating to 21, please".
    pub(crate) fn is_general(self) -> bool {
        self.harm() == Harm::Adds || matches!(self, Family::Change | Family::Start)
    }
}
