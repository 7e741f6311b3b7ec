name: k3span
description: One k3s cluster across clouds and edge machines
runtime:
  name: nodejs
  options:
    typescript: false
main: program/main.js
