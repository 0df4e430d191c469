export { markdownFiles } from "./files.ts";
