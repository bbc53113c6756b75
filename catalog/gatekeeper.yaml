title: Gatekeeper
description: Admits or refuses objects by Open Policy Agent rules
keywords: [opa, rego, policy, admission, security]
docs: https://open-policy-agent.github.io/gatekeeper/
prefix: ""
entry:
  namespace: gatekeeper-system
  helm: { repo: "https://open-policy-agent.github.io/gatekeeper/charts", chart: gatekeeper }
from:
  source:
    - open-policy-agent/gatekeeper@v3.23.0:website/docs/install.md
tried: 3.23.0
