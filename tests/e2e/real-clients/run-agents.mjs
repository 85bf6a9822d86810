// The real Claude Code and Codex as agents of a run, both driven by one kind of script.
//
// A script gets the `prompt` and the `results` of its moves so far, and gives the next move. A move
// has a text to `say`, and at most one of `call: {tool, args}`, `write: {file, text}` and `shell`.
// A move that only says something ends the agent's work. With `refuse: {status, error}` the model's
// API fails, and without a move it hangs.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import path from "node:path";

import { PROJECT_DIR } from "../harness/services.mjs";
import { startModel, textOf } from "./model.mjs";

const PACKAGES = path.join(import.meta.dirname, "node_modules");

/** What each reply of either model uses. `input` leaves out what is `cached`. */
export const REPLY_TOKENS = { input: 1000, cached: 4000, output: 200 };

/** The catalog's `usd_per_million_tokens` for both agents. */
export const CATALOG_PRICES = { input: 2, output: 10 };

/** The variables with which a gateway finds both programs by name, and gives them their keys. */
export const AGENT_VARIABLES = {
  PATH: [
    // The package's install script, which is not run, would link the file in here as `claude`.
    path.join(PACKAGES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}`),
    path.join(PACKAGES, ".bin"),
    process.env.PATH,
  ].join(path.delimiter),
  ANTHROPIC_API_KEY: `sk-ant-${randomBytes(16).toString("hex")}`,
  CODEX_API_KEY: `sk-${randomBytes(16).toString("hex")}`,
};

const claudeCode = {
  title: "Claude Code",
  key: "claude",
  keyVariable: "ANTHROPIC_API_KEY",
  route: "/v1/messages",
  /** It prices its own replies. These are its dollars for a million tokens of its default model. */
  prices: { input: 4, cached: 0.2, output: 20 },

  pointAt: (modelUrl, command) => ({
    command,
    env: {
      ANTHROPIC_API_KEY: "${ANTHROPIC_API_KEY}",
      IS_SANDBOX: "1",
      ANTHROPIC_BASE_URL: modelUrl,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  }),

  keyOf: (headers) => headers["x-api-key"],

  conversationOf({ messages }) {
    const blocks = messages.filter(({ role }) => role === "user").flatMap(({ content }) => {
      return typeof content === "string" ? [{ type: "text", text: content }] : content;
    });
    const results = blocks.filter(({ type }) => type === "tool_result");
    const isSearch = ({ tool_use_id }) => tool_use_id.startsWith("toolu_ToolSearch");
    return {
      prompt: textOf(blocks.filter(({ type }) => type === "text")),
      results: results.filter((result) => !isSearch(result)).map(({ content }) => textOf(content)),
      hasSearched: results.some(isSearch),
    };
  },

  eventsOf({ say, call, write, shell }, { hasSearched }, { model }) {
    const blocks = [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text: say } }];
    const use = (name, input) => ({
      start: { type: "tool_use", id: `toolu_${name}_${randomUUID()}`, name, input: {} },
      delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    });
    if (call) {
      // Claude Code defers MCP tools, so the model must load one before it can call it.
      const name = `mcp__postern__${call.tool}`;
      blocks.push(hasSearched ? use(name, call.args) : use("ToolSearch", { query: `select:${name}` }));
    }
    if (write) {
      blocks.push(use("Write", { file_path: `/workspace/${write.file}`, content: write.text }));
    }
    if (shell) blocks.push(use("Bash", { command: shell }));

    // As with Anthropic's API, only the end of the stream says how long the reply was.
    const usage = {
      input_tokens: REPLY_TOKENS.input,
      cache_read_input_tokens: REPLY_TOKENS.cached,
      output_tokens: 1,
    };
    const id = `msg_${randomUUID()}`;
    const message = { id, type: "message", role: "assistant", model, content: [], usage };
    return [
      { type: "message_start", message },
      ...blocks.flatMap(({ start, delta }, index) => [
        { type: "content_block_start", index, content_block: start },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: blocks.length > 1 ? "tool_use" : "end_turn" },
        usage: { output_tokens: REPLY_TOKENS.output },
      },
      { type: "message_stop" },
    ];
  },
};

const codex = {
  title: "Codex",
  key: "codex",
  keyVariable: "CODEX_API_KEY",
  route: "/v1/responses",
  prices: CATALOG_PRICES,

  pointAt(modelUrl, command) {
    const settings = [
      `openai_base_url=${modelUrl}/v1`,
      // These keep it from asking for its maker's hosts.
      "analytics.enabled=false",
      "features.plugins=false",
    ];
    return {
      command: command.toSpliced(-1, 0, ...settings.flatMap((setting) => ["-c", setting])),
      env: { CODEX_API_KEY: "${CODEX_API_KEY}" },
    };
  },

  keyOf: (headers) => headers.authorization?.replace("Bearer ", ""),

  conversationOf({ input }) {
    const outputs = input.filter(({ type }) => type === "custom_tool_call_output");
    return {
      prompt: textOf(input.findLast(({ role }) => role === "user").content),
      // Codex puts a few lines about the script before what the script printed.
      results: outputs.map(({ output }) => textOf(output).split("Output:\n").at(-1).trim()),
    };
  },

  eventsOf({ say, call, write, shell }) {
    const content = [{ type: "output_text", text: say }];
    const items = [{ type: "message", role: "assistant", content }];
    // Codex's default model calls every tool from JavaScript, which it gives to the tool `exec`.
    const use = (name, args, part) => ({
      type: "custom_tool_call",
      call_id: randomUUID(),
      name: "exec",
      input: `text((await tools.${name}(${JSON.stringify(args)}))${part});`,
    });
    if (call) items.push(use(`mcp__postern__${call.tool}`, call.args, ".content[0].text"));
    if (write) items.push(use("apply_patch", patchThatAdds(write), ""));
    if (shell) items.push(use("exec_command", { cmd: shell }, ".output"));

    const inputTokens = REPLY_TOKENS.input + REPLY_TOKENS.cached;
    const usage = {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: REPLY_TOKENS.cached },
      output_tokens: REPLY_TOKENS.output,
      total_tokens: inputTokens + REPLY_TOKENS.output,
    };
    const id = `resp_${randomUUID()}`;
    return [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id, usage } },
    ];
  },
};

export const AGENTS = [claudeCode, codex];

function patchThatAdds({ file, text }) {
  const lines = text.trimEnd().split("\n").map((line) => `+${line}`);
  return ["*** Begin Patch", `*** Add File: ${file}`, ...lines, "*** End Patch"].join("\n");
}

/** The command line that the section "The team's tools" of docs/runs.md gives for an agent. */
async function documentedCommand(key) {
  const page = await readFile(path.join(PROJECT_DIR, "docs/runs.md"), "utf8");
  const section = page.slice(page.indexOf("### The team's tools"));
  const found = section.match(new RegExp(`key = "${key}"\\ncommand = (\\[[^\\]]+\\])`));
  assert.ok(found, `docs/runs.md has no command for ${key} with tools`);
  return JSON.parse(found[1]);
}

/**
 * Starts a model that follows `script`. Returns the `[[agent]]` that uses it as `entry`, and in
 * `requests` the `{prompt, results, key}` of each request that the model gets.
 */
export async function startScriptedAgent(t, agent, script) {
  const requests = [];
  const modelUrl = await startModel(t, agent.route, (request, headers) => {
    const conversation = agent.conversationOf(request);
    requests.push({ ...conversation, key: agent.keyOf(headers) });
    const move = script(conversation);
    if (!move) return undefined;
    return move.refuse ?? agent.eventsOf(move, conversation, request);
  });
  const entry = {
    key: agent.key,
    ...agent.pointAt(modelUrl, await documentedCommand(agent.key)),
    tools: ["tracker_get_*"],
    network: [new URL(modelUrl).host],
    usd_per_million_tokens: CATALOG_PRICES,
  };
  return { entry, requests };
}
