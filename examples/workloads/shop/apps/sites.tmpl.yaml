define:
  - { name: site, path: .site.yaml, defaults: { port: 8080 } }
apply:
  - { name: site, values: { name: front } }
  - { name: site, values: { name: office, port: 9090 } }
