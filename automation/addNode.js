#!/usr/bin/env node
require("./built.js")("automation/cli/main.js").main("add-node");
