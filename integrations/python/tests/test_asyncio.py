import asyncio
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from agent_authz import Authorizer, AuthzError, Denial, Hook, Permit, Policy
from agent_authz.aio import AsyncAuthorizer
from support import SECRET

POLICY = 'version = 1\nallow = ["tool:{echo,pay}"]\nask = ["tool:deploy"]\ntools.pay = { once = true }'
PAY = ("pay", {"cents": 5})


class Gate(Hook):
    """Holds a check or a finish on its thread until the test lets it go on."""

    def __init__(self, stage):
        self.reached, self.opened = threading.Event(), threading.Event()
        setattr(self, stage, self.hold)

    def hold(self, _):
        self.reached.set()
        assert self.opened.wait(30)

    async def cancel_there(self, work):
        task = asyncio.ensure_future(work)
        assert await asyncio.to_thread(self.reached.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        self.opened.set()
        assert task.cancelled()


def authorizer(**options):
    return Authorizer(Policy.parse(POLICY), **options)


class CancellationTest(unittest.TestCase):
    """`asyncio.run` waits for the loop's threads, so what they record is there when it returns."""

    def test_a_permit_that_never_arrived_had_no_effect(self):
        authz = authorizer(hooks=[gate := Gate("before")])
        asyncio.run(gate.cancel_there(AsyncAuthorizer(authz).check(*PAY)))
        self.assertIsInstance(authz.check(*PAY), Permit)

    def test_a_tool_that_was_cancelled_may_have_had_its_effect(self):
        authz, gate = authorizer(), Gate("before")
        asyncio.run(gate.cancel_there(AsyncAuthorizer(authz).run(*PAY, lambda cents: gate.hold(cents))))
        self.assertNotIsInstance(authz.check(*PAY), Permit)

    def test_a_cancelled_finish_is_recorded(self):
        authz = authorizer(hooks=[gate := Gate("after")])
        asyncio.run(gate.cancel_there(AsyncAuthorizer(authz).run(*PAY, lambda cents: "paid")))
        self.assertEqual(authz.check(*PAY).for_model(), "paid")

    def test_an_ask_stays_open(self):
        authz, gate = authorizer(), Gate("before")
        asyncio.run(gate.cancel_there(AsyncAuthorizer(authz, on_ask=gate.hold).check("deploy", {})))
        self.assertEqual([request.tool for request in authz.open_requests()], ["deploy"])


class AsyncTest(unittest.IsolatedAsyncioTestCase):
    async def test_results_and_exceptions_are_screened(self):
        async def fail():
            raise RuntimeError(f"bad key {SECRET}")

        authz = AsyncAuthorizer(authorizer())
        self.assertEqual(await authz.run("echo", {"text": "hi"}, lambda text: text), "hi")
        reply = await authz.run("echo", {}, fail)
        self.assertIn("RuntimeError: bad key", reply)
        self.assertNotIn(SECRET, reply)

    async def test_a_call_that_asks_does_not_run_without_an_approver(self):
        reply = await AsyncAuthorizer(authorizer()).run("deploy", {}, lambda: "ran")
        self.assertIn("needs the user's approval", reply)

    async def test_an_approver_edits_the_call_in_a_sub_agent_too(self):
        async def approve(request):
            return {"choice": "once", "args": {"to": "staging"}}

        child = await AsyncAuthorizer(authorizer(), on_ask=approve).delegate("child", "Deploy.")
        self.assertIn("went to staging", await child.run("deploy", {"to": "live"}, lambda to: f"went to {to}"))

    async def test_a_mistyped_answer_is_an_error(self):
        with self.assertRaisesRegex(AuthzError, "on_ask.*yes"):
            await AsyncAuthorizer(authorizer(), on_ask=lambda request: "yes").check("deploy", {})

    async def test_calls_that_share_an_ask_share_one_question(self):
        asked = []

        async def refuse(request):
            asked.append(request.id)
            return "refuse"

        # With one thread, all the checks come before the answer.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        authz = AsyncAuthorizer(authorizer(), on_ask=refuse)
        decisions = await asyncio.gather(*(authz.check("deploy", {}) for _ in range(3)))
        self.assertEqual(([type(decision) for decision in decisions], len(asked)), ([Denial] * 3, 1))

    async def test_a_permit_runs_one_call(self):
        permit, runs = await AsyncAuthorizer(authorizer()).check("echo", {}), []
        results = await asyncio.gather(*(permit.run(lambda: runs.append(1)) for _ in range(2)), return_exceptions=True)
        self.assertEqual(runs, [1])
        self.assertIsInstance(results[1], AuthzError)

    async def test_a_stream_gives_whole_lines(self):
        permit = await AsyncAuthorizer(authorizer()).check("echo", {})
        async with await permit.stream() as output:
            self.assertEqual(str(await output.push("one\ntw")), "one\n")
            self.assertEqual(str(await output.finish("o")), "two")
