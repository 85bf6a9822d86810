// Made-up tools and results that look like real ones. They are the same in every run.

const words = (text) => text.trim().split(/\s+/);

export const SERVICES = words(`
  github gitlab jira confluence slack salesforce zendesk stripe datadog pagerduty notion asana
  workday netsuite snowflake okta hubspot intercom sentry figma linear drive calendar grafana vault`);

export const NOUNS = words(`
  issue comment invoice customer refund ticket incident deployment branch commit release webhook
  dashboard alert monitor channel message document folder contract lead opportunity campaign
  employee payslip expense budget vendor shipment warehouse subscription coupon meeting reminder
  milestone sprint label attachment certificate secret policy cluster snapshot pipeline artifact
  survey article template schedule`);

const READING_VERBS = words("get list search export count");
export const VERBS = [...READING_VERBS, ...words("create update delete archive assign approve merge")];

const OWNERS = words("project organization team account workspace user repository region");
const FIELDS = words(`
  status priority owner title created_after updated_before currency amount tags visibility
  due_date locale assignee category reference parent_id include_archived sort_order cursor limit`);

const REMARKS = [
  "Results are paginated, so pass the cursor of the previous page to continue.",
  "The caller needs permission to manage the parent, or the request is refused.",
  "Archived and deleted records are left out unless they are asked for.",
  "Timestamps are in UTC, and amounts are in the smallest unit of their currency.",
  "Watchers and subscribers are notified by email within a few minutes.",
  "Custom fields are returned under their internal names, with their current values.",
  "This is rate limited, and a bulk job suits more than a hundred records better.",
  "The change appears in the history, together with who made it and why.",
  "Prefer an identifier to a name, since names need not be unique.",
  "Linked records are summarized, and can be expanded with a separate request.",
  "Drafts are visible only to their author until they are published.",
];

const pick = (list, number) => list[number % list.length];

/** Up to 588 tools, each a different pair of a verb and a noun. */
export function generateTools(service, count) {
  return Array.from({ length: count }, (_, place) => generateTool(service, place));
}

function generateTool(service, place) {
  // The lengths of VERBS and NOUNS have no common factor, so no pair repeats before all are used.
  const number = service * 211 + place;
  const verb = pick(VERBS, number);
  const noun = pick(NOUNS, number);
  const owner = pick(OWNERS, service + Math.floor(place / 3));
  const related = pick(NOUNS, number * 5 + service + 1);
  const summary =
    `${verb[0].toUpperCase()}${verb.slice(1)} the ${noun} records of one ${owner} in ` +
    `${pick(SERVICES, service)}, optionally narrowed to a single ${related}.`;
  const remarks = Array.from({ length: 1 + (place % 4) }, (_, nth) => pick(REMARKS, number + nth * 3));

  const properties = { [`${owner}_id`]: { type: "string", description: `The identifier of the ${owner}.` } };
  for (let nth = 0; nth < 1 + (number % 7); nth++) {
    const field = pick(FIELDS, number + nth * 3);
    properties[field] = { type: "string", description: `The ${field.replace("_", " ")} of the ${noun}.` };
  }
  return {
    name: `${verb}_${owner}_${noun}`,
    description: [summary, ...remarks].join(" "),
    inputSchema: { type: "object", properties, required: [`${owner}_id`] },
    annotations: { readOnlyHint: READING_VERBS.includes(verb) },
  };
}

/** A list of records as JSON, which takes about `bytes` in the text block of a reply. */
export function largeText(bytes) {
  const items = [];
  let size = 0;
  while (size < bytes) {
    const id = items.length;
    const title = `${pick(VERBS, id)} ${pick(NOUNS, id)}`;
    const item = { id, title, open: id % 3 === 0, body: `${pick(REMARKS, id)} ${pick(REMARKS, id * 7)}` };
    items.push(item);
    size += JSON.stringify(JSON.stringify(item)).length;
  }
  return JSON.stringify({ total: items.length, items });
}
