// Prints the names of a server's tools. Its arguments are a node_modules folder and a URL.
const [modules, url] = process.argv.slice(2);
const load = require("node:module").createRequire(`${modules}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = load("@modelcontextprotocol/sdk/client/streamableHttp.js");

(async () => {
  const client = new Client({ name: "typescript", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
  await client.close();
})();
