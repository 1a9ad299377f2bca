// Starts `horus lsp` for .horus files. Highlighting needs none of this.
const vscode = require("vscode");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("horus").get("command");
  if (!command) return;
  const { LanguageClient } = require("vscode-languageclient/node");
  client = new LanguageClient("horus", "Horus", { command, args: ["lsp"] }, { documentSelector: [{ language: "horus" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
