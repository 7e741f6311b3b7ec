name: k3span-deployments
description: Tells Pulumi Cloud how to deploy a k3span stack from Git
runtime:
  name: nodejs
  options:
    typescript: false
