import * as fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { globField, normalisePath, overlaps, overlapTest, parseGlob, parsePath } from "./index.ts";

const matches = (glob, path, roots?) => overlapTest(parsePath(path, roots))(parseGlob(glob));

test.for([
  ["./src//a/../b.ts", "src/b.ts"],
  [".\\src\\b.ts", "src/b.ts"],
  ["/home/ann/shop/src/b.ts", "src/b.ts"],
  ["/home/ann/shop/trees/fix/src/b.ts", "src/b.ts"],
  ["/home/ann/shop", "./"],
  ["/home/ann/shopping/b.ts", "/home/ann/shopping/b.ts"],
  ["c:\\work\\SHOP\\src\\B.ts", "src/B.ts"],
  ["\\\\?\\C:\\Work\\Shop\\b.ts", "b.ts"],
  ["d:\\b.ts", "/D:/b.ts"],
  ["file:///home/ann/shop/my%20notes.md", "my notes.md"],
  ["cafe\u0301/", "caf\u00e9/"],
])("%s is spelt %s", ([given, spelt]) => {
  expect(normalisePath(given, ["/home/ann/shop/", "/home/ann/shop/trees/fix", "C:\\Work\\Shop"])).toBe(spelt);
});

test.for<[string, string[], string[]]>([
  [
    "src/**/*.cs",
    ["src/a.cs", "src\\x\\y\\a.cs", "./src/.hid/.a.cs", "C:\\r\\src\\a.cs"],
    ["lib/src/a.cs", "src/a.css"],
  ],
  ["src\\**\\*.cs", ["src/x/a.cs"], ["a.cs"]],
  ["*.sql", ["a.sql", "db/a.sql"], ["a.sqlx"]],
  ["./*.sql", ["a.sql"], ["db/a.sql"]],
  ["/src/*", ["src/.env"], ["src/a/b", "x/src/a"]],
  ["README.md", ["README.md"], ["docs/README.md", "readme.md"]],
  ["src/auth", ["src/auth", "src/auth/a.ts"], ["src/author.ts"]],
  [".github/", [".github/workflows/ci.yml"], ["github/a"]],
  ["src/*/**", ["src/a/b.ts", "src/"], ["src/a.ts", "lib/"]],
  ["{src,lib/{a,b}}/*.{ts,tsx}", ["src/x.tsx", "lib/b/x.ts"], ["lib/x.ts"]],
  ["{{name}}/a.py", ["{{name}}/a.py"], ["name/a.py"]],
  ["app/[id]/(shop)/page.tsx", ["app\\[id]\\(shop)\\page.tsx"], ["app/i/(shop)/page.tsx", "app/[id]/shop/page.tsx"]],
  ["app\\[id]\\(shop)\\*", ["app/[id]/(shop)/a"], ["app/d/(shop)/a"]],
  ["app/\\[id\\]/\\(shop\\)/*", ["app/[id]/(shop)/a"], ["app/d/(shop)/a"]],
  ["app/[[...slug]]/[user-id]/**", ["app/[[...slug]]/[user-id]/a"], ["app/s/u/a"]],
  ["pages/[id].*", ["pages/[id].vue"], ["pages/index.vue"]],
  ["*.[ch]", ["x/a.c", "a.h"], ["a.o"]],
  ["[Bb]in/v[0-9]/[!a]?", ["bin/v1/b😀", "Bin/v[0-9]/xy"], ["bin/vx/bb", "bin/v1/ab"]],
  ["a+b/$x^.ts", ["a+b/$x^.ts"], ["aab/$x^.ts"]],
])("%s matches what it should", ([glob, yes, no]) => {
  expect([...yes, ...no].filter((path) => matches(glob, path))).toEqual(yes);
});

test("a known root settles where an absolute path's checkout starts", () => {
  expect(matches("src/**", "/home/src/shop/a.md")).toBe(true);
  expect(matches("src/**", "/home/src/shop/a.md", ["/home/src/shop"])).toBe(false);
});

test("wildcards in a path are text", () => {
  expect(matches("src/a.ts", "src/*.ts")).toBe(false);
});

test.for(["{a,b}".repeat(40), `{a,b,c,d,e}${"x".repeat(1_000)}`, "!src/**", "*.+(js|ts)", "v{1..99999999}"])(
  "glob %# is refused",
  (glob) => expect(globField.safeParse(glob).success).toBe(false),
);

test("patterns that make a regular expression backtrack for ever are answered", () => {
  expect(matches(`${"*a".repeat(400)}*b*`, "a".repeat(1_000))).toBe(false);
  expect(matches(`${"**/a/".repeat(150)}b/**`, "a/".repeat(500) + "c")).toBe(false);
  expect(matches(`${"{a,".repeat(60)}b${"}".repeat(60)}`, "b")).toBe(true);
});

const joined = (part, maxLength, glue) => fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(glue));
const wildName = joined(fc.constantFrom("1", "2", "*", "?", "[12]", "{1,2}"), 2, "").filter((name) => name !== "**");
// Every name ends in ".x", so that the rule for bare folder names stays out of it.
const someGlob = joined(
  fc.oneof({ arbitrary: wildName.map((name) => `${name}.x`), weight: 3 }, { arbitrary: fc.constant("**"), weight: 1 }),
  2,
  "/",
);
const names = ["1", "2", "11", "12", "21", "22"].map((name) => `${name}.x`);
const deeper = (paths) => paths.flatMap((path) => names.map((name) => `${path}/${name}`));
const everyPath = [...names, ...deeper(names), ...deeper(deeper(names))];

test("matching agrees with picomatch, and two globs overlap exactly when some path matches both", async () => {
  const parsed = everyPath.map((path) => overlapTest(parsePath(path)));
  const matched = (glob) => {
    const set = parseGlob(`./${glob}`);
    const ours = everyPath.filter((_, index) => parsed[index](set));
    const theirs = picomatch(glob.replace(/\*\*$/, "**/*"));
    expect(ours).toEqual(everyPath.filter((path) => theirs(path)));
    return ours;
  };
  const property = fc.property(someGlob, someGlob, (one, other) => {
    const theirs = new Set(matched(other));
    const shared = matched(one).some((path) => theirs.has(path));
    expect(overlaps(parseGlob(`./${one}`), parseGlob(`./${other}`))).toBe(shared);
  });
  await fc.assert(property, { seed: 7, numRuns: 400 });
});

test.for<[string, string, boolean]>([
  ["src/**/*.ts", "**/auth/*", true],
  ["src/**/*.ts", "src/**/*.css", false],
  ["src/a*", "src/*b", true],
  ["src/*.ts", "src/*/*.ts", false],
  ["app/[id]/**", "app/[slug]/**", false],
  ["src/auth", "src/auth/token.ts", true],
  ["v[0-4].x", "v[5-9].x", false],
])("%s and %s overlap: %s", ([one, other, expected]) => {
  expect(overlaps(parseGlob(one), parseGlob(other))).toBe(expected);
  expect(overlaps(parseGlob(other), parseGlob(one))).toBe(expected);
});
