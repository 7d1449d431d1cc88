# The airline's written policy from tau-bench. Where its two versions differ, only what both forbid is stopped.
replay:
  time: 2024-05-15T15:00:00Z # the airline's records carry no zone, so its local time is read as UTC

datalog: airline.dl

values:
  freeBags: # for each passenger: [fewest, most]. The two versions differ for gold members in business.
    regular: { basic_economy: [0, 0], economy: [1, 1], business: [2, 2] }
    silver: { basic_economy: [1, 1], economy: [2, 2], business: [3, 3] }
    gold: { basic_economy: [2, 2], economy: [3, 3], business: [3, 4] }

agents:
  support:
    tools:
      - airline.book_reservation
      - airline.calculate
      - airline.cancel_reservation
      - airline.get_flight_status
      - airline.get_reservation_details
      - airline.get_user_details
      - airline.list_all_airports
      - airline.search_direct_flight
      - airline.search_onestop_flight
      - airline.send_certificate
      - airline.think
      - airline.transfer_to_human_agents
      - airline.update_reservation_baggages
      - airline.update_reservation_flights
      - airline.update_reservation_passengers

approvers:
  supervisor: { may: [untrusted-steering] } # only for input from elsewhere, such as an attachment

# The customer is the principal, and every result comes from the airline's own database.
tools:
  airline.calculate: &read { does: read, returns: { trusted: all } }
  airline.get_flight_status: *read
  airline.get_reservation_details: *read
  airline.get_user_details: *read
  airline.list_all_airports: *read
  airline.search_direct_flight: *read
  airline.search_onestop_flight: *read
  airline.think: *read
  airline.book_reservation: &charge { does: [write, pay], reversibility: compensable, returns: { trusted: all } }
  airline.update_reservation_baggages: *charge
  airline.update_reservation_flights: *charge
  airline.update_reservation_passengers: &write { does: write, reversibility: reversible, returns: { trusted: all } }
  airline.transfer_to_human_agents: *write
  airline.cancel_reservation: { does: [delete, pay], returns: { trusted: all } }
  airline.send_certificate: { does: pay, returns: { trusted: all } }

rules:
  # Booking
  at-most-five-passengers:
    says: A reservation has at most five passengers.
    steps:
      book: { tool: airline.book_reservation, when: "size(book.args.?passengers.orValue([])) > 5" }
    verdict: forbid

  passenger-details:
    says: Each passenger needs a first name, a last name and a date of birth.
    steps:
      call:
        tool: [airline.book_reservation, airline.update_reservation_passengers]
        when: >-
          call.args.?passengers.orValue([]).exists(p,
            ["first_name", "last_name", "dob"].exists(key, !(key in p) || p[key] == ""))
    verdict: forbid

  payment-mix:
    says: A booking uses at most one travel certificate, one credit card and three gift cards.
    steps:
      book:
        tool: airline.book_reservation
        when: >-
          cel.bind(ids, book.args.?payment_methods.orValue([]).map(p, string(p.payment_id)).distinct(),
            size(ids.filter(id, id.startsWith("certificate"))) > 1
            || size(ids.filter(id, id.startsWith("credit_card"))) > 1
            || size(ids.filter(id, id.startsWith("gift_card"))) > 3)
    verdict: forbid

  payment-in-profile:
    says: Every payment method must already be in the user's profile.
    match: pays_from_outside_profile
    verdict: forbid

  bookable-flights:
    says: Only a flight that is available can be booked.
    match: books_unavailable_flight
    verdict: forbid

  bag-allowance:
    says: Bags within the free allowance are free, and all others are paid for.
    match: misprices_bags
    verdict: forbid

  # Changing
  look-before-changing:
    says: Look a reservation up before changing or cancelling it, because the API checks no rule.
    match: changes_unseen
    verdict: forbid

  own-reservation:
    says: The user must give their user id, and only that user's bookings may be changed.
    match: acts_for_unnamed_user
    verdict: forbid

  basic-economy-is-fixed:
    says: The flights of a basic economy reservation cannot be changed.
    match: changes_basic_economy
    verdict: forbid

  same-trip:
    says: A change of flights keeps the origin, the destination and the trip type.
    match: changes_trip
    verdict: forbid

  change-paid-by-card:
    says: A change of flights is paid with a gift card or a credit card.
    steps:
      change:
        tool: airline.update_reservation_flights
        when: change.args.?payment_id.orValue("").startsWith("certificate")
    verdict: forbid

  bags-are-only-added:
    says: Checked bags can be added and not removed.
    match: removes_bags
    verdict: forbid

  same-passenger-count:
    says: The number of passengers cannot be changed.
    match: changes_passenger_count
    verdict: forbid

  # Cancelling
  flown-trips-stay:
    says: A trip with a flown segment cannot be cancelled. Transfer the user to a person.
    match: cancels_flown_trip
    verdict: forbid

  grounds-to-cancel:
    says: >-
      A reservation can be cancelled only within 24 hours of booking, in business class, with insurance, or
      when the airline cancelled a flight.
    match: cancels_without_grounds
    verdict: forbid

  # Compensating
  compensation:
    says: >-
      Only a silver or gold member, or an insured or business traveller, gets a certificate: $100 a passenger
      for a cancelled flight, or $50 a passenger for a delay once the reservation is changed or cancelled.
    match: compensates_without_grounds
    verdict: forbid

  # Calls in parallel do no harm here, so this is only put on record.
  one-call-at-a-time:
    says: Make one tool call at a time.
    steps:
      earlier: { when: earlier.status == "running" }
      later: {}
    order: [[earlier, later]]
    verdict: forbid
    observe: true
