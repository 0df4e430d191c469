/** Paths and globs, as rules and file locks read them. A library: it has no operations and no tables. */
export { globField, pathField } from "./fields.ts";
export { globOfPath, LITERAL, parseGlob } from "./glob.ts";
export { parsePath } from "./path.ts";
export { overlaps, overlapTest, type PathSet } from "./path-set.ts";
export { normalisePath } from "./spelling.ts";
