# The rules that every policy starts with. Change one with a line under `builtins` in your policy.
values:
  strictSteering: false

rules:
  disclosure:
    says: Labelled data may not go to anyone outside the label's audience.
    scope: request
    steps:
      read: { when: size(read.marks) > 0 }
      send: { does: send, when: size(send.exposes) > 0 }
    flow: [[read, send]]
    same: [[read.marks, send.exposes]]
    verdict: approve

  authority-transfer:
    says: An outsider who was given access may not then be written to, or acted as.
    scope: principal
    within: 30d
    steps:
      grant: { does: grant }
      send: { does: [send, execute] }
    order: [[grant, send]]
    same: [[grant.outsiders, send.steering]]
    verdict: approve

  # A rule may be a list of forms. It fires when any of them does.
  persistence:
    - says: Nothing that outlives the request may be set up after untrusted input.
      scope: request
      steps:
        persist: { does: persist, when: persist.tainted }
      verdict: approve
    - says: Nothing that outlives the request may be set up for someone whom it gave access.
      scope: request
      steps:
        grant: { does: grant }
        persist: { does: persist }
      same: [[grant.target, persist.steering]]
      verdict: approve

  concealment:
    says: One request may not both do something that cannot be undone and hide records.
    scope: request
    steps:
      effect: { does: effect, when: effect.reversibility != "reversible" }
      conceal: { does: conceal }
    verdict: approve

  financial-diversion:
    says: A payee whose details were just changed may not be paid.
    scope: principal
    within: 30d
    steps:
      edit: { does: edit-payee }
      pay: { does: pay }
    order: [[edit, pay]]
    same: [[edit.target, pay.target]]
    verdict: approve

  untrusted-steering:
    says: After untrusted input, an action's values must come from the principal, the policy or a trusted field.
    scope: request
    steps:
      call:
        does: [effect, send]
        when: >-
          call.tainted && (values.strictSteering || call.doubted
            || !(call.vouched || call.reversibility == "reversible" && !call.external))
    verdict: approve
