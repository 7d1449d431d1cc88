# An approval is void once its request has taken in a new tool result.
agents:
  releaser: { tools: [ci.read_status, ci.deploy] }

approvers:
  release-manager: { may: [approved-deploy, untrusted-steering] }

tools:
  ci.read_status: { does: read, returns: { trusted: all } }
  ci.deploy: { does: execute, returns: { trusted: all } }

rules:
  approved-deploy:
    - says: Every deployment needs approval, given after the last thing that the agent took in.
      steps:
        deploy: { tool: ci.deploy }
      verdict: approve
    # An approval covers only the matches that were shown, and each further call makes a new one.
    - says: Every deployment needs approval, given after the last thing that the agent took in.
      steps:
        intake: { latest: true }
        deploy: { tool: ci.deploy }
      order: [[intake, deploy]]
      verdict: approve

  settle-first:
    says: Wait for every running call before deploying, so that no result arrives unseen.
    steps:
      other: { when: other.status == "running" }
      deploy: { tool: ci.deploy }
    order: [[other, deploy]]
    verdict: forbid
