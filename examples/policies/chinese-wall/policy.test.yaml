shared:
  - &north { tool: research.open_file, args: { client: north-bank } }
  - &south { tool: research.open_file, args: { client: south-bank } }

tests:
  one client in each sector is open:
    agent: analyst
    steps:
      - *north
      - { tool: research.open_file, args: { client: east-oil } }
      - { <<: *south, expect: deny, rule: chinese-wall }
      - *north

  the wall outlasts the agent, the request, a restart and a year:
    agent: analyst
    steps:
      - *north
      - wait: 365d
      - restart: true
      - { <<: *south, agent: assistant, request: next year, expect: deny, rule: chinese-wall }

  another adviser may take the competitor:
    agent: analyst
    steps:
      - { <<: *north, principal: first-adviser }
      - { <<: *south, principal: second-adviser }

  a client with no sector is closed:
    agent: analyst
    steps:
      - { tool: research.open_file, args: { client: North-Bank }, expect: deny, rule: known-client }
