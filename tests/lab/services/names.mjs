// DNS for the lab's hosts, its load balancers and its servers. Other names fail at once.
import { Buffer } from "node:buffer";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { DOWNLOAD_HOSTS, LOGIN_SERVER, SERVICES_ADDRESS } from "../lib/network.mjs";
import { readState } from "../lib/state.mjs";

const HEADER_LENGTH = 12;
const TYPE_A = 1;
const AUTHORITATIVE_REPLY = 0x8580;
const NO_SUCH_NAME = 3;
// A pointer to the question's name, type A, class IN, no caching, and four bytes to follow.
const A_RECORD_START = [0xc0, HEADER_LENGTH, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4];

export async function serveNames(layout, clouds) {
  const lookUp = (name) => addressOf(layout, name) ?? clouds.addressOf(name);
  const socket = createSocket("udp4").on("message", (query, client) => {
    try {
      socket.send(answer(lookUp, query), client.port, client.address);
    } catch (error) {
      process.stderr.write(`DNS query from ${client.address}: ${error.message}\n`);
    }
  });
  await once(socket.bind(53, SERVICES_ADDRESS), "listening");
}

function addressOf(layout, name) {
  if (DOWNLOAD_HOSTS.includes(name)) return SERVICES_ADDRESS;
  if (name === LOGIN_SERVER.name) return LOGIN_SERVER.address;
  return readState(layout).hosts.find((host) => host.name === name.replace(/\.lab$/, ""))?.address;
}

function answer(lookUp, query) {
  const labels = [];
  let at = HEADER_LENGTH;
  for (let length; (length = query.readUInt8(at++)) > 0; at += length) {
    labels.push(query.toString("ascii", at, at + length));
  }
  const address = lookUp(labels.join(".").toLowerCase());
  const hasRecord = address !== undefined && query.readUInt16BE(at) === TYPE_A;

  const header = Buffer.alloc(HEADER_LENGTH);
  header.writeUInt16BE(query.readUInt16BE(0), 0);
  header.writeUInt16BE(AUTHORITATIVE_REPLY | (address ? 0 : NO_SUCH_NAME), 2);
  header.writeUInt16BE(1, 4);
  header.writeUInt16BE(Number(hasRecord), 6);
  const record = hasRecord ? [...A_RECORD_START, ...address.split(".").map(Number)] : [];
  return Buffer.concat([header, query.subarray(HEADER_LENGTH, at + 4), Buffer.from(record)]);
}
