import json
import tempfile
import unittest
from pathlib import Path

from agent_authz import Authorizer, AuthzError, Declined, Evidence, Policy, Provider, Receipt, Service

POLICY = Policy.parse("""
version = 1
default = "allow"

[tools]
refund = { once = ["order"], delivery = { provider = "bank" } }
top_up = { once = true, delivery = { provider = "bank", state_argument = "refunds" } }
ship = { once = ["order"], delivery = { key_argument = "request_id", lookup = "find", found = "id" } }
""")
ORDER = {"order": "A-17"}


class Bank(Provider):
    account = "shop"

    def __init__(self):
        self.refunds = {}
        self.fault = None

    def deliver(self, tool, args, key):
        fault, self.fault = self.fault, None
        if args["order"] == "closed":
            raise Declined("The account is closed.")
        if fault != "before":
            self.refunds.setdefault(key, {"id": f"re_{len(self.refunds) + 1}"})
        if fault:
            raise TimeoutError
        return self.refunds[key]

    def lookup(self, tool, args, key):
        return self.refunds.get(key)

    def state(self, tool, args):
        return len(self.refunds)


class FencingBank(Bank):
    def fence(self, tool, args, key):
        return self.refunds.get(key)


class EffectsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def open(self, bank=None, **options):
        return Authorizer(POLICY, state=self.folder, session="s", providers={"bank": bank or Bank()}, **options)

    def test_a_commit_happens_once_and_its_evidence_verifies(self):
        bank = Bank()
        authz = self.open(bank)
        permit = authz.check("refund", ORDER)
        self.assertTrue(permit.needs_commit)
        committed = permit.commit()
        self.assertEqual((committed.status, json.loads(str(committed))), ("done", {"id": "re_1"}))
        retry = authz.check("refund", ORDER | {"cents": 1})
        self.assertEqual((retry.effect, retry.is_exact, len(bank.refunds)), (permit.effect, False, 1))

        bundle = authz.evidence(permit.effect)
        evidence = Evidence.verify(bundle, authz.public_key)
        self.assertEqual((evidence.status, evidence.entries[0]["record"]["tool"]), ("done", "refund"))
        with self.assertRaisesRegex(AuthzError, "signature"):
            Evidence.verify(bundle.replace("A-17", "A-18"), authz.public_key)

    def test_a_decline_and_a_changed_state_have_no_effect(self):
        authz = self.open()
        self.assertIn("The account is closed.", str(authz.check("refund", {"order": "closed"}).commit()))
        self.assertEqual(authz.check("top_up", ORDER | {"refunds": 1}).commit().status, "no effect")
        self.assertEqual(authz.check("top_up", ORDER | {"refunds": 0}).commit().status, "done")

    def test_recovery_looks_up_sends_again_or_fences(self):
        for kind, lifetime, fault, expected in [
            (Bank, 0, "after", "done"),
            (Bank, 3600, "before", "done"),
            (FencingBank, 0, "before", "no effect"),
            (Bank, 0, "before", "unknown"),
        ]:
            bank = kind()
            bank.key_lifetime, bank.fault = lifetime, fault
            order = {"order": f"{kind.__name__} {lifetime} {fault}"}
            self.assertEqual(self.open(bank).check("refund", order).commit().status, "unknown")
            self.assertEqual([effect.status for effect in self.open(bank).recover()], [expected])
            self.assertEqual(len(bank.refunds), expected == "done")

    def test_a_tool_gets_the_key_and_its_own_lookup_recovers_it(self):
        shipments = {}
        authz = self.open(tool_runner=lambda tool, args, key: {"find": shipments[args["request_id"]]}[tool])
        with self.assertRaises(TimeoutError), authz.check("ship", ORDER) as permit:
            shipments[permit.args["request_id"]] = {"id": "parcel-1"}
            raise TimeoutError
        self.assertEqual(list(shipments), [permit.idempotency_key])
        retry = authz.check("ship", ORDER)
        self.assertIsInstance(retry, Receipt)
        self.assertIn("parcel-1", retry.for_model())

    def test_a_built_in_provider_sends_nothing_that_it_cannot_express(self):
        authz = self.open(Service.stripe("https://stripe.invalid", "shop", "sk_test_1"))
        self.assertIn("exactly one of `charge`", str(authz.check("refund", ORDER).commit()))
        with self.assertRaisesRegex(ValueError, "HTTPS"):
            Service.resend("http://resend.invalid", "shop", "re_1")

    def test_a_lost_ledger_is_no_fresh_start(self):
        self.open().check("refund", ORDER).commit()
        (self.folder / "ledger.sqlite").unlink()
        with self.assertRaisesRegex(AuthzError, "ledger.sqlite is gone"):
            self.open()
