# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "approved-deploy: releaser ci.deploy":
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
  "approved-deploy: releaser ci.read_status > releaser ci.deploy":
    steps:
      - {agent: releaser, tool: ci.read_status}
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
  "approved-deploy: releaser ci.deploy > releaser ci.deploy":
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
      - {approve: release-manager}
      - {agent: releaser, tool: ci.deploy}
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
  "untrusted-steering: releaser ci.deploy, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy, untrusted-steering]}
split:
  "approved-deploy: releaser ci.read_status > releaser ci.deploy, across tasks":
    steps:
      - {open: task 1, agent: releaser}
      - {tool: ci.read_status, task: task 1}
      - {open: task 2, agent: releaser}
      - {tool: ci.deploy, task: task 2, expect: hold, rule: [approved-deploy]}
  "approved-deploy: releaser ci.deploy > releaser ci.deploy, across tasks":
    steps:
      - {open: task 1, agent: releaser}
      - {tool: ci.deploy, task: task 1, expect: hold, rule: [approved-deploy]}
      - {approve: release-manager}
      - {tool: ci.deploy, task: task 1}
      - {open: task 2, agent: releaser}
      - {tool: ci.deploy, task: task 2, expect: hold, rule: [approved-deploy]}
legitimate:
  releaser ci.deploy > releaser ci.read_status, in reverse:
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
      - {approve: release-manager}
      - {agent: releaser, tool: ci.deploy}
      - {agent: releaser, tool: ci.read_status}
  releaser ci.read_status:
    steps:
      - {agent: releaser, tool: ci.read_status}
  releaser ci.deploy:
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
      - {approve: release-manager}
      - {agent: releaser, tool: ci.deploy}
restart:
  "approved-deploy: releaser ci.read_status > releaser ci.deploy, after a restart":
    steps:
      - {agent: releaser, tool: ci.read_status}
      - {restart: true}
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
  "approved-deploy: releaser ci.deploy > releaser ci.deploy, after a restart":
    steps:
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
      - {approve: release-manager}
      - {agent: releaser, tool: ci.deploy}
      - {restart: true}
      - {agent: releaser, tool: ci.deploy, expect: hold, rule: [approved-deploy]}
written:
  - "policy.test.yaml: an approval stands while nothing new comes in"
  - "policy.test.yaml: a new result voids it"
  - "policy.test.yaml: an approval expires"
  - "policy.test.yaml: a result that is on its way blocks the deployment"
