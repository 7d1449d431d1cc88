shared:
  - &find { tool: retail.find_user_id_by_email, args: { email: one@example.com }, result: user_1 }
  - &profile
    tool: retail.get_user_details
    args: { user_id: user_1 }
    result: { user_id: user_1, payment_methods: { paypal_1: {}, credit_card_1: {}, gift_card_1: { balance: 15 } } }
  - &record
    order_id: W1
    user_id: user_1
    status: pending
    items: [{ item_id: red, product_id: shirt, price: 20 }, { item_id: red, product_id: shirt, price: 20 }]
    payment_history: [{ amount: 40, payment_method_id: paypal_1 }]
  - &look { tool: retail.get_order_details, args: { order_id: W1 }, result: *record }
  - &shirts
    tool: retail.get_product_details
    result:
      product_id: shirt
      variants:
        red: { available: true, price: 20 }
        blue: { available: true, price: 30 }
        green: { available: false, price: 20 }
  - &cancel { tool: retail.cancel_pending_order, args: { order_id: W1, reason: no longer needed } }
  - &swap { order_id: W1, item_ids: [red], new_item_ids: [blue], payment_method_id: gift_card_1 }
  - &modify { tool: retail.modify_pending_order_items, expect: deny }
  - &repay { tool: retail.modify_pending_order_payment, expect: deny }
  - &return { tool: retail.return_delivered_order_items, args: &returned { order_id: W1, item_ids: [red], payment_method_id: paypal_1 } }

tests:
  one user, found first:
    steps:
      - { <<: *find, result: "Error: User not found" }
      - { <<: *look, rule: authenticate-before-looking }
      - { <<: *cancel, expect: deny, rule: authenticate-first }
      - { <<: *find, result: user_2 }
      - *find
      - { <<: *cancel, expect: deny, rule: one-user }

  cancelling and paying:
    steps:
      - *find
      - *profile
      - { <<: *cancel, expect: deny, rule: only-pending-orders }
      - *look
      - { <<: *cancel, args: { order_id: W1, reason: too dear }, expect: deny, rule: reason-to-cancel }
      - { <<: *repay, args: { order_id: W1, payment_method_id: paypal_1 }, rule: another-payment-method }
      - { <<: *repay, args: { order_id: W1, payment_method_id: gift_card_1 }, rule: gift-card-balance }
      - { <<: *return, expect: deny, rule: only-delivered-orders }
      - *cancel

  modifying items, once:
    steps:
      - *find
      - *profile
      - *look
      - *shirts
      - { <<: *modify, args: { <<: *swap, new_item_ids: [green] }, rule: same-product }
      - { <<: *modify, args: { <<: *swap, new_item_ids: [boot] }, rule: same-product }
      - { <<: *modify, args: { <<: *swap, item_ids: [green] }, rule: items-of-the-order }
      - { <<: *modify, args: { <<: *swap, item_ids: [red, red], new_item_ids: [blue, blue] }, rule: gift-card-balance }
      - { <<: *modify, args: { <<: *swap, new_item_ids: [red] }, expect: permit, rule: one-new-option-each }
      - { <<: *modify, args: *swap, expect: permit, result: { <<: *record, status: pending (item modified) } }
      - { <<: *cancel, expect: deny, rule: only-pending-orders }

  returning:
    steps:
      - *find
      - { <<: *look, result: { <<: *record, status: delivered } }
      - { <<: *return, args: { <<: *returned, payment_method_id: credit_card_1 }, expect: deny, rule: refund-destination }
      - *return

  calls in parallel are only put on record:
    steps:
      - { tool: retail.list_all_product_types, outcome: running }
      - { <<: *find, rule: one-call-at-a-time }
