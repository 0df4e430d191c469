import type { ServerResponse } from "node:http";
import { Transform, type Readable } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Load, Turn, Visit } from "../core/dispatcher.ts";
import { unavailable, type Refusal } from "../core/errors.ts";
import { Budget } from "./budget.ts";
import type { Tally } from "./tally.ts";
import { ReadTurns } from "./read-turns.ts";

const BUDGET_BYTES = 256 * 1024 * 1024;
const REQUEST_BYTES = 16 * 1024;
const CALL_BYTES = 8 * 1024;
/** A body is held as chunks, as one buffer, as text and as values. */
const BODY_COPIES = 4;
/** A reply is held as text and as bytes. */
const REPLY_COPIES = 2;
/** How long a client may leave its reply unread. */
const STALLED_READER_MS = 30_000;

function overloaded(): Refusal {
  return unavailable("The server has too much in hand, and did nothing for this call. Try again in a moment.");
}

/** One request's share of the budget, held until its response has closed and its last call has ended. */
class Ticket implements Load {
  readonly #admission: Admission;
  readonly #workspaceId: string;
  readonly #response: ServerResponse;
  #busySince = 0;
  #bytes = 0;
  #unsent = 0;
  #calls = 0;
  #closed = false;
  #watched = false;

  constructor(admission: Admission, workspaceId: string, response: ServerResponse) {
    this.#admission = admission;
    this.#workspaceId = workspaceId;
    this.#response = response;
  }

  /** Returns whether there was room. */
  reserve(bytes: number): boolean {
    if (this.#closed || !this.#admission.budget.hasRoom(this.#workspaceId, bytes)) return false;
    this.#charge(bytes);
    return true;
  }

  enter(): void {
    if (this.#calls++ === 0) this.#busySince = performance.now();
    this.#charge(CALL_BYTES);
    // Room for the first was found when the request was admitted.
    if (this.#calls > 1) this.#checkRoom();
  }

  async turn(visit: Visit): Promise<Turn> {
    const end = await this.#admission.turns.take(this.#workspaceId);
    try {
      if (this.#closed) throw overloaded();
      this.#checkRoom();
    } catch (error) {
      end();
      throw error;
    }
    // A read that asks for its signal is about to wait. What it dispatches has no turn of its own to wait for.
    return { ...visit, load: undefined, signal: () => (end(), visit.signal()), end };
  }

  leave(name: string, status: number): void {
    this.#calls--;
    this.#charge(-CALL_BYTES);
    this.#admission.tally.count(name, status, performance.now() - this.#busySince);
    if (this.#closed) this.close();
    else this.#admission.weighSoon(this);
  }

  /** Counts the part of the reply that the client has not taken. */
  weigh(): void {
    if (this.#closed) return;
    const unsent = REPLY_COPIES * this.#response.writableLength;
    if (unsent > 0 && !this.#watched) this.#cutOffIfStalled();
    this.#charge(unsent - this.#unsent);
    this.#unsent = unsent;
  }

  close(): void {
    this.#closed = true;
    if (this.#calls === 0) this.#charge(-this.#bytes);
  }

  #cutOffIfStalled(): void {
    this.#watched = true;
    this.#response.setTimeout(STALLED_READER_MS, () => {
      // With nothing left to send, the silence is that of a slow call.
      if (this.#response.writableLength > 0) this.#response.destroy();
    });
  }

  #checkRoom(): void {
    if (!this.#admission.budget.hasRoom(this.#workspaceId, 0)) throw overloaded();
  }

  #charge(bytes: number): void {
    if (bytes === 0) return;
    this.#bytes += bytes;
    this.#admission.budget.charge(this.#workspaceId, bytes);
  }
}

function whenClosed(response: ServerResponse, callback: () => void): void {
  if (response.socket) return void response.on("close", callback);
  // A pipelined response waits for the socket, and is never told if that closes first.
  const { socket } = response.req;
  socket.setMaxListeners(0).on("close", callback);
  response.on("close", () => (socket.off("close", callback), callback()));
}

/** Charges for a body as it comes. Once refused it is read to its end, so that the client hears why. */
function metered(body: Readable, ticket: Ticket, response: ServerResponse): Readable {
  let fits = true;
  const meter = new Transform({
    transform(chunk: Buffer, _, done): void {
      fits &&= ticket.reserve(BODY_COPIES * chunk.length);
      done(null, fits ? chunk : undefined);
    },
    flush: (done): void => done(fits ? null : overloaded()),
  });
  // A request that was answered unread must not block its connection.
  response.once("finish", () => meter.resume());
  return body.pipe(meter.on("error", () => {}));
}

/** Bounds the memory that requests hold, by refusing those for which there is no room before their bodies are read. */
export class Admission {
  readonly budget = new Budget(BUDGET_BYTES);
  readonly turns = new ReadTurns();
  readonly tally: Tally;
  #unweighed: Ticket[] = [];

  constructor(tally: Tally) {
    this.tally = tally;
  }

  /** Follows authentication, so that each workspace is held to its own share. Strangers have one between them. */
  admit(
    { headers, visit, raw, routeOptions }: FastifyRequest,
    { raw: response }: FastifyReply,
    body: Readable,
  ): Readable {
    const workspaceId = visit?.caller.workspaceId ?? "";
    const ticket = new Ticket(this, workspaceId, response);
    const length = headers["transfer-encoding"] ? Infinity : Number(headers["content-length"] ?? 0);
    // A stranger's word is not taken for a length. A form is read straight from the socket, where no meter can stand.
    const isMetered = workspaceId
      ? length === Infinity && !/^multipart\//i.test(headers["content-type"] ?? "")
      : length > 0;
    const bytes = REQUEST_BYTES + (isMetered ? 0 : BODY_COPIES * Math.min(length, routeOptions.bodyLimit));
    if (raw.socket.destroyed || !ticket.reserve(bytes)) throw overloaded();
    whenClosed(response, () => ticket.close());
    if (visit) visit.load = ticket;
    return isMetered ? metered(body, ticket, response) : body;
  }

  /** By then the call's result has been written. */
  weighSoon(ticket: Ticket): void {
    if (this.#unweighed.at(-1) === ticket || this.#unweighed.push(ticket) > 1) return;
    setImmediate(() => {
      for (const each of this.#unweighed.splice(0)) each.weigh();
    });
  }
}
