// Written by `agent-authz install opencode`, which also updates it and, with --undo, removes it.
import { execFile } from "node:child_process";

const [program, ...words] = $COMMAND;
const limits = { timeout: $TIMEOUT_SECONDS * 1000, maxBuffer: Infinity };

export const AgentAuthz = async ({ client, directory }) => {
  // A sub-agent shares the session of its parent, so that what one has read counts for both.
  const roots = new Map();
  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true });
      roots.set(id, data.parentID ? await rootOf(data.parentID) : id);
    }
    return roots.get(id);
  };

  // It throws if the hook fails, and to throw is to block.
  const hook = async (name, session, fields) => {
    const root = await rootOf(session);
    const event = { hook_event_name: name, session_id: root, cwd: directory, ...fields };
    if (root !== session) event.agent_id = session;
    const printed = await new Promise((resolve, reject) => {
      const done = (error, stdout, stderr) =>
        error ? reject(new Error(stderr.trim() || `agent-authz did not run: ${error.message}`)) : resolve(stdout);
      const { stdin } = execFile(program, words, { ...limits, cwd: directory }, done);
      stdin?.on("error", () => {}).end(JSON.stringify(event));
    });
    return JSON.parse(printed || "{}");
  };
  const call = (tool, id, args) => ({ tool_name: tool, tool_use_id: id, tool_input: args ?? {} });

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const texts = parts.filter((part) => part.type === "text");
      const text = (synthetic) => texts.filter((part) => !!part.synthetic === synthetic).map((part) => part.text);
      await hook("chat.message", sessionID, { prompt: text(false).join("\n"), attached: text(true).join("\n") });
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const reply = await hook("tool.execute.before", sessionID, call(tool, callID, args));
      if (reply.systemMessage) {
        client.tui.showToast({ body: { message: reply.systemMessage, variant: "warning" } }).catch(() => {});
      }
      if (reply.decision === "deny") throw new Error(reply.reason);
      if (reply.hookSpecificOutput) Object.assign(args, reply.hookSpecificOutput.tool_input);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const { output, content, isError, metadata } = result ?? {};
      const tool_response = { output, content, isError, metadata: { exit: metadata?.exit } };
      const reply = await hook("tool.execute.after", sessionID, { ...call(tool, callID, args), tool_response });
      if (reply.decision !== "deny") return;
      if (content) result.content = [{ type: "text", text: reply.reason }];
      else result.output = reply.reason;
    },

    // A tool that fails has no `after`.
    event: async ({ event }) => {
      const part = event.type === "message.part.updated" ? event.properties.part : undefined;
      if (part?.type !== "tool" || part.state.status !== "error") return;
      const fields = { ...call(part.tool, part.callID, part.state.input), error: part.state.error };
      await hook("tool.execute.error", part.sessionID, fields).catch(() => {});
    },
  };
};
