//! Unwraps a decision, or fails the test with what it was.

use agent_authz::{Decision, Denial, Permit, Receipt, Request};

#[allow(dead_code, reason = "no test binary uses every method")]
pub(crate) trait Expect {
    fn permit(self) -> Permit;
    fn request(self) -> Request;
    fn denial(self) -> Denial;
    fn receipt(self) -> Receipt;
}

impl Expect for Decision {
    #[track_caller]
    fn permit(self) -> Permit {
        let Decision::Allow(permit) = self else { panic!("expected a permit: {self:#?}") };
        permit
    }

    #[track_caller]
    fn request(self) -> Request {
        let Decision::Ask(request) = self else { panic!("expected an ask: {self:#?}") };
        request
    }

    #[track_caller]
    fn denial(self) -> Denial {
        let Decision::Deny(denial) = self else { panic!("expected a denial: {self:#?}") };
        denial
    }

    #[track_caller]
    fn receipt(self) -> Receipt {
        let Decision::Done(receipt) = self else { panic!("expected done: {self:#?}") };
        receipt
    }
}
