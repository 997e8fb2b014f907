// Runs a wasm32-unknown-unknown program's `main`, and exits with its status. Every import throws: it has no host.
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const imports = {};
for (const { module: from, name } of WebAssembly.Module.imports(module)) {
  (imports[from] ??= {})[name] = () => {
    throw new Error(`the program called ${from}.${name}`);
  };
}
process.exit(new WebAssembly.Instance(module, imports).exports.main(0, 0));
