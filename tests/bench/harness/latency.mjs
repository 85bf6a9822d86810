// What a gateway adds to the time of a lone call.

import assert from "node:assert/strict";
import http from "node:http";

import { resultOf, send, toolCall } from "./calls.mjs";
import { ECHO } from "./workloads.mjs";

const WARM_UP_SECONDS = 1;

/** Direct and relayed calls alternate, so that both meet the same machine. wrk cannot do that. */
export async function timePairs(load, upstream, seconds) {
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  const time = async (url, request) => {
    const began = performance.now();
    const reply = await send(url, load.tokens[0], request, agent);
    const took = performance.now() - began;
    assert.ok(resultOf(reply).content[0].text.includes(ECHO.text), reply.body);
    return took;
  };
  const echo = toolCall("echo", ECHO);
  const pairs = async (duration) => {
    const times = { direct: [], through: [] };
    for (const end = Date.now() + duration * 1000; Date.now() < end; ) {
      times.direct.push(await time(upstream.mcpUrl, echo));
      times.through.push(await time(load.url, load.request));
    }
    return times;
  };
  await pairs(WARM_UP_SECONDS);
  return pairs(seconds).finally(() => agent.destroy());
}
