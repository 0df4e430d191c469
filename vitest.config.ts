import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,test}/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // Every file starts its own servers, so files can share a loaded copy of the code.
    isolate: false,
    maxWorkers: "100%",
    fsModuleCache: true,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true },
  },
});
