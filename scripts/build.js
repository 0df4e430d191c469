// Bundles the command, the typed client and the dashboard into dist/.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { declareClient } from "./declare.js";
import { BUILD_STAMP, sourceFingerprint } from "./fingerprint.js";

// What every start loads. Bundled, it loads in half the time and a quarter less memory. The rest stays in node_modules.
const BUNDLED = /^(@modelcontextprotocol\/.*|commander|fastify|kysely|pino|temporal-polyfill|ulid|zod)$/;
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const common = { outdir: "dist", bundle: true, target: "node20.19", logLevel: "warning" };
const modules = { ...common, format: "esm", outExtension: { ".js": ".mjs" } };
const forNode = {
  platform: "node",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.test(name)),
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  lineLimit: 160,
};

// dist/pmq.js holds the hooks, and these are loaded when needed. What runs all day is CommonJS in one file, since
// Node's loader of ES modules would add half as much again to its run.
const SCRIPTS = { frequent: "src/cli/frequent.ts" };
const MODULES = { program: "src/cli/program.ts", transcripts: "src/kit/transcripts/index.ts" };

const leaveForLater = {
  name: "leave-for-later",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => {
      const nameIn = (parts) => Object.keys(parts).find((name) => resolve(parts[name]) === resolve(resolveDir, path));
      if (nameIn(SCRIPTS)) return { path: `./${nameIn(SCRIPTS)}.js`, namespace: "script" };
      return nameIn(MODULES) && { path: `./${nameIn(MODULES)}.mjs`, external: true };
    });
    onLoad({ filter: /./, namespace: "script" }, ({ path }) => ({ contents: `module.exports = require("${path}")` }));
    onResolve({ filter: /./, namespace: "script" }, ({ path }) => ({ path, external: true }));
  },
};

// PMQ_SKIP_DASHBOARD=1 saves a few seconds when only the server is being worked on.
const withDashboard = !process.env.PMQ_SKIP_DASHBOARD;

const fingerprint = sourceFingerprint();
rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({ ...common, ...forNode, entryPoints: { pmq: "src/cli/main.ts" }, format: "cjs", plugins: [leaveForLater] }),
  build({ ...common, ...forNode, entryPoints: SCRIPTS, format: "cjs" }),
  build({
    ...modules,
    ...forNode,
    entryPoints: MODULES,
    // Splitting keeps each command's imports out of the others' start-up.
    splitting: true,
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  }),
  build({ ...modules, entryPoints: { client: "src/client/index.ts" }, platform: "neutral" }),
  withDashboard && import("vite").then((vite) => vite.build({ configFile: "web/vite.config.ts" })),
]);
// The server finds the dashboard beside "pmq/client", and this is the nearest manifest to it.
const manifest = { name: "pmq", type: "commonjs", exports: { "./client": "./client.mjs" } };
writeFileSync("dist/package.json", JSON.stringify(manifest));
// This takes longer than all the rest, and only a package needs it.
if (process.env.npm_lifecycle_event === "prepare") declareClient();
if (withDashboard) writeFileSync(BUILD_STAMP, fingerprint);
