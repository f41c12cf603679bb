// Writes the artifact of each contract beside its source: npm install solc@0.8.28 && node compile.js Jar.sol
const fs = require("fs");
const path = require("path");
const solc = require("solc");

const { dir, base } = path.parse(path.resolve(process.argv[2]));
const deployed = ["object", "sourceMap", "immutableReferences"].map((part) => `evm.deployedBytecode.${part}`);
const input = {
  language: "Solidity",
  sources: { [base]: { content: fs.readFileSync(`${dir}/${base}`, "utf8") } },
  settings: { optimizer: { enabled: true }, outputSelection: { "*": { "*": ["abi", "storageLayout", ...deployed] } } },
};
const output = JSON.parse(solc.compile(JSON.stringify(input)));
const errors = (output.errors ?? []).filter((error) => error.severity === "error");
if (errors.length) throw new Error(errors.map((error) => error.formattedMessage).join(""));
for (const [name, contract] of Object.entries(output.contracts[base])) {
  if (contract.evm.deployedBytecode.object) fs.writeFileSync(`${dir}/${name}.json`, `${JSON.stringify(contract)}\n`);
}
