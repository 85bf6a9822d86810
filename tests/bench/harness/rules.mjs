// A company's worth of rules, none of which stops a call of the benchmark.

export const RULES = 200;

/** Each kind of rule in turn, on the tools of 20 other integrations. */
function ruleOnOtherTools(number) {
  const integration = `service${number % 20}`;
  return [
    { tools: [`${integration}_*`], teams: ["platform"], access: "write", effect: "deny" },
    { tools: [`${integration}_read_file`], when: '!args.path.under("/docs")', effect: "deny" },
    { tools: [`${integration}_refund`], when: "args.amount > 100", effect: "approve" },
    { tools: [`${integration}_search`], limit: { calls: 500, per: "day" } },
  ][number % 4];
}

/** The first `conditions` of them have a condition that is evaluated for each call, and is false. */
export function rules(conditions) {
  return Array.from({ length: RULES }, (_, number) => {
    const own = { tools: ["upstream_*"], when: `args.text.startsWith("secret ${number}")`, effect: "deny" };
    return { name: `rule-${number}`, ...(number < conditions ? own : ruleOnOtherTools(number)) };
  });
}
