import { execSync } from "node:child_process";
import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";

/** Writes the typed client's declarations into dist/. The compiler declares the whole server, and the client's are kept. */
export function declareClient() {
  execSync("tsc --project scripts/declarations --singleThreaded --outDir dist/declared", { stdio: "inherit" });
  renameSync("dist/declared/src/client", "dist/types");
  cpSync("dist/declared/scripts/declarations/types.d.ts", "dist/types/types.d.ts");
  rmSync("dist/declared", { recursive: true });
  writeFileSync("dist/types/package.json", JSON.stringify({ type: "module" }));
  writeFileSync("dist/client.d.mts", 'export * from "./types/index.js";\n');
}
