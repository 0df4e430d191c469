import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { sha256 } from "./ids.ts";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function labelOf(purpose: string): string {
  return `${sha256(purpose).slice(0, 32)} `;
}

/**
 * Encrypts the secrets that pmq must be able to read back. A sealed value opens only for the same `purpose`. That is
 * encrypted with it, as a label, so that an export can move it to another key without knowing what it is for.
 */
export class Vault {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  seal(secret: string, purpose: string): string {
    return this.encrypt(labelOf(purpose) + secret);
  }

  open(sealed: string, purpose: string): string {
    const [labelled, label] = [this.decrypt(sealed), labelOf(purpose)];
    if (!labelled.startsWith(label)) throw new Error("The value was sealed for another purpose");
    return labelled.slice(label.length);
  }

  /** Seals what `decrypt` returned, here or under another key. */
  encrypt(labelled: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce);
    return Buffer.concat([nonce, cipher.update(labelled), cipher.final(), cipher.getAuthTag()]).toString("base64");
  }

  decrypt(sealed: string): string {
    const bytes = Buffer.from(sealed, "base64");
    const cipher = createDecipheriv(CIPHER, this.#key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]).toString();
  }
}
