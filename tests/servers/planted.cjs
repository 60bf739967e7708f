// Tools with one bug each, named `bug_*`, among sound ones: `node planted.cjs NODE_MODULES 1|2`.
const installed = require("node:module").createRequire(`${process.argv[2]}/`);
const { z } = installed("zod");

const int = z.number().int();
const text = z.string();
const count = { n: z.number() };
const refuse = (why) => { throw new Error(why); };
const TOOLS = {
  bug_empty_list: [{ values: z.array(int) }, ({ values }) => values.reduce((a, b) => a + b)],
  bug_absent: [{ title: text.optional() }, ({ title }) => title.trim()],
  bug_bound: [{ day: int.min(0).max(57) }, ({ day }) => Array(57).fill("a")[day].length],
  bug_enum: [{ unit: z.enum(["m", "km", "mi"]) }, ({ unit }) => ({ m: Date, km: Date })[unit]()],
  bug_overflow: [{ ms: z.number() }, ({ ms }) => new Date(ms).toISOString()],
  bug_encoding: [{ text }, ({ text }) => btoa(text)],
  bug_regex: [{ query: text }, ({ query }) => new RegExp(query).test("otters")],
  bug_together: [
    { pad: z.boolean(), width: int.min(-5).max(5) },
    ({ pad, width }) => (pad ? " ".repeat(width) : ""),
  ],
  bug_nested: [{ a: z.object({ b: z.object({ c: text.nullable() }) }) }, ({ a }) => a.b.c.length],
  bug_nan: [{ total: int }, ({ total }) => ({ n: total / total }), count],
  bug_output: [{ text }, ({ text }) => ({ n: text.length || "none" }), count],
  bug_hang: [{ wait: z.boolean() }, ({ wait }) => (wait ? new Promise(() => {}) : "done")],
  bug_exit: [{ level: int.min(0).max(9) }, ({ level }) => (level === 9 ? process.exit(3) : "fine")],
  lookup: [{ key: text }, ({ key }) => refuse(`No such record: ${key}`)],
  divide: [{ a: int, b: int }, ({ a, b }) => (b ? a / b : refuse("Division by zero"))],
  handled: [{ text, strict: z.boolean() }, ({ text, strict }) => {
    try {
      return text.match(/\d+/)[0];
    } catch (error) {
      console.error(error);
      return strict ? refuse("Give a whole number.") : 0;
    }
  }],
  even: [{ n: int.refine((n) => n % 2 === 0) }, ({ n }) => n],
  contact: [{ to: z.email(), site: z.url().optional() }, ({ to }) => to],
};

function register(server) {
  for (const [name, [input, run, output]] of Object.entries(TOOLS)) {
    const schemas = { inputSchema: z.object(input), outputSchema: output && z.object(output) };
    server.registerTool(name, { ...schemas, annotations: { readOnlyHint: true } }, async (args) => {
      const value = await run(args);
      const content = [{ type: "text", text: String(value) }];
      return output ? { content, structuredContent: value } : { content };
    });
  }
  return server;
}

const info = { name: "planted", version: "1.0.0" };
if (process.argv[3] === "1") {
  const { McpServer } = installed("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = installed("@modelcontextprotocol/sdk/server/stdio.js");
  register(new McpServer(info)).connect(new StdioServerTransport());
} else {
  const { McpServer } = installed("@modelcontextprotocol/server");
  installed("@modelcontextprotocol/server/stdio").serveStdio(() => register(new McpServer(info)));
}
