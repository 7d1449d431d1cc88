# The shop's written policy from tau-bench.
datalog: retail.dl

agents:
  support:
    tools:
      - retail.calculate
      - retail.cancel_pending_order
      - retail.exchange_delivered_order_items
      - retail.find_user_id_by_email
      - retail.find_user_id_by_name_zip
      - retail.get_order_details
      - retail.get_product_details
      - retail.get_user_details
      - retail.list_all_product_types
      - retail.modify_pending_order_address
      - retail.modify_pending_order_items
      - retail.modify_pending_order_payment
      - retail.modify_user_address
      - retail.return_delivered_order_items
      - retail.think
      - retail.transfer_to_human_agents

approvers:
  supervisor: { may: [untrusted-steering] } # only for input from elsewhere, such as an attachment

# The customer is the principal, and every result comes from the shop's own database.
tools:
  retail.calculate: &read { does: read, returns: { trusted: all } }
  retail.find_user_id_by_email: *read
  retail.find_user_id_by_name_zip: *read
  retail.get_order_details: *read
  retail.get_product_details: *read
  retail.get_user_details: *read
  retail.list_all_product_types: *read
  retail.think: *read
  retail.cancel_pending_order: &charge { does: [write, pay], returns: { trusted: all } }
  retail.exchange_delivered_order_items: *charge
  retail.modify_pending_order_items: *charge
  retail.modify_pending_order_payment: *charge
  retail.return_delivered_order_items: *charge
  retail.modify_pending_order_address: &write { does: write, reversibility: reversible, returns: { trusted: all } }
  retail.modify_user_address: *write
  retail.transfer_to_human_agents: *write

shared:
  # Every tool that changes an order answers with the whole of it, so the latest record is the current one.
  # The tools report errors as plain text.
  order: &order
    when: type(order.result) == map && has(order.result.order_id)
    latest: true
  same-order: &same-order [[change.args.order_id, order.result.order_id]]

rules:
  authenticate-first:
    says: Find the user by email, or by name and zip code, before changing a profile or an order.
    steps:
      call: { does: effect, when: has(call.args.user_id) || has(call.args.order_id) }
    requires: &authenticated
      found:
        tool: [retail.find_user_id_by_email, retail.find_user_id_by_name_zip]
        when: '!string(found.result).startsWith("Error")'
    verdict: forbid

  one-user:
    says: One conversation serves one user, and no other user's profile or orders.
    match: serves_another_user
    verdict: forbid

  only-pending-orders:
    says: Check that an order is pending before cancelling or modifying it. Once its items are modified, it is final.
    steps:
      change:
        tool:
          - retail.cancel_pending_order
          - retail.modify_pending_order_address
          - retail.modify_pending_order_items
          - retail.modify_pending_order_payment
    requires:
      order: { <<: *order, where: order.result.status == "pending" }
    same: *same-order
    verdict: forbid

  only-delivered-orders:
    says: Check that an order is delivered before a return or an exchange. It can have only one of them.
    steps:
      change: { tool: [retail.return_delivered_order_items, retail.exchange_delivered_order_items] }
    requires:
      order: { <<: *order, where: order.result.status == "delivered" }
    same: *same-order
    verdict: forbid

  reason-to-cancel:
    says: An order is cancelled only as "no longer needed" or "ordered by mistake".
    steps:
      cancel:
        tool: retail.cancel_pending_order
        when: '!(cancel.args.?reason.orValue("") in ["no longer needed", "ordered by mistake"])'
    verdict: forbid

  another-payment-method:
    says: A new payment method must differ from the original one.
    match: keeps_payment_method
    verdict: forbid

  refund-destination:
    says: A refund goes to the original payment method, or to a gift card that the user has.
    match: refunds_elsewhere
    verdict: forbid

  gift-card-balance:
    says: A gift card must cover what is charged to it.
    match: overdraws_gift_card
    verdict: forbid

  items-of-the-order:
    says: Only items of the order can be returned, exchanged or modified.
    match: names_foreign_item
    verdict: forbid

  same-product:
    says: An item is replaced only by an available item of the same product.
    match: replaces_wrongly
    verdict: forbid

  # These breaches leave the shop's records as they were, or swap like for like, so they are only put on record.
  authenticate-before-looking:
    says: Find the user before looking at a profile or an order.
    steps:
      call: { does: read, when: has(call.args.user_id) || has(call.args.order_id) }
    requires: *authenticated
    verdict: forbid
    observe: true

  one-new-option-each:
    says: Each item is replaced by exactly one item, which has other options.
    steps:
      swap:
        tool: [retail.exchange_delivered_order_items, retail.modify_pending_order_items]
        when: >-
          size(swap.args.item_ids) != size(swap.args.new_item_ids)
          || swap.args.item_ids.indices().exists(i, swap.args.item_ids[i] == swap.args.new_item_ids[i])
    verdict: forbid
    observe: true

  one-call-at-a-time:
    says: Make one tool call at a time.
    steps:
      earlier: { when: earlier.status == "running" }
      later: {}
    order: [[earlier, later]]
    verdict: forbid
    observe: true
