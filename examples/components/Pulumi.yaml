name: shop
description: A program that imports k3span's components
runtime:
  name: nodejs
  options:
    typescript: false
main: index.js
