const numbers = new Intl.NumberFormat("en");

export function count(number: number): string {
  return numbers.format(number);
}

/**
 * Runs long work, which reports how far it is on standard error: on one line in a terminal, and otherwise every few
 * seconds. Work that ends soon shows nothing.
 */
export async function withProgress<Result>(
  work: (progress: (doing: string, rows?: number, total?: number) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  const everyMs = stderr.isTTY ? 200 : 5_000;
  let shownAt = performance.now();
  const clear = (): boolean => stderr.isTTY && stderr.write("\r\u001b[K");
  return work((doing, rows, total) => {
    // A step that counts nothing speaks only once, so a terminal always shows it.
    const isDue = performance.now() - shownAt > everyMs || (stderr.isTTY && rows === undefined);
    if (!isDue) return;
    shownAt = performance.now();
    const amount = rows === undefined ? "" : ` ${count(rows)}${total ? ` of ${count(total)}` : ""} rows`;
    clear();
    stderr.write(`${doing.replaceAll(/\p{Cc}/gu, "")}…${amount}${stderr.isTTY ? "" : "\n"}`);
  }).finally(clear);
}
