encryptionsalt: v1:qmIKEhCZ8sI=:v1:Q3eh8FsIvGDLk7qf:fE1GaksUM1l0zAgawbh1VhJAUh73GQ==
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
          secure: v1:TbdkgIH23gutAZ6d:qTfOjwtAZdo3rMlRuNFDRSPqV1Xt1zyxtq7iGk3l+1Q688OAt9LaL0Ljsd/Sj+f3tSgfyLDWbDBHYzCbUuRHsDw9rwdeGVKM4cpAuQGHu42q/EejoiOBXGqp83PKRcU6LBg3YhGrNYwK03EBPWtDJ0nJast3zt6r+9/Tu6LgVLo0yj506wVLUjHCKI9cHXba+dODBCCzrkuzYSJZEYrvpPhoxFHLDu5zOKVdY2YzNIy2NLF4Qw55umtVVfTQP7u6734szx54PtJp54uPnackGz7l5ZWFVCYvBeqi4eZ7elskpxcT6PnglbLFfe1Gd3DZBIZKnnerVfXIZoxwhy3jb0S1TS0mmuzxioTQiD3K9WoFAuqfMYjOf6WhdBN+tGuikYUenN7bRpFqBs5fqnD6vRf1+Rl/SbvJ0un0h3s4tVQpLsWkZkJpzOuxy3s09R40i8HIDKWLppv7T/mzmewwITtXQ0fPc/QQ1uQF/MjTTsig1yH8lzAK7MO1ti1gRDp2LguOk8HBrmYWqpO7k9ioWOip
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
