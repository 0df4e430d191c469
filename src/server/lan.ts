import { X509Certificate, webcrypto } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Server } from "node:http";
import { isIP, type Socket } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { join } from "node:path";
import { createServer } from "node:tls";
import { DAY } from "../core/clock.ts";
import { isLoopback, type Settings } from "../core/settings.ts";
import { StartupError } from "../store/index.ts";

const TLS_HANDSHAKE = 0x16;
const FIRST_BYTE_MS = 10_000;

function lanAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return all.filter(({ internal, family }) => !internal && family === "IPv4").map(({ address }) => address);
}

async function generateCertificate(): Promise<{ cert: string; key: string }> {
  // The library will not load without it.
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const names = ["localhost", hostname(), "127.0.0.1", ...lanAddresses()];
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=pmq",
    keys,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - DAY),
    notAfter: new Date(Date.now() + 3_650 * DAY),
    extensions: [
      new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
    ],
  });
  const key = x509.PemConverter.encode(await webcrypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY");
  return { cert: `${certificate.toString("pem")}\n`, key: `${key}\n` };
}

async function certificateOf({ dataFolder, tlsCert, tlsKey }: Settings): Promise<{ cert: string; key: string }> {
  // Two files, because the certificate is copied to other machines.
  const certFile = tlsCert ?? join(dataFolder, "lan.crt");
  const keyFile = tlsCert ? (tlsKey ?? tlsCert) : join(dataFolder, "lan.key");
  if (!tlsCert && !existsSync(certFile)) {
    const { cert, key } = await generateCertificate();
    mkdirSync(dataFolder, { recursive: true, mode: 0o700 });
    writeFileSync(keyFile, key, { mode: 0o600, flush: true });
    writeFileSync(certFile, cert, { flush: true });
  }
  return { cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") };
}

/**
 * Serves HTTPS on the server's own port, beside plain HTTP from this machine only, so that local clients need no
 * change. Returns the host for other machines to use, and the fingerprint to pin if no authority vouches for it.
 */
export async function acceptTls(http: Server, settings: Settings): Promise<{ host: string; pin: string | undefined }> {
  const [servePlain] = http.listeners("connection") as ((socket: Socket) => void)[];
  let tls: ReturnType<typeof createServer>;
  let certificate: X509Certificate;
  try {
    const { cert, key } = await certificateOf(settings);
    certificate = new X509Certificate(cert);
    tls = createServer({ cert, key, handshakeTimeout: FIRST_BYTE_MS }, (socket) => servePlain?.call(http, socket));
    tls.on("tlsClientError", (_, socket) => socket.destroy());
  } catch (error) {
    throw new StartupError(
      `Cannot use the TLS certificate: ${(error as Error).message}. Check --tls-cert and --tls-key.`,
    );
  }
  http.removeAllListeners("connection").on("connection", (socket: Socket) => {
    socket.on("error", () => {}).setTimeout(FIRST_BYTE_MS, () => socket.destroy());
    socket.once("data", (first: Buffer) => {
      socket.pause().setTimeout(0).unshift(first);
      // A client that gives up during the handshake would otherwise stay half open for ever.
      socket.allowHalfOpen = first[0] !== TLS_HANDSHAKE;
      if (first[0] === TLS_HANDSHAKE) tls.emit("connection", socket);
      else if (!isLoopback(socket.remoteAddress ?? ""))
        socket.end("HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nUse https.\n");
      else {
        servePlain?.call(http, socket);
        socket.resume();
      }
    });
  });
  const everywhere = settings.host === "0.0.0.0" || settings.host === "::";
  const selfSigned = certificate.issuer === certificate.subject;
  return {
    host: everywhere ? (lanAddresses()[0] ?? hostname()) : settings.host,
    pin: selfSigned ? certificate.fingerprint256.replaceAll(":", "").toLowerCase() : undefined,
  };
}
