import { defineConfig } from "vitest/config";

// Apart from `npm test`, because it rewrites the stored databases.
export default defineConfig({
  test: { include: ["test/first-format/make.ts"], globalSetup: "test/support/global-setup.ts", testTimeout: 120_000 },
});
