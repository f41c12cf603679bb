// Remakes the artifacts from Jar.sol: npm install solc@0.8.28 && node compile.js
const fs = require("fs");
const solc = require("solc");

const deployed = ["object", "sourceMap", "immutableReferences"].map((part) => `evm.deployedBytecode.${part}`);
const input = {
  language: "Solidity",
  sources: { "Jar.sol": { content: fs.readFileSync(`${__dirname}/Jar.sol`, "utf8") } },
  settings: { optimizer: { enabled: true }, outputSelection: { "*": { "*": ["abi", "storageLayout", ...deployed] } } },
};
const output = JSON.parse(solc.compile(JSON.stringify(input)));
const errors = (output.errors ?? []).filter((error) => error.severity === "error");
if (errors.length) throw new Error(errors.map((error) => error.formattedMessage).join(""));
for (const [name, contract] of Object.entries(output.contracts["Jar.sol"])) {
  if (contract.evm.deployedBytecode.object) fs.writeFileSync(`${__dirname}/${name}.json`, `${JSON.stringify(contract)}\n`);
}
