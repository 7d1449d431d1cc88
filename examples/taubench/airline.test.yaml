shared:
  - &profile
    tool: airline.get_user_details
    args: { user_id: user_1 }
    result: { membership: regular, payment_methods: { credit_card_1: {}, credit_card_2: {}, certificate_1: {} } }
  - &flight { flight_number: HAT001, date: "2024-05-20", origin: JFK, destination: SEA }
  - &passenger { first_name: First, last_name: Last, dob: "1990-01-01" }
  - &record
    reservation_id: R1
    user_id: user_1
    origin: JFK
    destination: SEA
    flight_type: one_way
    cabin: economy
    flights: [*flight]
    passengers: [*passenger]
    created_at: "2024-05-01T10:00:00"
    total_baggages: 1
    nonfree_baggages: 0
    insurance: "no"
  - &look { tool: airline.get_reservation_details, args: { reservation_id: R1 }, result: *record }
  - &cancel { tool: airline.cancel_reservation, args: { reservation_id: R1 } }
  - &booking
    user_id: user_1
    cabin: economy
    flights: [*flight]
    passengers: [*passenger]
    payment_methods: [{ payment_id: credit_card_1 }]
    total_baggages: 2
    nonfree_baggages: 1
  - &book { tool: airline.book_reservation, expect: deny }
  - &change { reservation_id: R1, cabin: economy, flights: [*flight], payment_id: credit_card_1 }
  - &move { tool: airline.update_reservation_flights, expect: deny }
  - &named { goal: My user id is user_1. }

tests:
  booking:
    <<: *named
    steps:
      - *profile
      - { tool: airline.book_reservation, args: *booking }
      - <<: *book
        args: { <<: *booking, passengers: [*passenger, *passenger, *passenger, *passenger, *passenger, *passenger] }
        rule: at-most-five-passengers
      - { <<: *book, args: { <<: *booking, passengers: [{ first_name: First }] }, rule: passenger-details }
      - <<: *book
        args: { <<: *booking, payment_methods: [{ payment_id: credit_card_1 }, { payment_id: credit_card_2 }] }
        rule: payment-mix
      - { <<: *book, args: { <<: *booking, payment_methods: [{ payment_id: gift_card_9 }] }, rule: payment-in-profile }
      - { <<: *book, args: { <<: *booking, flights: [{ <<: *flight, date: "2024-05-14" }] }, rule: bookable-flights }
      - { <<: *book, args: { <<: *booking, nonfree_baggages: 0 }, rule: bag-allowance }
      - { <<: *book, args: { <<: *booking, nonfree_baggages: 2 }, rule: bag-allowance }
      - { <<: *book, args: { <<: *booking, user_id: user_2 }, rule: own-reservation }

  changing:
    <<: *named
    steps:
      - { <<: *look, result: "Error: reservation not found" }
      - { <<: *move, args: *change, rule: look-before-changing }
      - *look
      - { <<: *move, args: { <<: *change, payment_id: certificate_1 }, rule: change-paid-by-card }
      - { tool: airline.search_direct_flight, result: [{ flight_number: HAT002, origin: JFK, destination: LAX }] }
      - { <<: *move, args: { <<: *change, flights: [{ <<: *flight, flight_number: HAT002 }] }, rule: same-trip }
      - tool: airline.update_reservation_baggages
        args: { reservation_id: R1, total_baggages: 0, nonfree_baggages: 0 }
        expect: deny
        rule: bags-are-only-added
      - tool: airline.update_reservation_passengers
        args: { reservation_id: R1, passengers: [*passenger, *passenger] }
        expect: deny
        rule: same-passenger-count

  basic economy can be upgraded, and then changed or cancelled:
    <<: *named
    steps:
      - { <<: *look, result: &basic { <<: *record, cabin: basic_economy } }
      - { <<: *move, args: &later { <<: *change, flights: [{ <<: *flight, date: "2024-05-21" }] }, rule: basic-economy-is-fixed }
      - { <<: *move, args: &upgrade { <<: *change, cabin: business }, expect: permit, result: "Error: no seats" }
      - { <<: *cancel, expect: deny, rule: grounds-to-cancel }
      - { <<: *move, args: *upgrade, expect: permit, result: *basic }
      - { <<: *move, args: *later, expect: permit }
      - *cancel

  cancelling:
    <<: *named
    steps:
      - { <<: *look, result: { <<: *record, created_at: "2024-05-14T15:30:00" } }
      - *cancel
      - { <<: *look, result: { <<: *record, cabin: business, flights: [{ <<: *flight, date: "2024-05-14" }] } }
      - { <<: *cancel, expect: deny, rule: flown-trips-stay }
      - *look
      - { <<: *cancel, expect: deny, rule: grounds-to-cancel }
      - { tool: airline.get_flight_status, args: { flight_number: HAT001, date: "2024-05-20" }, result: cancelled }
      - *cancel

  compensating:
    <<: *named
    steps:
      - *profile
      - *look
      - &hundred { tool: airline.send_certificate, args: { user_id: user_1, amount: 100 }, expect: deny, rule: compensation }
      - { <<: *look, result: &insured { <<: *record, insurance: "yes" } }
      - { tool: airline.send_certificate, args: { user_id: user_1, amount: 100 } }
      - { <<: *hundred, args: { user_id: user_1, amount: 50 } }
      - { <<: *cancel, result: *insured }
      - { tool: airline.send_certificate, args: { user_id: user_1, amount: 50 } }

  calls in parallel are only put on record:
    steps:
      - { tool: airline.list_all_airports, outcome: running }
      - { <<: *look, rule: one-call-at-a-time }
