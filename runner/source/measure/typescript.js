// For each path on standard input, print the definitions that TypeScript's parser finds, in the form of ctags's JSON.
const fs = require("fs");
const ts = require("typescript");

const isCode = (node) =>
  node && (ts.isFunctionExpression(node) || ts.isArrowFunction(node) || ts.isClassExpression(node));
const isDefinition = (node) =>
  ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) ||
  ts.isEnumDeclaration(node) || ts.isTypeAliasDeclaration(node) || ts.isMethodDeclaration(node) ||
  ts.isAccessor(node) || (ts.isMethodSignature(node) && ts.isInterfaceDeclaration(node.parent)) ||
  ((ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node) || ts.isPropertyAssignment(node)) &&
    isCode(node.initializer));

for (const path of fs.readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const text = fs.readFileSync(path, "utf8");
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const lineAt = (offset) => file.getLineAndCharacterOfPosition(offset).line + 1;
  const visit = (node) => {
    if (isDefinition(node) && node.name && node.name.text) {
      const [line, end] = [lineAt(node.name.getStart()), lineAt(node.end)];
      console.log(JSON.stringify({ name: node.name.text, path, kind: "function", line, end }));
    }
    ts.forEachChild(node, visit);
  };
  if (file.parseDiagnostics.length === 0) visit(file);
}
