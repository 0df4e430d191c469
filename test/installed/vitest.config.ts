import { defineConfig } from "vitest/config";

// Apart from `npm test`, because it downloads every dependency.
export default defineConfig({
  test: {
    include: ["test/installed/*.check.ts"],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: 120_000,
    hookTimeout: 900_000,
  },
});
