/// The policies that `builtin:NAME` stands for.
pub(crate) const PRESETS: &[(&str, &str)] = &[
    ("read-only-shell", include_str!("../../presets/read-only-shell.toml")),
    ("coding-agent", include_str!("../../presets/coding-agent.toml")),
    ("mcp-filesystem", include_str!("../../presets/mcp-filesystem.toml")),
    ("mcp-git", include_str!("../../presets/mcp-git.toml")),
    ("mcp-fetch", include_str!("../../presets/mcp-fetch.toml")),
];
