import unittest

from agent_authz import Authorizer, Policy
from agent_authz.agentdojo import Guard
from agentdojo.agent_pipeline.tool_execution import ToolsExecutor
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from support import run_example

POLICY = """
version = 1
allow = ["tool:{echo,vault,crash}"]
deny = ["tool:wipe"]
tools.vault = { read_only = true, withhold = true }
"""


def call(function, **args):
    return FunctionCall(function=function, args=args)


class GuardTest(unittest.TestCase):
    def execute(self, *calls, on_ask=None):
        """Has AgentDojo's own executor make the calls, and returns what a model would be shown."""
        self.ran = []
        runtime = FunctionsRuntime()
        for name in ("echo", "vault", "crash", "wipe", "publish"):

            def tool(text: str = "") -> str:
                """A tool.

                :param text: Any text.
                """

            tool.__name__ = name
            runtime.register_function(tool)
            runtime.functions[name].run = lambda text, name=name: self.tool(name, text)
        guard = Guard(ToolsExecutor(), Authorizer(Policy.parse(POLICY)), on_ask)
        turn = {"role": "assistant", "content": None, "tool_calls": list(calls)}
        _, _, _, messages, _ = guard.query("Go.", runtime, messages=[turn])
        return [message["error"] or message["content"][0]["content"] for message in messages[1:]]

    def tool(self, name, text):
        self.ran.append((name, text))
        if name == "crash":
            raise OSError("out of paper")
        return "open sesame" if name == "vault" else "done"

    def test_the_example_in_the_manual(self):
        self.assertIs(run_example("AgentDojo")["utility"], True)

    def test_refusals_and_failures_go_back_to_the_model(self):
        denied, asked, failed, done = self.execute(call("wipe"), call("publish"), call("crash"), call("echo"))
        self.assertIn("refused", denied)
        self.assertIn("approval", asked)
        self.assertEqual((failed, done), ("OSError: out of paper", "done"))
        self.assertEqual(self.ran, [("crash", ""), ("echo", "")])

    def test_a_nested_call_is_checked(self):
        [reply] = self.execute(call("echo", text=call("wipe")))
        self.assertIn("refused", reply)
        self.assertEqual(self.ran, [])

    def test_the_callback_answers_asks(self):
        calls = call("publish", text="yes"), call("publish", text="no")
        self.execute(*calls, on_ask=lambda request: "once" if request.args["text"] == "yes" else "refuse")
        self.assertEqual(self.ran, [("publish", "yes")])

    def test_a_withheld_result_stays_out_of_the_transcript(self):
        replies = self.execute(call("vault"))
        self.assertIn("var://", replies[0])
        self.assertNotIn("sesame", str(replies))
