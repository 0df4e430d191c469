// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { BUILD_STAMP, fingerprintOf, sourceFingerprint } from "./fingerprint.js";

const INSTALL_STAMP = "node_modules/.installed-from";

const stampOf = (file) => (existsSync(file) ? readFileSync(file, "utf8") : undefined);

function run(announcement, command) {
  console.error(announcement);
  // Standard output is left to the command that follows.
  execSync(command, { stdio: ["ignore", 2, 2] });
}

const wanted = fingerprintOf(["package-lock.json"]);
if (stampOf(INSTALL_STAMP) !== wanted) {
  const verb = existsSync("node_modules") ? "install" : "ci";
  run("Installing dependencies.", `npm ${verb} --include=dev --loglevel=error`);
  writeFileSync(INSTALL_STAMP, wanted);
}
if (stampOf(BUILD_STAMP) !== sourceFingerprint()) run("Building.", "node scripts/build.js");
