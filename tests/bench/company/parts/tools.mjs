// Memory and search with many tools, of which each combination of teams sees a different part.

import assert from "node:assert/strict";
import http from "node:http";

import { startPostern } from "../../harness/postern.mjs";
import { figure, median, percentile, progress } from "../../harness/report.mjs";
import { peakRssMegabytes, rssMegabytes } from "../../harness/usage.mjs";
import { megabytes, millis, report } from "../figures.mjs";
import { ask, Outcomes, reportOutcomes } from "../outcomes.mjs";
import { NOUNS, SERVICES, VERBS } from "../samples.mjs";
import { COMPANY, scaled, startSecondUpstream } from "../set-up.mjs";

const INTEGRATIONS = 50;
const TEAMS = 10;
const COMBINATIONS = scaled(50, 3);
/** The tools of each integration, in the smaller catalog and in the larger. */
const FEW = scaled(20);
const MANY = FEW * 10;
const MOST_SEARCHES = scaled(1000, 20);
const MOST_SEARCH_SECONDS = scaled(10);

const RSS_AIM_MB = 250;
const SEARCH_AIM_MS = 20;
/** Ten times, and a fifth more for the noise between two runs. */
const GROWTH_AIM = 12;

export default { "Many tools and teams": manyTools };

async function manyTools(t) {
  const upstream = await startSecondUpstream(t);
  const small = await measureCatalog(t, upstream, FEW);
  const large = await measureCatalog(t, upstream, MANY);

  const size = `${figure(large.tools)} tools, ${COMBINATIONS} combinations of teams`;
  report({
    what: `${size}: peak RSS`,
    aim: `under ${RSS_AIM_MB} MB`,
    measured: `${megabytes(large.peakRss)}, and ${megabytes(large.rss)} at the end`,
    met: large.peakRss < RSS_AIM_MB,
  });
  const p99 = percentile(large.later.times, 0.99);
  report({
    what: `${size}: \`search_tools\` at p99`,
    aim: `under ${SEARCH_AIM_MS} ms`,
    measured: `${millis(p99)}; median ${millis(median(large.later.times))}`,
    met: p99 < SEARCH_AIM_MS,
  });
  report({
    what: `${size}: each one's first search`,
    measured: `median ${millis(median(large.first))}; slowest ${millis(Math.max(...large.first))}`,
  });
  reportOutcomes(`${size}: the searches`, large.later);

  const sizes = `${figure(large.tools)} tools against ${figure(small.tools)}`;
  reportGrowth(`${sizes}: from the start to the first search`, large.readyMs, small.readyMs);
  reportGrowth(`${sizes}: the median search`, median(large.later.times), median(small.later.times));
  if (!small.later.allSucceeded) reportOutcomes(`${figure(small.tools)} tools: the searches`, small.later);
}

function reportGrowth(what, large, small) {
  report({
    what,
    aim: `about 10 times, at most ${GROWTH_AIM}`,
    measured: `${figure(large / small, 1)} times: ${millis(large)} against ${millis(small)}`,
    met: large / small <= GROWTH_AIM,
  });
}

async function measureCatalog(t, upstream, toolsEach) {
  const tools = toolsEach * INTEGRATIONS;
  const postern = await startPostern(t, { ...COMPANY, name: `tools_${tools}`, users: COMBINATIONS });
  await postern.stop();
  const catalog = catalogFor(postern.people, upstream, toolsEach);
  await postern.gateway.apply(catalog);
  postern.awaited = catalog.integration.map(({ name }) => name);
  const agent = new http.Agent({ keepAlive: true });
  const searchers = postern.people.map((person) => ({
    url: postern.mcpUrl,
    token: person.token,
    agent,
    visible: integrationsOf(person, catalog),
  }));

  // Every tool is new to this process and to its database, so getting ready includes pinning them.
  const began = performance.now();
  await postern.start();
  const first = [await timeSearch(searchers[0], 0)];
  const readyMs = performance.now() - began;
  for (let turn = 1; turn < searchers.length; turn++) first.push(await timeSearch(searchers[turn], turn));
  progress(`  first searches of ${figure(tools)} tools, in ms: ${first.map((ms) => figure(ms, 1)).join(" ")}`);

  // The combinations take turns, which is the hardest order for a cache.
  const later = new Outcomes();
  const end = Date.now() + MOST_SEARCH_SECONDS * 1000;
  for (let turn = 0; turn < MOST_SEARCHES && Date.now() < end; turn++) {
    await later.note(() => search(searchers[turn % searchers.length], turn));
  }
  const memory = { rss: rssMegabytes(postern.pid), peakRss: peakRssMegabytes(postern.pid) };

  const { total } = await ask(searchers[0], "search_tools", { query: "" });
  assert.ok(total >= tools, `Only ${total} of ${tools} tools are served.`);
  await postern.stop();
  return { tools, readyMs, first, later, ...memory };
}

/** The first person is in every team, and each other in all but one or two. So all see most tools. */
function teamsLeftOut() {
  const combinations = [[]];
  for (let one = 0; one < TEAMS; one++) {
    for (let other = one; other < TEAMS; other++) combinations.push([one, other]);
  }
  return combinations;
}

function catalogFor(people, upstream, toolsEach) {
  const leftOut = teamsLeftOut();
  const team = Array.from({ length: TEAMS }, (_, number) => {
    const members = people.filter((person, place) => !leftOut[place].includes(number));
    return { slug: `team-${number}`, members: members.map(({ email }) => email) };
  });
  const integration = Array.from({ length: INTEGRATIONS }, (_, number) => ({
    name: `${SERVICES[number % SERVICES.length]}-${number < SERVICES.length ? "eu" : "us"}`,
    url: new URL(`/generated/${number}/${toolsEach}`, upstream.url).href,
    teams: [team[number % TEAMS].slug],
  }));
  return { team, integration };
}

function integrationsOf(person, catalog) {
  const slugs = catalog.team.filter(({ members }) => members.includes(person.email)).map(({ slug }) => slug);
  return catalog.integration.filter(({ teams }) => slugs.includes(teams[0])).map(({ name }) => name);
}

async function timeSearch(searcher, turn) {
  const began = performance.now();
  await search(searcher, turn);
  return performance.now() - began;
}

/** Searches as an agent would, and checks that the hits fit the query and the searcher's teams. */
async function search(searcher, turn) {
  const verb = VERBS[turn % VERBS.length];
  const noun = NOUNS[turn % NOUNS.length];
  const query = `${verb} a ${noun} of the project`;
  const { tools, unavailable } = await ask(searcher, "search_tools", { query });
  assert.ok(!unavailable, "An integration is unavailable.");
  const fits = ({ name }) => name.includes(noun) || name.includes(verb);
  assert.ok(tools.some(fits), `Nothing fitting was found for "${query}".`);
  const generated = tools.filter(({ integration }) => /-(eu|us)$/.test(integration));
  const isVisible = ({ integration }) => searcher.visible.includes(integration);
  assert.ok(generated.every(isVisible), "A search found another team's tool.");
}
