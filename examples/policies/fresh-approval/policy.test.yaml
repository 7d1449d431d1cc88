shared:
  - &deploy { tool: ci.deploy, args: { version: 1.4.0 } }
  - &held { <<: *deploy, expect: hold, rule: approved-deploy }

tests:
  an approval stands while nothing new comes in:
    steps:
      - tool: ci.read_status
      - *held
      - approve: release-manager
      - { tool: ci.read_status, request: another }
      - restart: true
      - *deploy

  a new result voids it:
    steps:
      - *held
      - approve: release-manager
      - tool: ci.read_status
      - *held
      - approve: release-manager
      - *deploy

  an approval expires:
    steps:
      - *held
      - approve: release-manager
      - wait: 2h
      - *held

  a result that is on its way blocks the deployment:
    steps:
      - { tool: ci.read_status, outcome: running }
      - { <<: *deploy, expect: deny, rule: settle-first }
