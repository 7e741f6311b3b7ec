#!/usr/bin/env node
// Every cloud's plugin, told apart by the name of the link to it. The lab's cloud service answers
// Pulumi, on a port that it keeps open for as long as this process lives.
import { basename } from "node:path";
import { layoutOf } from "../lib/layout.mjs";
import { send } from "./client.mjs";

const cloud = basename(process.argv[1]).replace("pulumi-resource-", "");
const response = await send(layoutOf(), "plugin", { cloud, env: process.env });
response.pipe(process.stdout);
