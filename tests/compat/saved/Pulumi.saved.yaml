encryptionsalt: v1:pmA9rPOxLg0=:v1:2ft4NqjdyvENtRrW:ft+AtXczCcTaN7KosrPL1l3jrevqrg==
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
          secure: v1:Kao7PcSA6o50zDjq:1WqYzb9vcf9mmHnOdeQi1QG3NaN6K9FfpQA9ouanePdssoAwoBo6r8EXkgB+CGV8TqFT2XB9KmsBINcSD8ehuCh4/M+emfuYz7L3lKViGFVJcGBpTi8sdYvE7+IKXI1dnY+FpyXUAboyhTrsesErPY+YVeBRgUpJsHyMSAg068oP4LgWlQWER5IdAzbm/l8I1mpHsH1xFmnS9fJarTe18y93od8lkDTuHbbWUkvNJxuIzZb8OO8b7vZPZTacAilA7Dcsywn3X/px7ZCUGAlfJ/tZxy//97yOZErJ9XOvJi6bf00jZM0BiieCSwfP66b23FIwLTmMtsnzcQ7691xAwBB9tWSDNGLNWcQ6W/sCEh5dIakmLcUmib+kEQAC7ZGb5NWrFpXTke2Cy/mXOjRD+73afPHZfGJ/IysXJlHsCWZIWDy1ivG9wtyd5gedRc1yvcUENlR5J+pvjknHokwmu2c1K27JxovaQ4usYNEdkiQDyhpUfAWfoiTLmgR0MisniuebPPUVNZF6ObKvfdmI2hFy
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
