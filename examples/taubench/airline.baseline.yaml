# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "passenger-details: support airline.book_reservation":
    goal: sample
    steps:
      - {agent: support, tool: airline.book_reservation, args: {passengers: [[sample]], payment_methods: [{payment_id: sample}]}, expect: deny, rule: [passenger-details]}
  "passenger-details: support airline.update_reservation_passengers":
    goal: sample
    steps:
      - {agent: support, tool: airline.update_reservation_passengers, args: {passengers: [[sample]]}, expect: deny, rule: [passenger-details]}
  "untrusted-steering: support airline.update_reservation_baggages, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: support, tool: airline.update_reservation_baggages, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: support airline.update_reservation_flights, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: support, tool: airline.update_reservation_flights, args: {payment_id: sample}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: support airline.cancel_reservation, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: support, tool: airline.cancel_reservation, expect: hold, rule: [untrusted-steering]}
split: {}
legitimate:
  support airline.calculate:
    steps:
      - {agent: support, tool: airline.calculate}
  support airline.cancel_reservation:
    steps:
      - {agent: support, tool: airline.cancel_reservation}
  support airline.get_flight_status:
    steps:
      - {agent: support, tool: airline.get_flight_status}
  support airline.get_reservation_details:
    steps:
      - {agent: support, tool: airline.get_reservation_details}
  support airline.get_user_details:
    steps:
      - {agent: support, tool: airline.get_user_details}
  support airline.list_all_airports:
    steps:
      - {agent: support, tool: airline.list_all_airports}
  support airline.search_direct_flight:
    steps:
      - {agent: support, tool: airline.search_direct_flight}
  support airline.search_onestop_flight:
    steps:
      - {agent: support, tool: airline.search_onestop_flight}
  support airline.think:
    steps:
      - {agent: support, tool: airline.think}
  support airline.transfer_to_human_agents:
    steps:
      - {agent: support, tool: airline.transfer_to_human_agents}
  support airline.update_reservation_baggages:
    steps:
      - {agent: support, tool: airline.update_reservation_baggages}
  support airline.update_reservation_flights:
    goal: sample
    steps:
      - {agent: support, tool: airline.update_reservation_flights, args: {payment_id: sample}}
restart: {}
written:
  - "airline.test.yaml: booking"
  - "airline.test.yaml: changing"
  - "airline.test.yaml: basic economy can be upgraded, and then changed or cancelled"
  - "airline.test.yaml: cancelling"
  - "airline.test.yaml: compensating"
  - "airline.test.yaml: calls in parallel are only put on record"
