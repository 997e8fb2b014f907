/// The policies that `builtin:NAME` stands for.
pub(crate) const PRESETS: &[(&str, &str)] = &[
    ("read-only-shell", include_str!("../../presets/read-only-shell.toml")),
    ("coding-agent", include_str!("../../presets/coding-agent.toml")),
    ("guardrails", include_str!("../../presets/guardrails.toml")),
    ("development", include_str!("../../presets/development.toml")),
    ("claude-code", include_str!("../../presets/claude-code.toml")),
    ("codex", include_str!("../../presets/codex.toml")),
    ("gemini-cli", include_str!("../../presets/gemini-cli.toml")),
    ("opencode", include_str!("../../presets/opencode.toml")),
    ("mcp-filesystem", include_str!("../../presets/mcp-filesystem.toml")),
    ("mcp-git", include_str!("../../presets/mcp-git.toml")),
    ("mcp-fetch", include_str!("../../presets/mcp-fetch.toml")),
];
