// Stands in for src/client/types.ts in the package. The compiler writes an inferred type out in full, so this file's
// declarations name neither zod nor anything of the server's, and a user's build does not pay for them.
import type * as derived from "../../src/client/types.ts";

/** Leaves no alias for the compiler to refer to. */
type Plain<Type> = Type extends object ? { [Key in keyof Type]: Plain<Type[Key]> } & {} : Type;

declare function spellOut<Type>(): Plain<Type>;

export const inputs = spellOut<{ [Name in derived.ToolName]: derived.Input<Name> }>();
export const outputs = spellOut<{ [Name in derived.ToolName]: derived.Output<Name> }>();
export const errorBody = spellOut<derived.ErrorBody>();

export type ToolName = keyof typeof inputs;
export type Input<Name extends ToolName> = (typeof inputs)[Name];
export type Output<Name extends ToolName> = (typeof outputs)[Name];
export type ErrorBody = typeof errorBody;
