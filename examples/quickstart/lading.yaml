name: quickstart
operators:
  greeter:
    version: v1.0.0
    alsoVendor: [v2.0.0]
    namespace: greeter-system
    # A real operator would come from `urls` or `helm`. This one is local, so that the example needs no network.
    path: releases/{version}/greeter.yaml
generate: { out: generated }
