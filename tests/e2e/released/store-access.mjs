// Stores people, and every kind of credential that they and their apps can hold.

import assert from "node:assert/strict";

import { ADA, GRACE } from "../harness/gateway.mjs";
import { jsonOf, postForm } from "../harness/wire.mjs";
import { ISSUER } from "./services.mjs";
import { REDIRECT_URI, register, Visitor } from "./visitor.mjs";

const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const LEAVER = { email: "leaver@example.test", password: "gone but not forgotten" };
const ALAN = { email: "alan@example.test", subject: "subject-of-alan" };
const STRANGER = { email: "stranger@elsewhere.test", subject: "subject-of-a-stranger" };

/** `now` gives the gateway's time, in milliseconds. */
export async function storePeople(gateway, now) {
  await gateway.addUser(ADA, "--admin");
  await gateway.addUser(GRACE);
  await gateway.addUser(LEAVER);
  await signInAtProvider(gateway, ALAN, now);
  await signInAtProvider(gateway, STRANGER, now);
  await gateway.cli(["user", "teams", ALAN.email, "guests"]);

  const createKey = ({ email }, ...flags) => gateway.cli(["key", "create", email, ...flags]);
  const keys = {
    write: await createKey(ADA, "--write"),
    read: await createKey(ADA, "--name", "Nightly report", "--days", "30"),
    member: await createKey(GRACE, "--write"),
    guest: await createKey(ALAN),
    deactivated: await createKey(LEAVER),
  };
  await gateway.cli(["user", "deactivate", LEAVER.email]);

  const users = { admin: ADA, member: GRACE, guest: ALAN, pending: STRANGER, deactivated: LEAVER };
  return { users, keys };
}

async function signInAtProvider(gateway, { email, subject }, now) {
  const visitor = new Visitor(gateway);
  const asked = (await visitor.redirectOf("/login/oidc")).searchParams;
  const seconds = Math.floor(now() / 1000);
  const code = JSON.stringify({
    iss: ISSUER,
    sub: subject,
    aud: asked.get("client_id"),
    iat: seconds,
    exp: seconds + 600,
    nonce: asked.get("nonce"),
    email,
    email_verified: true,
  });
  const query = new URLSearchParams({ code, state: asked.get("state") });
  await visitor.visit(`/login/oidc/callback?${query}`);
}

/** `person` is signed in, and `published` is the URL of an app's metadata document. */
export async function storeGrants(gateway, person, published) {
  const newClient = (name) =>
    register(gateway, { client_name: name, redirect_uris: [REDIRECT_URI] });
  const writer = await newClient("Writer");
  const reader = await newClient("Reader");
  const disabled = await newClient("Disabled");
  const unused = await newClient("Unused");
  const onRuns = { endpoint: "/api/v1/mcp", scope: "mcp:write offline_access", write: true };

  // A consent that changes from read to write ends its earlier grants.
  const superseded = await person.grant(writer);
  const grants = {
    superseded,
    write: await person.grant(writer, { write: true }),
    read: await person.grant(reader),
    runs: await person.grant(writer, onRuns),
    revoked: await person.grant(reader),
    refreshed: await person.grant(reader),
    redeemed: await person.grant(reader),
    disabled: await person.grant(disabled),
    published: await person.grant(published),
    unredeemed: { client: reader, code: await person.code(reader) },
  };

  const revoked = await postForm(`${gateway.address}/revoke`, { token: grants.revoked.refresh });
  assert.equal(revoked.status, 200);
  const refreshed = await postForm(`${gateway.address}/token`, {
    grant_type: "refresh_token",
    client_id: reader,
    refresh_token: grants.refreshed.refresh,
  });
  grants.refreshed.successor = jsonOf(refreshed).refresh_token;
  await gateway.cli(["client", "disable", disabled]);
  return { grants, unusedClient: unused };
}

export async function storeDevices(gateway, person) {
  const client = await register(gateway, { client_name: "Terminal", grant_types: [DEVICE_GRANT] });
  const begin = async () => {
    const reply = await postForm(`${gateway.address}/device/code`, { client_id: client });
    const codes = jsonOf(reply);
    return { code: codes.device_code, userCode: codes.user_code };
  };
  const answered = async (decision) => {
    const device = await begin();
    await person.submit(`/device?user_code=${device.userCode}`, "/device", { decision });
    return device;
  };
  const poll = ({ code }) => {
    const fields = { grant_type: DEVICE_GRANT, client_id: client, device_code: code };
    return postForm(`${gateway.address}/token`, fields);
  };

  const devices = {
    client,
    waiting: await begin(),
    approved: await answered("allow"),
    denied: await answered("deny"),
    spent: await answered("allow"),
  };
  assert.equal((await poll(devices.waiting)).status, 400);
  assert.equal((await poll(devices.spent)).status, 200);
  return devices;
}
