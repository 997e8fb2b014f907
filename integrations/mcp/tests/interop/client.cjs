// Drives the gateway with an official TypeScript client, and prints what it got.
// Arguments: the client's major version, the URL or the command as JSON, and the calls as JSON.
const [version, server, calls] = process.argv.slice(2).map((argument) => JSON.parse(argument));

const modules = {
  1: ["index", "stdio", "streamableHttp", "auth-extensions"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const sdk = Object.assign({}, ...modules[version].map((name) => require(name)));

function transport() {
  if (Array.isArray(server)) {
    return new sdk.StdioClientTransport({ command: server[0], args: server.slice(1), env: process.env });
  }
  const authProvider = new sdk.ClientCredentialsProvider({ clientId: "ann", clientSecret: "secret" });
  return new sdk.StreamableHTTPClientTransport(new URL(server), { authProvider });
}

async function main() {
  const client = new sdk.Client({ name: "test", version: "1" });
  await client.connect(transport());
  // From then on, the client validates each result against its tool's output schema.
  await client.listTools();
  const results = [];
  for (const call of calls) {
    results.push(await client.callTool(call));
  }
  console.log(JSON.stringify(results));
  await client.close();
}

main();
