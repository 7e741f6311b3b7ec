encryptionsalt: v1:4GaE1oraGSQ=:v1:oComvgaaqHguFCTa:Qd1DZxO/VUC9Euj+QOCwQhiTY7c2eQ==
config:
  k3span:k3s:
    config:
      disable:
        - traefik
  k3span:clouds:
    hetzner:
      location: nbg1
      serverType: cx23
  k3span:nodes:
    main:
      role: master
      host: 10.200.0.11
      ssh:
        user: lab
        key:
          secure: v1:iD1CKBeKCFH8F9ak:tls0GEfJK2LWx3nGBxM21kcGEsv6M71ilNsJ1ClIuD1j5dJGujGuOiRKGS8r6e7vebBVQxloDdQDAmW7/td5F+RL4sodaULvGh4dR7ImP8qvTTrIETjlfWFpGUCsqBH4XDOySOgtVZWt1FJFHG97w1gpcj6weg2Fi5CUWyrzsQi8cBw/R8r0t40sqFwOGXmWjW+Dho8+mSibJKYIk8XByTaxszFZyQQYGDa9T3BLymxOr+zTEjPmDa3WyZM3/bqNcSZNqfJBDrlUTcU8gE3+zIDC/pxJFP8ijjBiUaL5RDaEDci/aw76Vjy1HOmS3dZSgndKsdIkih1pCzR4YQc1H1XYhbcRCcKiSE6sIjV058a2yYPb5Lsz3skQ4bQ/r0S0FpbfsjgR42L0BzObMwIp0ZucyCoiBjNEP9/k2NJkroed+o0UbE3HbAW04UjJ+8Zva3ChFOo97MOiUe8Km7yyufIXNr/4plS0D+N7FhOmLhj+3/MXQ/27/zfn12Vt0jZmxBCNUBoqTpED+P1o3VTqsDku
      labels:
        site: house
    batch:
      role: worker
      cloud: hetzner
      count: 1
      tags:
        team: ops
  k3span:manifests:
    - path: ./manifests
