// Sends OpenCode's tool calls to sayso. Written by `sayso install opencode`, removed by `sayso uninstall opencode`.
import { execFile } from "node:child_process";

const HOOK = {};

function runHook(payload) {
  return new Promise((resolve) => {
    const options = { timeout: HOOK.timeout * 1000, killSignal: "SIGKILL" };
    const child = execFile(HOOK.exec, HOOK.args, options, (error, stdout, stderr) => {
      try {
        if (error) throw error;
        resolve(JSON.parse(stdout));
      } catch (cause) {
        resolve({ verdict: "deny", reason: `sayso could not check this call: ${stderr || cause.message}` });
      }
    });
    child.stdin?.on("error", () => {}); // the callback reports it
    child.stdin?.end(JSON.stringify({ format: 1, ...payload }));
  });
}

// OpenCode's built-in checks, which an allow from sayso does not override: a loop, or a read of a .env file.
function isBuiltInCheck({ permission, patterns = [] }) {
  return permission === "doom_loop" || (permission === "read" && patterns.some((path) => /\.env($|\.)/.test(path)));
}

export const Sayso = async ({ client, directory }) => {
  const allowedCalls = new Set();
  const parentIDs = new Map();
  const agents = new Map();
  let servers = [];
  let startReply;

  // A subagent has its own session id, but the parent session's restrictions apply to it.
  const getRootID = (id) => (parentIDs.has(id) ? getRootID(parentIDs.get(id)) : id);
  const sendEvent = (event, id, fields) =>
    runHook({ event, cwd: directory, sessionID: getRootID(id), agent: agents.get(getRootID(id)), servers, ...fields });

  return {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {});
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const { data: session } = await client.session.get({ path: { id: sessionID } });
      if (session?.parentID) parentIDs.set(sessionID, session.parentID);
      agents.set(sessionID, message.agent);
      const subagent = !session || parentIDs.has(sessionID);
      await sendEvent("chat.message", sessionID, { subagent, parts: parts.filter((part) => part.type === "text") });
    },

    // The system prompt is rebuilt for every request, so the notice survives compaction.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      const { context } = await (startReply ??= sendEvent("session.start", sessionID, {}));
      // Some providers accept only one system message.
      if (context) system.push([system.pop(), context].filter(Boolean).join("\n\n"));
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { verdict, reason } = await sendEvent("tool.execute.before", sessionID, { tool, callID, args });
      allowedCalls.delete(sessionID + callID);
      if (verdict === "allow") allowedCalls.add(sessionID + callID);
      else if (verdict !== "none") throw new Error(reason);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      allowedCalls.delete(sessionID + callID);
      const output = result?.output ?? result?.content;
      const exit = result?.metadata?.exit;
      const { context } = await sendEvent("tool.execute.after", sessionID, { tool, callID, args, output, exit });
      if (context && typeof result?.output === "string") result.output += `\n\n${context}`;
    },

    event: async ({ event: { type, properties } }) => {
      if (type !== "permission.asked" || isBuiltInCheck(properties)) return;
      if (allowedCalls.has(properties.sessionID + properties.tool?.callID)) {
        const path = { id: properties.sessionID, permissionID: properties.id };
        await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
      }
    },
  };
};
