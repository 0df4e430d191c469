import { foldLabel } from "../lessons/index.ts";

interface Language {
  readonly name: string;
  readonly group?: string;
  readonly aliases?: readonly string[];
  readonly extensions?: readonly string[];
  readonly filenames?: readonly string[];
}

/** GitHub Linguist's list of languages, arranged for look-up. */
export class Languages {
  readonly #byAlias = new Map<string, string>();
  readonly #groups = new Map<string, string>();
  /** By whole name, and by extension with its dot. */
  readonly #byFile = new Map<string, string[]>();

  constructor(languages: readonly Language[]) {
    for (const { name, group, aliases = [], extensions = [], filenames = [] } of languages) {
      const key = foldLabel(name);
      for (const alias of [name, ...aliases]) this.#byAlias.set(foldLabel(alias), key);
      if (group) this.#groups.set(key, foldLabel(group));
      for (const file of [...extensions, ...filenames].map((text) => text.toLowerCase())) {
        this.#byFile.getOrInsert(file, []).push(key);
      }
    }
  }

  /** The same for `C#`, `csharp` and `CSharp`. A name that Linguist lacks stands for itself. */
  canonical(name: string): string {
    const label = foldLabel(name);
    return this.#byAlias.get(label) ?? label;
  }

  /** Each language with the one that it is a dialect of: TSX is TypeScript too. */
  withGroups(keys: readonly string[]): Set<string> {
    return new Set(keys.flatMap((key) => [key, this.#groups.get(key) ?? key]));
  }

  /** Every language that claims a file of this name. */
  ofFile(fileName: string): string[] {
    const name = fileName.toLowerCase();
    const endings = [name, ...Array.from(name.matchAll(/\./g), (dot) => name.slice(dot.index))];
    return endings.flatMap((ending) => {
      const claimants = this.#byFile.get(ending) ?? [];
      // XML lists .ts, .tsx and .rs for the sake of rare formats.
      return claimants.length > 1 ? claimants.filter((key) => key !== "xml") : claimants;
    });
  }
}

let loading: Promise<Languages> | undefined;

/** The list is some 800 modules, so it is loaded only once a rule names a language. */
export function loadLanguages(): Promise<Languages> {
  return (loading ??= import("linguist-languages").then((list) => new Languages(Object.values(list) as Language[])));
}
