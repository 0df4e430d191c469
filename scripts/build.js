// Bundles the command, the typed client and the dashboard into dist/.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { declareClient } from "./declare.js";
import { BUILD_STAMP, sourceFingerprint } from "./fingerprint.js";

// What every start loads. Bundled, it loads in half the time and a quarter less memory. The rest stays in node_modules.
const BUNDLED = /^(@modelcontextprotocol\/.*|@fastify\/multipart|commander|fastify|kysely|pino|stopword|ulid|zod)$/;
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const common = { outdir: "dist", bundle: true, target: "node26", logLevel: "warning" };
const modules = { ...common, format: "esm", outExtension: { ".js": ".mjs" } };
const forNode = {
  platform: "node",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.test(name)),
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  mainFields: ["module", "main"],
  lineLimit: 160,
};

// dist/pmq.js loads one of these, or else program.mjs. What runs all day is CommonJS in one file, whose bytecode can be
// kept between runs. Node's loader of ES modules would add half as much again to its time.
const SCRIPTS = { hooks: "src/kit/hooks/run.ts", frequent: "src/cli/frequent.ts" };

const leaveProgramForLater = {
  name: "leave-program-for-later",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/program\.ts$/ }, () => ({ path: "./program.mjs", external: true }));
  },
};

// PMQ_SKIP_DASHBOARD=1 saves a few seconds when only the server is being worked on.
const withDashboard = !process.env.PMQ_SKIP_DASHBOARD;

const fingerprint = sourceFingerprint();
rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    ...forNode,
    entryPoints: { pmq: "src/cli/main.ts" },
    format: "cjs",
    plugins: [leaveProgramForLater],
  }),
  build({ ...common, ...forNode, entryPoints: SCRIPTS, format: "cjs", supported: { "dynamic-import": false } }),
  build({
    ...modules,
    ...forNode,
    entryPoints: { program: "src/cli/program.ts" },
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
