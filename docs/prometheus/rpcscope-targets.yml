# One line for each machine that runs `rpcscope serve --listen :9749`. Prometheus notices changes by itself.
- targets:
    - nfs1.example.org:9749
    - nfs2.example.org:9749
