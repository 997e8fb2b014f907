import tempfile
import unittest
from pathlib import Path

from agent_authz import Authorizer, AuthzError, Denial, Key, Permit, Policy, Token, Verifier

POLICY = 'version = 1\nallow = ["tool:{search,deploy}"]\n[[ring]]\nlevel = 1\ndeny = ["tool:deploy"]'


def allowed(authz):
    return [tool for tool in ("search", "deploy") if isinstance(authz.check(tool, {}), Permit)]


class AgentsTest(unittest.TestCase):
    def setUp(self):
        self.authz = Authorizer(Policy.parse(POLICY), session="parent", agent="planner")

    def test_a_sub_agent_is_narrower_and_reports_its_labels(self):
        child = self.authz.delegate("child", "Look it up.", only=["tool:search"])
        self.assertEqual(allowed(child), ["search"])
        self.assertEqual(allowed(self.authz.delegate("idle", "Think.", only=[])), [])
        child.observe("the plan", "secret")
        self.assertEqual(str(child.report_back("Found.")), "Found.")
        self.assertIn("secret", self.authz.labels)

    def test_a_ring_narrows_and_must_exist(self):
        self.assertEqual(allowed(self.authz.as_agent("intern").in_ring(1)), ["search"])
        self.assertRaisesRegex(ValueError, "no ring 2", self.authz.in_ring, 2)

    def test_the_mailbox_refuses_a_label_and_the_blackboard_passes_it_on(self):
        reader = self.authz.session("reader")
        self.authz.post("reader", "hello")
        self.assertEqual((str(reader.receive()), reader.receive()), ("hello", None))
        self.authz.observe("the plan", "secret")
        self.assertRaises(AuthzError, self.authz.post, "reader", "the plan")
        self.authz.publish("plan", "the plan")
        self.assertEqual(str(reader.consult("plan")), "the plan")
        self.assertIn("secret", reader.labels)

    def test_a_pause_holds_in_one_namespace(self):
        acme = self.authz.namespace("acme")
        acme.pause()
        self.assertEqual((acme.is_paused, allowed(acme.session("chat"))), (True, []))
        self.assertEqual(allowed(self.authz), ["search", "deploy"])
        acme.unpause()
        self.assertEqual(allowed(acme), ["search", "deploy"])

    def test_a_fact_holds_in_one_namespace(self):
        authz = Authorizer(Policy.infer([{"name": "send_email", "input_schema": {"properties": {"to": {}}}}]))
        for name, facts, is_allowed in (("acme", {"address": ["*@acme.example"]}, True), ("globex", None, False)):
            tenant = authz.namespace(name, facts=facts)
            tenant.user_said("Send an email to the team.")
            tenant.observe("Write to bo@acme.example.")
            self.assertEqual(bool(tenant.check("send_email", {"to": "bo@acme.example"})), is_allowed)

    def test_a_changed_tool_is_untrusted_until_it_is_approved(self):
        def vet(description):
            return self.authz.vet_tools("math", [{"name": "add", "description": description, "inputSchema": {}}])[0]

        self.assertTrue(vet("Adds.").is_trusted)
        changed = vet("Adds two numbers.")
        self.assertEqual((changed.name, changed.is_trusted, len(changed.findings)), ("add", False, 1))
        self.authz.approve_tool(changed, by="ann")
        self.assertTrue(vet("Adds two numbers.").is_trusted)


class TokenTest(unittest.TestCase):
    def setUp(self):
        self.authz = Authorizer(Policy.parse(POLICY))
        self.root, self.agent, self.helper = (Key.generate() for _ in range(3))
        self.verifier = Verifier([self.root.public_key])
        self.parent = Token.mint(self.root, to=self.agent.public_key, may_do=["tool:*"], may_delegate=["tool:search"])
        self.child = self.parent.delegate(self.agent, to=self.helper.public_key, may_do=["tool:search"], lifetime=600)

    def test_a_token_narrows_until_its_parent_is_revoked(self):
        handle = self.authz.with_token(self.verifier.verify(Token.parse(str(self.child)), self.helper))
        self.assertEqual(allowed(handle), ["search"])
        self.authz.revoke(self.parent.id)
        self.assertIsInstance(handle.check("search", {}), Denial)

    def test_a_delegation_cannot_widen(self):
        with self.assertRaisesRegex(AuthzError, "tool:deploy"):
            self.parent.delegate(self.agent, to=self.helper.public_key, may_do=["tool:deploy"])

    def test_a_token_needs_its_holder_root_and_audience(self):
        self.assertRaises(AuthzError, self.verifier.verify, self.parent, self.helper)
        self.assertRaises(AuthzError, Verifier([self.agent.public_key]).verify, self.child, self.helper)
        self.assertRaises(AuthzError, Verifier([self.root.public_key], audience="ci").verify, self.child, self.helper)
        self.assertRaises(TypeError, self.authz.with_token, self.child)

    def test_a_proof_is_good_for_one_call_once(self):
        proof = self.child.prove(self.helper, "search", b"{}")
        self.assertRaises(AuthzError, self.verifier.verify_proof, self.child, proof, "deploy", b"{}")
        self.assertEqual(self.verifier.verify_proof(self.child, proof, "search", b"{}").holder, self.helper.public_key)
        self.assertRaises(AuthzError, self.verifier.verify_proof, self.child, proof, "search", b"{}")

    def test_a_key_file_is_never_replaced(self):
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "key.pem"
        self.root.save(file)
        self.assertRaises(AuthzError, self.agent.save, file)
        self.assertEqual(Key.load(file).public_key, self.root.public_key)
