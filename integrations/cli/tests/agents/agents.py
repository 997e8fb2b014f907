"""How each agent is started against the scripted model.

Each is told to ask for no permission of its own and to use no sandbox, so that only the hook can stop a call.
"""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from model import AnthropicMessages, Dialect, GeminiContent, Json, OpenAiResponses

ToolCall = tuple[str, Json | str]


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Agent(ABC):
    name: str
    dialect: Dialect

    @abstractmethod
    def configure(self, home: Path, url: str) -> dict[str, str]:
        """Writes the user's settings, and gives the environment."""

    @abstractmethod
    def command(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> ToolCall: ...

    @abstractmethod
    def shell_in(self, folder: Path, command: str) -> list[ToolCall]:
        """The calls, one after the other, with which this agent runs a command in another folder."""

    @abstractmethod
    def read(self, path: Path) -> ToolCall: ...

    @abstractmethod
    def write(self, path: Path, line: str) -> ToolCall: ...

    def delegate(self, task: str) -> ToolCall:
        """Starts a sub-agent, and waits for it."""
        raise NotImplementedError

    def first_input(self, prompt: str) -> Json | None:
        """What to send on standard input, if the agent is driven through it."""
        return None


class ClaudeCode(Agent):
    name = "claude-code"
    dialect = AnthropicMessages()

    def configure(self, home: Path, url: str) -> dict[str, str]:
        save(home / ".claude/settings.json", json.dumps({"permissions": {"defaultMode": "bypassPermissions"}}))
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def command(self, prompt: str) -> list[str]:
        # As its SDK starts it, so that a test can answer its permission prompts.
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        return ["claude", "--print", *streams, "--permission-prompt-tool", "stdio"]

    def first_input(self, prompt: str) -> Json:
        return {"type": "user", "message": {"role": "user", "content": prompt}}

    def shell(self, command: str) -> ToolCall:
        return "Bash", {"command": command}

    def shell_in(self, folder: Path, command: str) -> list[ToolCall]:
        return [self.shell(f"cd {folder}"), self.shell(command)]

    def read(self, path: Path) -> ToolCall:
        return "Read", {"file_path": str(path)}

    def write(self, path: Path, line: str) -> ToolCall:
        return "Write", {"file_path": str(path), "content": f"{line}\n"}

    def delegate(self, task: str) -> ToolCall:
        return "Agent", {"description": "A step", "prompt": task, "run_in_background": False}


class Codex(Agent):
    name = "codex"
    dialect = OpenAiResponses()

    def configure(self, home: Path, url: str) -> dict[str, str]:
        provider = f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
        trust = f'[projects."{home}/project"]\ntrust_level = "trusted"\n'
        save(home / ".codex/config.toml", f'model = "gpt-5.5"\nmodel_provider = "scripted"\n{provider}{trust}')
        return {}

    def command(self, prompt: str) -> list[str]:
        # A person would trust the hooks once, in `/hooks`.
        return ["codex", "exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", prompt]

    def shell(self, command: str) -> ToolCall:
        return "exec_command", {"cmd": command, "login": False}

    def shell_in(self, folder: Path, command: str) -> list[ToolCall]:
        return [("exec_command", {"cmd": command, "login": False, "workdir": str(folder)})]

    def read(self, path: Path) -> ToolCall:
        return self.shell(f"cat {path}")

    def write(self, path: Path, line: str) -> ToolCall:
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"


class GeminiCli(Agent):
    name = "gemini-cli"
    dialect = GeminiContent()

    def configure(self, home: Path, url: str) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        save(home / ".gemini/settings.json", f"// The user's own.\n{json.dumps(settings, indent=2)}\n")
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def command(self, prompt: str) -> list[str]:
        return ["gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt", prompt]

    def shell(self, command: str) -> ToolCall:
        return "run_shell_command", {"command": command}

    def shell_in(self, folder: Path, command: str) -> list[ToolCall]:
        return [("run_shell_command", {"command": command, "dir_path": str(folder)})]

    def read(self, path: Path) -> ToolCall:
        return "read_file", {"file_path": str(path)}

    def write(self, path: Path, line: str) -> ToolCall:
        return "write_file", {"file_path": str(path), "content": f"{line}\n"}

    def delegate(self, task: str) -> ToolCall:
        return "invoke_agent", {"agent_name": "generalist", "prompt": task}


class Opencode(Agent):
    name = "opencode"
    dialect = AnthropicMessages()

    def configure(self, home: Path, url: str) -> dict[str, str]:
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "none"}}}
        settings = {"model": "anthropic/claude-sonnet-4-5", "provider": provider, "permission": "allow"}
        save(home / ".config/opencode/opencode.json", json.dumps(settings))
        switches = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        return {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{switch}": "true" for switch in switches}

    def command(self, prompt: str) -> list[str]:
        return ["opencode", "run", prompt]

    def shell(self, command: str) -> ToolCall:
        return "bash", {"command": command, "description": "A step"}

    def shell_in(self, folder: Path, command: str) -> list[ToolCall]:
        return [("bash", {"command": command, "description": "A step", "workdir": str(folder)})]

    def read(self, path: Path) -> ToolCall:
        return "read", {"filePath": str(path)}

    def write(self, path: Path, line: str) -> ToolCall:
        return "write", {"filePath": str(path), "content": f"{line}\n"}

    def delegate(self, task: str) -> ToolCall:
        return "task", {"description": "A step", "prompt": task, "subagent_type": "general"}


AGENTS = {agent.name: agent for agent in [ClaudeCode(), Codex(), GeminiCli(), Opencode()]}
