// Writes the artifact of each contract beside its source: npm install solc@0.8.28 && node compile.js Jar.sol
// With --whole it writes the compiler's whole output instead, creation code included: node compile.js Bank.sol --whole
const fs = require("fs");
const path = require("path");
const solc = require("solc");

const { dir, base, name: stem } = path.parse(path.resolve(process.argv[2]));
const isWhole = process.argv[3] === "--whole";
const deployed = ["object", "immutableReferences"].map((part) => `evm.deployedBytecode.${part}`);
const parts = ["abi", "storageLayout", ...deployed, isWhole ? "evm.bytecode.object" : "evm.deployedBytecode.sourceMap"];
const input = {
  language: "Solidity",
  sources: { [base]: { content: fs.readFileSync(`${dir}/${base}`, "utf8") } },
  settings: { optimizer: { enabled: true }, outputSelection: { "*": { "*": parts } } },
};
const output = JSON.parse(solc.compile(JSON.stringify(input)));
const errors = (output.errors ?? []).filter((error) => error.severity === "error");
if (errors.length) throw new Error(errors.map((error) => error.formattedMessage).join(""));
const write = (name, json) => fs.writeFileSync(`${dir}/${name}.json`, `${JSON.stringify(json)}\n`);
if (isWhole) write(`${stem}.build`, { contracts: output.contracts });
for (const [name, contract] of isWhole ? [] : Object.entries(output.contracts[base])) {
  if (contract.evm.deployedBytecode.object) write(name, contract);
}
