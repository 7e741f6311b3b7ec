encryptionsalt: v1:QIZ/mVwb3o0=:v1:aTf/xXx9TLWXdme2:70HtrJ+zDvHzAfQChpt2G3IEv79OTg==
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
          secure: v1:VZFhl+qdlF//Nzc2:9nlf3+PCnfIsJVFn8TA+XeuqOD/PT7FbFP8+weLXA2Ca4xq8hbX4RgE7tHKZm4gHkhbTpl2oyvoUIN8gPCHvoLOROkAMs9CKyiC2emcevinymkONOfUVn+z6asXNHhBrlPrSK0mMO6WVlMji6vg2SBssG1743WTK8ghILg0cEM37ZdNsV1qAa9x564wCglfFkPVoM1/EbvsfD8IhdgDS99VKGWvTZDtsW5HOIJlbMLZGArJqGTWIrLtfxfnOqRJcQ2nvvDAEnoIQa5h99gxscNZ7rmXxby+lEMkiCLwzHDhd41cRgKD3mZEWUhkm8MZ+WTy1EyidiSaKwYHlgiBma2Sd7R+MK4BVWX6ztAbroKHpbFYQLL1pDF67xDKmDpe+DsJ6elYRqhrIFNLt3VOltXwDZaZTM2ImXd2lg79CYZoMJEdCstoILmDiVVtetl+XwcRdWpPayehqt3nhAxqwDXXvq3Az9sCPrQSeFrtwpTnEcxUmQvtb7tqwnzpwo9MdSYWDg/RYlwWMAicAmIZ1lwB7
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
