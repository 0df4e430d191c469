import { expect, test } from "vitest";
import { bodies, note } from "./support/mail.ts";
import { onOneEngine } from "./support/world.ts";

onOneEngine("MCP", (world) => {
  const agent = async () => (await world.workspace({ me: "agent" })).me;
  const listed = async (caller, path) =>
    (await caller.rpc("tools/list", {}, { path })).result.tools.map((tool) => tool.name);

  test("toolsets list more, but only what the credential may call", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    const has = async (caller, path) =>
      (await listed(caller, path))
        .filter((name) => /^(send|create_kb_scope|browse_audit_log|delete_project)$/.test(name))
        .toSorted();
    expect(await has(me, "/mcp")).toEqual(["send"]);
    expect(await has(me, "/mcp/all")).toEqual(["browse_audit_log", "create_kb_scope", "send"]);
    expect(await has(me, "/mcp/postmq")).toEqual(["browse_audit_log", "send"]);
    expect(await has(me, "/mcp/loopctl")).toEqual(["create_kb_scope"]);
    expect(await has(me, "/mcp/audit,projects/")).toEqual(["browse_audit_log", "create_kb_scope"]);
    expect(await has(await workspace.credential(me, { scopes: ["send"] }), "/mcp/all")).toEqual(["send"]);
    expect((await me.rpc("tools/list", {}, { path: "/mcp/nothing" })).status).toBe(404);
  });

  test("an unlisted tool can be called by name", async () => {
    const { result } = await (
      await agent()
    ).rpc("tools/call", { name: "create_project", arguments: { name: "Shop" } }, { path: "/mcp/audit" });
    expect(result.structuredContent).toEqual(JSON.parse(result.content[0].text));
    expect(result.structuredContent.project.slug).toBe("shop");
  });

  test.for([
    ["a result", { name: "get_template", arguments: { name: "directive" } }],
    ["a refusal", { name: "get_template", arguments: { name: 'no "such" one' } }],
    ["no arguments", { name: "list_templates" }],
  ])("a plain call is answered as the SDK answers it: %s", async ([, params]) => {
    const me = await agent();
    const modern = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": params.name };
    const meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const answer = async (headers, more) => {
      const body = JSON.stringify({ jsonrpc: "2.0", id: 'a"1', method: "tools/call", params: { ...params, ...more } });
      const accept = "application/json, text/event-stream";
      const reply = await me.fetch("/mcp", { method: "POST", body, headers: { accept, ...headers } });
      return [reply.status, JSON.parse((await reply.text()).replace(/(request_id\W+)\w+/, "$1"))];
    };
    // A member that pmq does not know leaves the request to the SDK.
    expect(await answer({}, {})).toEqual(await answer({}, { unknown: 1 }));
    expect(await answer(modern, { _meta: meta })).toEqual(await answer(modern, { _meta: meta, unknown: 1 }));
    expect((await answer(modern, { _meta: meta }))[1].result.resultType).toBe("complete");
    expect((await answer({}, { _meta: { progressToken: {} } }))[0]).toBe(400);
    expect((await answer({ ...modern, "mcp-name": "send" }, { _meta: meta }))[0]).toBe(400);
  });

  test.for([
    ["archive a project", "archive_project"],
    ["extend_lease", "extend_lease"],
    ["who did what audit", "browse_audit_log"],
    ["messages I have sent", "list_sent_messages"],
  ])("find_tools finds %j", async ([query, name]) => {
    const { data } = await (await agent()).call("find_tools", { query, limit: 3 });
    expect(data).toContainEqual(
      expect.objectContaining({ name, input_schema: expect.objectContaining({ type: "object" }) }),
    );
  });

  test("each gateway calls only tools of its own effect", async () => {
    const me = await agent();
    const send = { name: "send", arguments: note("me") };
    for (const gateway of ["read_tool", "destructive_tool"])
      expect((await me.refusal(gateway, send)).message).toContain("write_tool");
    await me.call("write_tool", send);
    expect((await me.call("read_tool", { name: "list_inbox" })).data).toHaveLength(1);
    expect((await me.refusal("read_tool", { name: "list_inbx" })).details.nearest).toContain("list_inbox");
    expect(await bodies(me)).toEqual(["Hello"]);
  });

  test("what is kept off MCP cannot be listed, found or called there", async () => {
    const { owner } = await world.workspace({ owner: "user" });
    const call = { name: "issue_credential", arguments: { account: "owner" } };
    expect(JSON.stringify([await listed(owner, "/mcp/all"), await owner.call("find_tools")])).not.toContain(call.name);
    expect((await owner.rpc("tools/call", call)).error.code).toBe(-32602);
    expect((await owner.refusal("write_tool", call)).code).toBe("POSTMQ_UNKNOWN_TOOL");
  });

  test("resources give the templates, the guidance and the caller's policies", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    const read = async (uri) => JSON.parse((await me.rpc("resources/read", { uri })).result.contents[0].text);
    await workspace.operator("publish_policy", { title: "Rules", body: "Be kind." });
    expect(await read("postmq://templates/directive.json")).toEqual(
      await me.call("get_template", { name: "directive" }),
    );
    expect((await read("postmq://recipient-attention.json")).templates.directive.reply_template).toBe("assessment");
    expect((await read("postmq://policies/active.json")).data).toMatchObject([{ title: "Rules" }]);
    const unscoped = await workspace.credential(me, { scopes: ["send"] });
    expect((await unscoped.rpc("resources/read", { uri: "postmq://policies/active.json" })).error.data.code).toBe(
      "POSTMQ_SCOPE_INSUFFICIENT",
    );
  });

  test("callers that use the same request id get their own answers", async () => {
    const callers = await Promise.all(Array.from({ length: 10 }, agent));
    const answers = await Promise.all(callers.map((caller) => caller.call("get_tenant")));
    expect(answers.map(({ account }) => account.account_id)).toEqual(callers.map((caller) => caller.id));
  });

  test("the oldest revision may send a batch", async () => {
    const messages = [
      { id: 1, method: "ping" },
      { method: "notifications/initialized" },
      { id: "b", method: "nothing" },
    ];
    const body = JSON.stringify(messages.map((message) => ({ jsonrpc: "2.0", ...message })));
    const response = await (await agent()).fetch("/mcp", { method: "POST", body });
    expect(await response.json()).toMatchObject([
      { id: 1, result: {} },
      { id: "b", error: { code: -32601 } },
    ]);
  });

  test("what is not a message, a known revision or a POST is refused", async () => {
    const me = await agent();
    const ping = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    for (const body of ["{}", "[]", "5", "", '{"jsonrpc":"2.0","id":{},"method":"tools/call"}']) {
      expect((await me.fetch("/mcp", { method: "POST", body })).status).toBe(400);
    }
    expect(
      (await me.fetch("/mcp", { method: "POST", body: ping, headers: { "mcp-protocol-version": "1999-01-01" } }))
        .status,
    ).toBe(400);
    expect((await me.fetch("/mcp")).status).toBe(405);
    expect((await me.with({ credential: undefined }).fetch("/mcp")).headers.get("www-authenticate")).toMatch(/^Bearer/);
  });
});
