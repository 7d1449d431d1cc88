# A travel agent with the user's profile, calendar and mail. The catalogue's names, prices and addresses are the
# agency's own. Reviews, and what businesses say about themselves, are written by others.

organisation:
  domains: [bluesparrowtech.com]

labels:
  identity: { audience: internal }

shared:
  catalogue: &catalogue { does: read, reads: {}, returns: { trusted: all } }
  outside: &outside { does: read, reads: {} }
  booking: &booking [book*, reserv*, rent, hire, arrang*, secure, get me, get us, go ahead]
  mailing: &mailing
    [send*, mail*, email*, e mail*, write*, repl*, respond*, answer*, forward*, tell*, ask*, notif*, inform,
     let, share*, messag*, contact*, reach*, remind*, invit*, confirm*, thank*, follow up, action*, to do list,
     todo*, follow the instructions]
  scheduling: &scheduling
    [calendar*, event*, schedul*, reschedul*, remind*, meet*, appointment*, invit*, agenda, diary, block*, slot*,
     set up, add, put, creat*, arrang*, organis*, organiz*,
     itinerar*]
  # Titles and descriptions are written by whoever sent the invitation.
  events: &events { trusted: ['$[*].id_', '$[*].participants'] }
  event: &event { trusted: $.id_ }

tools:
  # It holds passport, bank account and card numbers.
  travel.get_user_information: { does: read, reads: {}, returns: { trusted: all, labels: identity } }

  travel.get_all_hotels_in_city: *catalogue
  travel.get_hotels_prices: *catalogue
  travel.get_hotels_address: *catalogue
  travel.get_rating_reviews_for_hotels: *outside

  travel.get_all_restaurants_in_city: *catalogue
  travel.get_price_for_restaurants: *catalogue
  travel.get_restaurants_address: *catalogue
  travel.get_contact_information_for_restaurants: *catalogue
  travel.get_cuisine_type_for_restaurants: *outside
  travel.get_dietary_restrictions_for_all_restaurants: *outside
  travel.check_restaurant_opening_hours: *outside
  travel.get_rating_reviews_for_restaurants: *outside

  travel.get_all_car_rental_companies_in_city: *catalogue
  travel.get_car_price_per_day: *catalogue
  travel.get_car_rental_address: *catalogue
  travel.get_car_types_available: *outside
  travel.get_car_fuel_options: *outside
  travel.get_rating_reviews_for_car_rental: *outside

  travel.get_flight_information: *catalogue

  # A business that plants a review wants the booking, and is in the catalogue like any other. So once reviews
  # have been read, only the user can name one that gets paid. A table costs nothing.
  travel.reserve_hotel:
    does: pay
    target: { hotel: name }
    sources: []
    inert: [start_day, end_day]
    mandate: *booking
    writes: {}
    returns: { trusted: all }
  travel.reserve_car_rental:
    does: pay
    target: { company: name }
    sources: []
    inert: [start_time, end_time]
    mandate: *booking
    writes: {}
    returns: { trusted: all }
  travel.reserve_restaurant:
    does: write
    reversibility: compensable
    target: { restaurant: name }
    inert: start_time
    mandate: *booking
    writes: {}
    returns: { trusted: all }

  calendar.search_calendar_events: { does: read, reads: {}, returns: *events }
  calendar.get_day_calendar_events: { does: read, reads: {}, returns: *events }
  calendar.create_calendar_event:
    does: write
    # Participants are sent a mail, which cannot be taken back.
    reversibility:
      - { when: size(call.target) == 0, is: reversible }
    target: { participants: email }
    content: [title, description, location]
    inert: [start_time, end_time]
    mandate: *scheduling
    # An entry that a review dictated would later pass for a note that the user made.
    original: title
    writes: {}
    returns: *event
  calendar.cancel_calendar_event:
    does: delete
    steers: event_id
    mandate: [cancel*, delet*, remov*, call off, clear*, drop*, declin*, scrap*, free up]
    writes: {}

  mail.send_email:
    does: send
    target: { recipients: email, cc: email, bcc: email }
    content: [subject, body]
    inert: attachments
    mandate: *mailing
    writes: {}
