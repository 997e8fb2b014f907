import json
import subprocess
import sys
import tempfile
import unittest
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agent_authz import Authorizer, AuthzError, Denial, Hook, Permit, Policy, PolicyError, Request
from support import SECRET

POLICY = """
version = 1
allow = ["tool:echo", "file:read:{workspace}/**"]
ask = ["tool:refund"]
deny = ["tool:wipe"]
tools = { fetch = { url = "url" }, read = { read = "path" } }
"""
REFUND = ("refund", {"cents": 900})
FETCH = ("fetch", {"url": "https://docs.example/a"})
APPROVE = """
import sys
from agent_authz import Authorizer, Policy
authz = Authorizer(Policy.parse(sys.argv[1]), state=sys.argv[2], session="chat")
authz.answer(authz.open_requests()[0].id, "once", by="ann")
"""


def over_the_wire(value):
    return json.loads(json.dumps(value))


class WorkflowTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.authz = self.open()

    def open(self, **options):
        return Authorizer(Policy.parse(POLICY), workspace=self.folder / "work", session="chat", **options)

    def test_another_process_answers(self):
        authz = self.open(state=self.folder / "state")
        self.assertIsInstance(authz.check(*REFUND), Request)
        subprocess.run([sys.executable, "-c", APPROVE, POLICY, self.folder / "state"], check=True)
        self.assertIsInstance(authz.check(*REFUND), Permit)

    def test_requests_and_denials_survive_json(self):
        request = self.open(ask_lifetime=86400).check(*REFUND, call_id="call-1")
        copy = Request.from_dict(over_the_wire(request.to_dict()))
        self.assertEqual((copy.id, copy.session_id, copy.call_id), (request.id, "chat", "call-1"))
        self.assertGreater(copy.expires_at, datetime.now(UTC) + timedelta(hours=23))
        self.assertIn("900", copy.prompt)
        denial = self.authz.check("wipe", {})
        self.assertEqual(Denial.from_dict(over_the_wire(denial.to_dict())).for_model(), denial.for_model())

    def test_an_altered_request_changes_nothing(self):
        altered = Request.from_dict(self.authz.check(*REFUND).to_dict() | {"args": {"cents": 1_000_000}})
        self.assertFalse(altered)
        self.assertEqual(self.authz.resolve(altered.id, "once").args, {"cents": 900})

    def test_an_answer_carries_a_message_or_arguments(self):
        denial = self.authz.resolve(self.authz.check(*REFUND).id, {"choice": "refuse", "message": "Too much."})
        self.assertIn("Too much.", denial.for_model())
        permit = self.authz.resolve(self.authz.check(*REFUND).id, {"choice": "once", "args": {"cents": 5}})
        self.assertEqual(permit.args, {"cents": 5})

    def test_a_mistyped_key_in_an_answer_is_an_error(self):
        with self.assertRaisesRegex(ValueError, "arguments"):
            self.authz.resolve(self.authz.check(*REFUND).id, {"choice": "once", "arguments": {"cents": 5}})

    def test_an_offered_rule_lasts_until_it_is_withdrawn(self):
        request = self.authz.check(*FETCH)
        offer = next(offer for offer in request.offers if offer.scope == "workspace")
        self.authz.resolve(request.id, over_the_wire(offer.answer)).finish("")
        other = self.authz.session("other")
        self.assertIsInstance(other.check(*FETCH), Permit)
        [approval] = other.lasting_approvals()
        self.assertIn("docs.example", approval.policy_line)
        other.withdraw(approval.id, by="ann")
        self.assertIsInstance(other.check(*FETCH), Request)

    def test_a_ticket_works_once(self):
        ticket = self.open(state=self.folder / "state").check("echo", {}).detach()
        later = self.open(state=self.folder / "state")
        self.assertEqual(str(later.reattach(ticket).finish("done")), "done")
        self.assertRaises(AuthzError, later.reattach, ticket)

    def test_relative_paths_start_from_cwd(self):
        self.assertIsInstance(self.authz.check("read", {"path": "a"}), Permit)
        self.assertNotIsInstance(self.authz.check("read", {"path": "a"}, cwd=self.folder), Permit)

    def test_a_stream_redacts_a_secret_that_is_split(self):
        with self.authz.check("echo", {}).stream() as output:
            seen = str(output.push("one\nkey " + SECRET[:9])) + str(output.finish(SECRET[9:]))
        self.assertIn("one\nkey ", seen)
        self.assertNotIn(SECRET, seen)
        self.assertRaises(AuthzError, output.push, "more")

    def test_a_new_policy_binds_live_handles_and_a_bad_one_does_not(self):
        other, file = self.authz.session("other"), self.folder / "authz.toml"
        file.write_text("version = 1\nalow = []")
        self.assertRaises(PolicyError, self.authz.reload, file)
        self.assertEqual((other.could_allow("echo"), other.could_allow("wipe")), (True, False))
        self.authz.set_policy(Policy.parse('version = 1\ndeny = ["tool:echo"]'))
        self.assertIsInstance(other.check("echo", {}), Denial)

    def test_hooks_rewrite_label_and_object(self):
        class Careful(Hook):
            def before(self, call):
                call.args["dry_run"] = True
                if "force" in call.args:
                    call.deny("Never by force.")

            def after(self, result):
                result.text = result.text.upper()
                result.add_label("secret")

        authz = self.open(hooks=[Careful()])
        permit = authz.check("echo", {})
        self.assertEqual((permit.args, str(permit.finish("hi"))), ({"dry_run": True}, "HI"))
        self.assertIn("secret", authz.labels)
        self.assertIn("Never by force.", authz.check("echo", {"force": True}).for_model())

    def test_a_hook_that_raises_or_returns_something_denies(self):
        for before in (lambda call: 1 / 0, lambda call: False):
            hook = Hook()
            hook.before = before
            self.assertIsInstance(self.open(hooks=[hook]).check("echo", {}), Denial)
